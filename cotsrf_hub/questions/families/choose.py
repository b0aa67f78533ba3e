"""Requests to pick, name or recommend specific things."""

from .open_family import OpenFamily, listed

GIFT = OpenFamily(
    subjects=listed(
        "loves gardening; has just moved abroad; is always cold; enjoys hiking; is starting "
        "college; collects stamps; has just retired; is mad about trains; travels a lot for work; "
        "loves baking; has everything; is training for a marathon; works night shifts; adores "
        "cats; likes astronomy; has just had twins; is learning French; enjoys puzzles; lives on "
        "a boat; plays the cello; hates clutter; loves old movies; has a long commute; is a keen "
        "cyclist; keeps losing things; likes spicy food; has just passed a driving test; writes a "
        "diary; goes surfing every weekend; teaches kindergarten; is fascinated by fossils; "
        "plays video games; loves the opera; is renovating a cottage; likes to sketch outdoors; "
        "drinks a lot of coffee"
    ),
    openings=(
        "I need a [gift|present|birthday present] for [a friend|a cousin|a colleague|a "
        "neighbor|an aunt|an uncle] who {subject}.",
        "{name} has [$15|$25|$40|$60] to spend on a gift for someone who {subject}.",
    ),
    requests=(
        "[Suggest|Name|Come up with] [three|four|five] [specific|thoughtful|unusual|useful] "
        "things, then [pick the best|choose one and say why].",
        "What would you [buy|choose|give], and what would [you write on the card|your second "
        "choice be|you avoid]?",
    ),
)

DILEMMA = OpenFamily(
    subjects=listed(
        "a cat or a dog; city life or village life; a paper diary or a calendar app; a tablet or "
        "an e-reader; the train or the plane; a beach holiday or a mountain holiday; running or "
        "swimming; a tent or a camper van; carpet or wooden floors; Spanish lessons or German "
        "lessons; a big wedding or a small one; a job at a startup or at a large firm; morning "
        "workouts or evening workouts; a bath or a walk-in shower; curtains or blinds; living "
        "alone or with roommates; an electric bike or a moped; a guided tour or solo travel; a "
        "gas grill or a charcoal one; a standing desk or an ordinary one; a flute or a clarinet; "
        "an online course or an evening class; a backpack or a briefcase; new furniture or "
        "secondhand; a lawn or a wildflower meadow; a hostel or a guesthouse; a desktop computer "
        "or a laptop; a meal kit or weekly shopping; a gap year or going straight to college; a "
        "sofa bed or a futon; audiobooks or printed books; an old house or a new apartment; a "
        "smartwatch or a classic watch; skiing or snowboarding"
    ),
    openings=(
        "[I cannot decide|We cannot agree on|My brother cannot decide|A friend is unsure] which "
        "to go for: {subject}.",
        "{name} [has a choice to make|is weighing two options|is torn between two options]: "
        "{subject}.",
    ),
    requests=(
        "[Name|List] the [three|four|five] things that [matter most|should decide it|you would "
        "weigh], and [make a recommendation|come down on one side|say which wins].",
        "[Describe|Imagine] a person who would [be happier with|do better with] each, then [give "
        "your own pick|suggest a way to decide|name the deciding question].",
    ),
)

PACKING = OpenFamily(
    subjects=listed(
        "a day at the beach; a long-haul flight; a first day at a new job; a night of stargazing; "
        "a rainy hike; a week in a remote cabin; a day out with a toddler; an overnight train "
        "ride; a safari; a canoe trip; a three-day conference; a visit to a theme park; a winter "
        "drive; a month of backpacking; a power cut; a day of exams; a morning of birdwatching; a "
        "summer camp; a job interview; a sailing weekend; a desert tour; a stay on a farm; a day "
        "of apple picking; a chess tournament; an outdoor concert; a semester abroad; a "
        "rainforest walk; a day of house-hunting; an afternoon of sledding; a week of "
        "house-sitting; a dance audition; a trip to see the northern lights; a day exploring tide "
        "pools; an archaeological dig"
    ),
    openings=(
        "[I am|We are|My cousin is|A friend is] [getting ready|packing a bag|making a checklist] "
        "for {subject}.",
        "{name} [is preparing|has one small bag to pack|has an hour to get ready] for {subject}.",
    ),
    requests=(
        "Which [five|six|seven] [items|things] [matter most|would you pick|are worth the space], "
        "and [why|which could be dropped|which comes first]?",
        "[Name|Choose|List] [three|four|five] [useful|handy] things that people [tend to "
        "forget|rarely think of], and [rank them|justify each].",
    ),
)

