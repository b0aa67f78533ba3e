"""Everyday troubles with many possible causes."""

from .open_family import OpenFamily, listed

_CAUSES = (
    "[Name|List|Suggest] [three|four|five] [likely|possible|common] causes and [a simple check "
    "for each|what to try for each|say which you would bet on].",
    "What [could be going on|might be behind it|is the likeliest reason], and [what would you try "
    "first|how would you find out|which two things would you check]?",
)

FAULT = OpenFamily(
    subjects=listed(
        "bicycle squeaks; laptop runs slowly; washing machine shakes; front door sticks; phone "
        "battery drains fast; printer leaves streaks; car rattles; guitar will not stay in tune; "
        "internet connection keeps dropping; radiator stays cold; shower has weak pressure; "
        "towels smell musty; television has no sound; lawn mower will not start; wall clock loses "
        "time; photos come out blurry; bedroom windows fog up; headphones crackle; kitchen "
        "faucet drips; desk chair wobbles; floorboards creak; white shirts are turning gray; "
        "alarm fails to go off; doorbell works only sometimes; ceiling fan clicks; tent lets in "
        "water; video calls freeze; suitcase pulls to one side; sweaters keep shrinking; remote "
        "control is unreliable; air mattress goes flat; fountain pen skips; dryer takes hours; "
        "game controller lags; wall paint is peeling; glasses keep slipping; drawer will not "
        "close; water bill has doubled"
    ),
    openings=(
        "My [|sister's |neighbor's |friend's |father's |roommate's ]{subject}, [and I cannot tell "
        "why|and it is getting annoying|which is new|and nobody knows why].",
        "{name} [says|complains|has noticed] that {his} {subject}.",
    ),
    requests=_CAUSES,
)

KITCHEN = OpenFamily(
    subjects=listed(
        "bread came out dense; cookies spread too thin; rice turned mushy; sponge cake sank in "
        "the middle; gravy went lumpy; roast chicken was dry; pizza crust stayed soggy; meringues "
        "collapsed; mayonnaise split; scrambled eggs were rubbery; French fries came out limp; "
        "cheesecake cracked; espresso tasted sour; strawberry jam did not set; spaghetti stuck "
        "together; steak was tough; tomato sauce tasted flat; scones did not rise; fudge turned "
        "grainy; mashed potatoes were gluey; custard curdled; pie crust shrank; waffles stuck to "
        "the iron; cream would not whip; pickles went soft; crepes kept tearing; iced tea turned "
        "cloudy; roasted vegetables did not brown; salmon fell apart; frosting was runny; black "
        "beans stayed hard; sorbet froze solid; doughnuts were greasy; tortillas came out stiff; "
        "pesto tasted bitter; caramel burned"
    ),
    openings=(
        "My {subject} [last night|again|this morning|on Sunday|yesterday|for no clear reason].",
        "{name} [followed a recipe|tried a new recipe|was cooking for guests], but {his} "
        "{subject}.",
    ),
    requests=(
        "What [probably|most likely|do you think] went wrong? [Give|Name|List] [two|three|four] "
        "[possibilities|suspects] and [a fix for each|what to change next time].",
        "[Guess at|Rank|Suggest] the [three|four] [likeliest|most common] [mistakes|causes], and "
        "[say how to avoid them|offer a tip for next time|pick one to test first].",
    ),
)

GARDEN = OpenFamily(
    subjects=listed(
        "basil is wilting; tomatoes are splitting; lawn has brown patches; orchid will not bloom; "
        "cactus is going soft; roses have spotted leaves; lemon tree is dropping leaves; "
        "seedlings are tall and thin; fern has crispy tips; carrots grow crooked; pond has turned "
        "green; lettuce is full of holes; sunflowers are drooping; tulips did not come up; hedge "
        "is thinning; bonsai is turning yellow; cat ignores its new bed; puppy chews shoes; "
        "parrot squawks at dawn; hamster has stopped using its wheel; dog barks at the window; "
        "hens have stopped laying; goldfish hides all day; kitten knocks things off shelves; "
        "guinea pig is suddenly shy; pony will not cross puddles; birdbath gets no visitors; "
        "beagle digs up the yard; mint is growing leggy; raspberry canes bear little fruit; "
        "lavender has gone woody; canary has stopped singing; spider plant looks pale; squash "
        "flowers keep falling off"
    ),
    openings=(
        "My [|aunt's |neighbor's |friend's |grandfather's |coworker's ]{subject}, [and I am "
        "puzzled|and I would like to know why|for no obvious reason|and we cannot work out why].",
        "{name} [tells me|is puzzled that|mentioned that] {his} {subject}.",
    ),
    requests=_CAUSES,
)

PEOPLE = OpenFamily(
    subjects=listed(
        "a cafe is empty in the afternoons; a book club is losing members; a team's meetings "
        "always run late; an online shop gets visitors but few orders; a choir cannot find new "
        "singers; a family is late every morning; a museum gets few young visitors; a newsletter "
        "goes unread; a gym loses members every March; a class goes quiet during discussions; a "
        "shared kitchen is always messy; a podcast's audience has stopped growing; a restaurant "
        "gets complaints about slow service; a new park is hardly used; a basketball team fades "
        "in the second half; a bookshop's sales are falling; a student studies hard but forgets "
        "everything; a group project is behind schedule; a charity is short of volunteers; a "
        "hotel's guests rarely return; an app is deleted soon after it is installed; a farmers' "
        "market is losing stalls; a band's rehearsals get nothing done; a household's grocery "
        "bill keeps rising; a salon has many missed appointments; a town's recycling bins are "
        "full of trash; a writer never finishes a draft; a school's lunch line moves slowly; a "
        "bus is always behind schedule; a toy shop is quiet even in December; a company's new "
        "hires leave quickly; a community garden is neglected; a theater cannot fill its seats; a "
        "pen pal has stopped writing"
    ),
    openings=(
        "[Suppose|Imagine that|Say that] {subject}, and [nobody knows why|you are asked for "
        "advice|the reason is unclear].",
        "{name} has been asked [to find out|to look into|to work out] why {subject}.",
    ),
    requests=(
        "[Suggest|Name|Think of] [three|four|five] [possible|plausible|specific] reasons and [a "
        "remedy for each|a cheap way to test each|say which you would bet on].",
        "Which [three|four] questions would you ask first, and what [change|small experiment|fix] "
        "would you [try|suggest|start with]?",
    ),
)

FAMILIES = (FAULT, KITCHEN, GARDEN, PEOPLE)
