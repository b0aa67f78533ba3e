"""Requests for a recipe, a method or a plan."""

from .open_family import OpenFamily, listed

RECIPE = OpenFamily(
    subjects=listed(
        "vegetable soup; banana bread; fried rice; a chicken curry; pancakes; a potato salad; "
        "lasagna; fish tacos; an omelette; apple crumble; bean chili; a mushroom risotto; hummus; "
        "a noodle stir-fry; carrot cake; veggie burgers; a beef stew; guacamole; French toast; a "
        "fruit smoothie; dumplings; macaroni and cheese; granola; a lentil dal; shepherd's pie; "
        "stuffed peppers; coleslaw; brownies; a quiche; meatballs; ramen; paella; falafel; rice "
        "pudding; a Greek salad; blueberry muffins; enchiladas; a pumpkin pie; sushi rolls; "
        "garlic bread; lemonade; a fish chowder; baked oatmeal; a pasta bake; spring rolls"
    ),
    openings=(
        "I want to make {subject} for [my parents|two friends|a neighbor|my roommates|a few "
        "coworkers|my cousins|the family] [tomorrow|this weekend|on Friday|next week].",
        "{name} is making {subject} [for the first time|on a small budget|in a tiny kitchen|for a "
        "guest|for six people|with a child helping].",
        "[We are|My brother is|A friend of mine is|My aunt is] tired of the usual way of making "
        "{subject}.",
    ),
    requests=(
        "[Suggest|Give|Work out] a [simple|quick|tasty|homely] recipe with [one unusual "
        "ingredient|a twist of your own|plenty of flavor], ingredients first.",
        "Which ingredients would you [use|buy|pick], and how would you [put them together|prepare "
        "them]?",
        "[Invent|Come up with|Describe] your own version, [give it a name|say what makes it "
        "special] and list what goes in it.",
    ),
)

LEFTOVERS = OpenFamily(
    subjects=listed(
        "cabbage; chickpeas; sweet potatoes; zucchini; spinach; tofu; cauliflower; pears; leeks; "
        "plain yogurt; canned tuna; eggplant; beets; feta; couscous; broccoli; frozen peas; "
        "peaches; stale bread; celery; walnuts; coconut milk; kale; plums; radishes; sweetcorn; "
        "ricotta; green beans; mangoes; barley; cucumbers; sausages; peanut butter; asparagus; "
        "cherries; parsnips; quinoa; pineapple; shrimp; dates"
    ),
    openings=(
        "[I have|We have|My sister has|Our neighbor has] [a lot of|plenty of|some] {subject} to "
        "use up [today|this week|before a trip|by Sunday].",
        "{name} bought more {subject} than {he} [needed|meant to|can use].",
    ),
    requests=(
        "[Name|Suggest|Think of] [two|three|four] [easy|cheap|quick|surprising] dishes to make, "
        "and [explain how to prepare the best one|say what else each needs].",
        "What would you make for [lunch|dinner|a snack|a light supper], and [what else would go "
        "in it|how would you season it|what would you serve with it]?",
    ),
)

PRACTICE = OpenFamily(
    subjects=listed(
        "juggle; play chess; swim; draw portraits; play the ukulele; touch-type; speak Italian; "
        "knit; dance salsa; read music; ice-skate; take good photos; write poetry; play table "
        "tennis; paint with watercolors; program in Python; sing in tune; do card tricks; "
        "identify birds; speak in public; make pottery; play the drums; solve crosswords; use "
        "sign language; read Japanese; skateboard; do calligraphy; play the harmonica; meditate; "
        "use a sewing machine; edit videos; play badminton; recognize constellations; do yoga; "
        "tell jokes well; use spreadsheets; carve wood; play the piano; read a map; write songs"
    ),
    openings=(
        "I want to learn to {subject} and can spare [ten|fifteen|twenty|thirty|forty] minutes [a "
        "day|each evening|most mornings|three times a week].",
        "{name} would like to learn to {subject} [without a teacher|before the summer|with a "
        "friend|as a new hobby|from scratch].",
    ),
    requests=(
        "[Plan|Lay out|Sketch] the first [week|two weeks|month|five sessions], with [specific "
        "exercises|a goal for each stage|concrete things to try].",
        "Which [three|four|five] things should a beginner [work on|try|master] first, and "
        "[why|how|in what order]?",
    ),
)