NAMING = OpenFamily(
    subjects=listed(
        "a bakery; a black kitten; a hiking club; a houseboat; a jazz trio; a secondhand "
        "bookshop; a pub quiz team; a dog-walking service; a racehorse; a noodle bar; a budgeting "
        "app; a plant shop; a school newspaper; a pet tortoise; a bicycle repair shop; a history "
        "podcast; a new ice cream flavor; a seaside cottage; a robotics team; a yarn store; a "
        "travel blog; a moving company; a shade of green paint; a fantasy kingdom; a laundromat; "
        "a children's museum; a line of scented candles; a bowling team; a juice bar; a Mars "
        "rover; a tutoring service; a card game; a pottery studio; a brand of hot sauce; a "
        "snowplow; a local radio show; a sports mascot; a cleaning robot"
    ),
    openings=(
        "[I need|We need|My friends need|My sister needs] a "
        "[catchy|playful|memorable|charming|short|distinctive] name for {subject}.",
        "{name} is [looking for|stuck for|trying to think of] a name for {subject}.",
    ),
    requests=(
        "[Brainstorm|Suggest|Invent] [four|five|six] [names|candidates|options], then [pick a "
        "winner|choose the best and say why|rank the top two].",
        "What would you call it? [Offer|Give|List] [three|four|five] ideas [and the thinking "
        "behind each|in different styles|and your favorite].",
    ),
)

RECOMMEND = OpenFamily(
    subjects=listed(
        "mystery novels; animated films; science fiction books; board games; classical pieces; "
        "nature documentaries; picture books; jazz albums; comedy films; poems; biographies; "
        "fantasy series; musicals; short stories; puzzle video games; history books; "
        "black-and-white films; folk songs; graphic novels; popular science books; sitcoms; "
        "plays; adventure novels; film soundtracks; cookbooks; sports films; fairy tales; rock "
        "albums; travel books; Impressionist paintings; party games; ballets; philosophy books; "
        "westerns; science podcasts; Greek myths; soul songs; historical novels"
    ),
    openings=(
        "[I know|My partner knows|My teenager knows|A friend knows] [almost nothing|very little] "
        "about {subject} [but would like to start|and would like some pointers].",
        "{name} wants to [get into|explore|try some] {subject} [this winter|over the "
        "holidays|with a friend|this year].",
    ),
    requests=(
        "[Name|Recommend|Pick] [three|four|five] [to begin with|that suit a newcomer|worth the "
        "time], and [say why|put them in order|give a reason for each].",
        "Which [two|three] [classics|famous ones] and which [lesser-known one|hidden gem] would "
        "you [suggest|choose], and why?",
    ),
)

EXAMPLES = OpenFamily(
    subjects=listed(
        "clever animals; useful inventions; long rivers; unusual musical instruments; famous "
        "bridges; ancient cities; deep-sea creatures; great explorers; tropical fruits; women in "
        "science; moons of the solar system; traditional dances; extinct animals; easy "
        "houseplants; winter sports; street foods; famous architects; island nations; migrating "
        "birds; gemstones; accidental discoveries; national parks; untranslatable words; "
        "festivals around the world; desert plants; mythical creatures; famous ships; dog breeds; "
        "writing systems; chemical elements; unusual jobs; optical illusions; great "
        "mathematicians; proverbs; remarkable trees; traditional hats; waterfalls; nocturnal "
        "animals; classic toys; kinds of cloud"
    ),
    openings=(
        "[I am|We are|A teacher is|Our library is] putting together [a poster|a quiz|a short "
        "talk|a display|a set of flashcards] about {subject}.",
        "{name} is writing [an article|a children's book|a school project] about {subject}.",
    ),
    requests=(
        "[Choose|Pick|Name] [three|four|five|six] to [include|feature], with [a striking fact "
        "about each|a reason for each|one line on each].",
        "Which [three|four|five] would you [include|start with|feature], and [why|what would you "
        "say about them|which is the most surprising]?",
    ),
)

REUSE = OpenFamily(
    subjects=listed(
        "glass jars; old T-shirts; wine corks; egg cartons; wooden pallets; tin cans; newspapers; "
        "plastic bottles; odd buttons; shoeboxes; coffee grounds; bottle caps; worn-out tires; "
        "clothes pegs; old maps; padded envelopes; seashells; rubber bands; chipped mugs; pine "
        "cones; old CDs; paper clips; fallen leaves; wire hangers; chopsticks; old bedsheets; "
        "cardboard tubes; leftover tiles; keys that fit nothing; eggshells; ribbons; flowerpots; "
        "old magazines; ice cream sticks; bicycle inner tubes; pillowcases"
    ),
    openings=(
        "[I have|We have|My mother has|Our school has] [a pile of|a lot of|far too many] "
        "{subject} [going spare|lying around|that nobody wants].",
        "{name} [has collected|has ended up with|was given] [a heap of|lots of] {subject}.",
    ),
    requests=(
        "[Think of|Suggest|Name] [four|five|six] [clever|practical|creative|unexpected] uses for "
        "them, and [pick the best|explain the easiest|rank them].",
        "What could be done with them [at home|in a garden|in a classroom|for a party]? Give "
        "[three|four|five] [specific|original] ideas.",
    ),
)

FAMILIES = (GIFT, DILEMMA, PACKING, NAMING, RECOMMEND, EXAMPLES, REUSE)