EVENT = OpenFamily(
    subjects=listed(
        "a surprise birthday party; a street fair; a school bake sale; a family reunion; a quiz "
        "night; a retirement lunch; a beach cleanup; a talent show; a book swap; a housewarming; "
        "a treasure hunt; an outdoor movie night; a baby shower; a charity fun run; a board game "
        "evening; a garage sale; a science fair; a costume party; a karaoke night; a graduation "
        "picnic; an office team day; a poetry reading; a sleepover; a farewell dinner; a "
        "children's sports day; a craft market; an anniversary celebration; a tea party; a "
        "barbecue; a student art show; a harvest festival; a welcome day for new students; a kite "
        "festival; a pet parade; a murder mystery dinner; a New Year's brunch"
    ),
    openings=(
        "[I am|We are|My friend is|My cousin is] organizing {subject} [next month|in two weeks|on "
        "a tight budget|for the first time|at short notice].",
        "{name} has [volunteered|been asked|agreed] to organize {subject}.",
    ),
    requests=(
        "[Pick|Suggest|Choose] a theme and [three|four|five] [activities|special touches], then "
        "[draw up a schedule|say what to prepare].",
        "What would make it [memorable|fun for everyone|run smoothly|feel special]? Give "
        "[three|four|five] [specific|original|practical] ideas.",
    ),
)

CRAFT = OpenFamily(
    subjects=listed(
        "a bird feeder; a sock puppet; a picture frame; a sundial; a bookmark; a wind chime; a "
        "toy boat; a desk organizer; a lampshade; a dollhouse; a greeting card; a marble run; a "
        "tote bag; a scarecrow; a model volcano; a jewelry box; a door wreath; a piggy bank; a "
        "robot costume; a terrarium; a cat bed; a phone stand; a snow globe; a rain gauge; a "
        "paper lantern; a friendship bracelet; a coat rack; a periscope; a scrapbook; a pinata; a "
        "set of coasters; a toy castle; a wall calendar; a bug hotel; a carnival mask; a "
        "doorstop; a kaleidoscope; a model bridge; a keychain; a pair of maracas"
    ),
    openings=(
        "[I would like|My niece wants|My nephew wants|Our class wants] to make {subject} [from "
        "things around the house|from recycled materials|in one afternoon|for almost no "
        "money|without special tools].",
        "{name} wants to make {subject} [by hand|as a present|on a rainy day|out of odds and "
        "ends].",
    ),
    requests=(
        "[Which materials|What supplies] would you [use|gather|choose], and [what are the "
        "steps|how would you put it together|how would you decorate it]?",
        "[Describe|Suggest|Come up with] a [simple|sturdy|colorful|clever] design, starting with "
        "[the materials|a list of supplies].",
    ),
)

CHORE = OpenFamily(
    subjects=listed(
        "clean a greasy oven; organize a messy garage; get a coffee stain out of a shirt; fix a "
        "flat bicycle tire; paint a bedroom; pack up a kitchen for a move; wash a muddy dog; "
        "start a compost heap; defrost a freezer; declutter a wardrobe; wash windows without "
        "streaks; hang a heavy mirror; sort years of family photos; polish leather shoes; remove "
        "old wallpaper; unclog a bathroom sink; iron a dress shirt; wrap an oddly shaped present; "
        "clear out an overflowing inbox; restore a rusty frying pan; patch a pair of jeans; "
        "clean the inside of a car; get candle wax out of a carpet; descale a kettle; repot a "
        "large plant; put up a tent in the wind; clean a computer keyboard; refinish an old "
        "table; tidy a child's playroom; make a small room quieter; store winter clothes; get rid "
        "of fruit flies; remove sticky labels from jars; weed an overgrown path; untangle a "
        "necklace; set up a first aquarium; freshen a musty basement; clean tile grout; arrange a "
        "crowded bookshelf; keep a house cool in summer"
    ),
    openings=(
        "[I need|My roommate needs|We need|My dad needs|A neighbor needs] to {subject} [and would "
        "like some advice|without spending much|with as little fuss as possible|and could use "
        "some tips].",
        "{name} has to {subject} and [has never done it before|does not know where to start|wants "
        "to do it properly].",
    ),
    requests=(
        "List [what to have ready|the things that will be needed|the tools and supplies], then "
        "[give|describe|walk through] [the steps|your method].",
        "How would you [go about it|do it|tackle it], and which [two|three] [mistakes are most "
        "common|tricks help most|shortcuts are worth knowing]?",
    ),
)

TRIP = OpenFamily(
    subjects=listed(
        "Lisbon; Kyoto; Mexico City; Edinburgh; Cape Town; Istanbul; Vancouver; Hanoi; Prague; "
        "Buenos Aires; Marrakesh; Sydney; Chicago; Seoul; Amsterdam; Mumbai; Athens; New Orleans; "
        "Singapore; Vienna; Cairo; Dublin; Lima; Bangkok; Copenhagen; San Francisco; Nairobi; "
        "Florence; Montreal; Budapest; Rio de Janeiro; Barcelona; Auckland; Berlin; Reykjavik; "
        "Shanghai; Boston; Stockholm; Krakow; Jaipur"
    ),
    openings=(
        "[I will have|We will have|My parents will have|Some friends will have] [one day|two "
        "days|a weekend|an afternoon] in {subject} [in spring|in the autumn|next month|on a small "
        "budget].",
        "{name} is visiting {subject} and [loves|is keen on|is interested in] "
        "[food|history|art|walking|music|architecture|markets|parks].",
    ),
    requests=(
        "[Plan|Suggest|Sketch] [an itinerary|a route] with [three|four|five] named stops and "
        "[something local to eat|a good place to rest|a tip for each].",
        "Which [three|four|five] places would you [recommend|put first|not miss], and [why|in "
        "what order|what is there to do at each]?",
    ),
)

STORY = OpenFamily(
    subjects=listed(
        "a lighthouse keeper; a lost penguin; a shy dragon; a forgetful wizard; a robot gardener; "
        "a runaway balloon; a talking teapot; a young astronaut; a retired pirate; a mouse "
        "detective; a clumsy knight; a homesick alien; a night watchman; a tiny giant; an old "
        "clockmaker; a curious fox; a friendly ghost; a traveling circus; a snowman in spring; a "
        "magic pencil; a stubborn goat; a mermaid who collects buttons; a village without clocks; "
        "twin inventors; a lonely cloud; a message in a bottle; a brave snail; a secret door; a "
        "time-traveling postman; a queen who cannot sleep; an owl afraid of the dark; a stowaway "
        "kitten; a map that changes; a singing whale; the last train of the night; a lost mitten"
    ),
    openings=(
        "[I am writing|We are writing|My daughter is writing|My grandson is writing] a [short "
        "story|picture book|bedtime story|short play|comic] about {subject}.",
        "{name} needs ideas for a [funny|gentle|surprising|heartwarming] story about {subject}.",
    ),
    requests=(
        "[Name|Invent] the characters and the setting, then [outline|plan] the plot in "
        "[three|four|five] [scenes|parts].",
        "[Suggest|Think up] a title and [an opening line|names for the characters], then [work "
        "out|decide] [what goes wrong|what happens|how it ends].",
    ),
)

FAMILIES = (RECIPE, LEFTOVERS, PRACTICE, EVENT, CRAFT, CHORE, TRIP, STORY)
