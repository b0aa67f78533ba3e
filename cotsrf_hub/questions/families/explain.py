"""Requests to explain something, with examples of the model's own choosing."""

from .open_family import OpenFamily, listed

WHY = OpenFamily(
    subjects=listed(
        "the sky is blue; leaves change color in autumn; ice floats; cats purr; the sea is salty; "
        "we yawn; onions make us cry; the moon has phases; popcorn pops; geese fly in a V; metal "
        "feels colder than wood; thunder comes after lightning; stars twinkle; iron rusts; "
        "camels have humps; cut apples turn brown; we get goosebumps; deserts are cold at night; "
        "steel ships float; there are tides; fireflies glow; soap removes grease; we dream; "
        "zebras have stripes; rainbows are curved; mountains have snow on top; bears hibernate; "
        "we have leap years; rivers bend; chili peppers taste hot; spiders spin webs; bubbles are "
        "round; caves echo; fingers wrinkle in the bath; flamingos are pink; the wind blows; "
        "flowers have a scent; earthquakes happen; oil and water do not mix; hair turns gray"
    ),
    openings=(
        "[My son|My daughter|A curious child|A student|My little brother|A friend] [asked "
        "me|wants to know|keeps asking|was wondering] why {subject}.",
        "{name} has to tell [a class of eight-year-olds|a group of visitors|a science club|some "
        "young campers] why {subject}.",
    ),
    requests=(
        "[Explain it|Answer] with [an everyday comparison|an analogy of your own|a vivid example] "
        "and [no jargon|a fact that would surprise them|a way to remember it].",
        "What [comparison|simple demonstration|little story] would you use to make it "
        "[clear|stick|easy to picture], and [why|what would you say]?",
    ),
)

MECHANISM = OpenFamily(
    subjects=listed(
        "a refrigerator; a zipper; a microwave oven; a compass; a ballpoint pen; a vacuum "
        "cleaner; a hot-air balloon; a touchscreen; a flush toilet; an elevator; a thermos; a "
        "wind turbine; a search engine; a barcode scanner; a submarine; a loudspeaker; a solar "
        "panel; a pendulum clock; a telescope; a dishwasher; a battery; a helicopter; a canal "
        "lock; a digital camera; a smoke alarm; a sailboat; a toaster; satellite navigation; a "
        "pulley; a vending machine; Wi-Fi; a 3D printer; a steam engine; a roller coaster; a "
        "thermostat; a violin; a water tower; a spam filter; an electric motor; a parachute"
    ),
    openings=(
        "[I have never understood|My grandmother wants to know|A ten-year-old asks|My uncle is "
        "curious about|A classmate asked me] how {subject} works.",
        "{name} is [making a poster|giving a short talk|recording a video|writing a blog post] on "
        "how {subject} works.",
    ),
    requests=(
        "[Pick|Choose|Find] [a familiar thing|something from daily life] to compare it with, and "
        "[explain it that way|say where the comparison fails|build the explanation on that].",
        "[Name|Pick out] the [three|four] [main|most important] [parts|ideas] and explain each "
        "[in plain words|with an analogy|as you would to a child].",
    ),
)

CONCEPT = OpenFamily(
    subjects=listed(
        "inflation; opportunity cost; irony; natural selection; compound interest; recursion; "
        "supply and demand; momentum; a metaphor; the placebo effect; a food chain; confirmation "
        "bias; friction; an algorithm; symmetry; empathy; a feedback loop; a monopoly; entropy; "
        "foreshadowing; random sampling; erosion; diminishing returns; teamwork; camouflage; a "
        "paradox; insurance; exponential growth; peer pressure; harmony in music; a sunk cost; "
        "symbiosis; inertia; bartering; a hypothesis; procrastination; biodiversity; a trade-off; "
        "osmosis; satire; a bottleneck; nostalgia"
    ),
    openings=(
        "[I am hazy on|My teenager is struggling with|A coworker asked me about|Our textbook is "
        "unclear on|I never quite grasped] the [idea|concept] of {subject}.",
        "{name} [wants|needs|is trying] to explain the idea of {subject} to [a younger cousin|a "
        "room of beginners|a grandparent|a study group].",
    ),
    requests=(
        "[Give|Invent|Think up] [two|three] [concrete|everyday|memorable] examples and [say what "
        "they have in common|draw a definition from them|explain the best one].",
        "[Make up|Tell] a [short|simple] story, with named characters, that [shows it in "
        "action|makes it clear], and [explain the point|say what it teaches].",
    ),
)

DIFFERENCE = OpenFamily(
    subjects=listed(
        "weather and climate; frogs and toads; mass and weight; a lake and a pond; butterflies "
        "and moths; jam and marmalade; a myth and a legend; speed and velocity; alligators and "
        "crocodiles; baking soda and baking powder; knowledge and wisdom; a comet and an "
        "asteroid; jazz and blues; a fact and an opinion; rabbits and hares; herbs and spices; "
        "hardware and software; a goal and a habit; seals and sea lions; a debit card and a "
        "credit card; a language and a dialect; fog and mist; a novel and a novella; green tea "
        "and black tea; a leader and a manager; cotton and linen; correlation and causation; an "
        "opera and a musical; a castle and a palace; heat and temperature; bees and wasps; "
        "accuracy and precision; rugby and American football; a canoe and a kayak; strategy and "
        "tactics; cement and concrete; hearing and listening; turtles and tortoises; price and "
        "value; an invention and a discovery"
    ),
    openings=(
        "[I am|My friend is|My students are|A lot of people are] [unsure of|confused about|hazy "
        "on] the difference between {subject}.",
        "{name} [was asked about|got into a debate about|has to explain] the difference between "
        "{subject}.",
    ),
    requests=(
        "[Give|Pick] [a specific example|a typical example] of each, and [a trick for remembering "
        "which is which|a quick way to tell them apart|say what sets them apart].",
        "What are the [two|three|four] [clearest|most useful|most interesting] differences? "
        "[Illustrate each with an example|Use examples of your own|Start with the biggest].",
    ),
)

ORIGIN = OpenFamily(
    subjects=listed(
        "paper; chocolate; glass; cheese; honey; silk; olive oil; maple syrup; rubber; bricks; "
        "tea; pencils; table salt; denim; perfume; crayons; vinegar; coins; cork; soy sauce; wool "
        "yarn; sugar; porcelain; instant coffee; steel; ice cream; plywood; chewing gum; rope; "
        "vanilla extract; aluminum foil; marbles; cornflakes; ink; tennis balls; butter; vinyl "
        "records; charcoal; toothpaste; mirrors"
    ),
    openings=(
        "[I am curious about|My kids asked about|Our class is studying|I have been wondering "
        "about] what goes into making {subject}.",
        "{name} is [preparing a museum display|writing a school report|drawing a comic "
        "strip|planning a podcast episode] about the making of {subject}.",
    ),
    requests=(
        "[Describe|Trace|Walk through] the process in [four|five|six] stages, with [a surprising "
        "detail|a vivid detail|a catchy heading] for each.",
        "Which [three|four|five] facts would [surprise people most|you start with|interest a "
        "child most], and [why|how do they fit into the process]?",
    ),
)

WHAT_IF = OpenFamily(
    subjects=listed(
        "people needed no sleep; it never rained; the internet stopped for a month; animals could "
        "talk; gravity were half as strong; there were no cars; everyone spoke one language; a "
        "day lasted thirty hours; money did not exist; people could fly; nobody could tell a lie; "
        "plastic had never been invented; winter lasted all year; electricity were free; people "
        "lived for two hundred years; the weekend were four days long; nobody could read; we "
        "could breathe underwater; food grew overnight; there were no music; everyone worked from "
        "home; teleporting were possible; people were the size of mice; nobody ever forgot "
        "anything; the wheel had never been invented; streets were canals; dinosaurs were still "
        "around; all shops closed at noon; everyone saw in black and white; robots did all the "
        "housework; nothing could be thrown away; houses could move; there were no schools; "
        "everyone swapped jobs each year; the sun never set; phones worked for one hour a day"
    ),
    openings=(
        "[Imagine|Suppose|Pretend for a moment] that {subject}.",
        "{name} [wonders|asked me|likes to imagine] what [life|the world|a small town] would be "
        "like if {subject}.",
    ),
    requests=(
        "[Name|Work out|Think through] [three|four|five] [likely|surprising|everyday] "
        "consequences, [starting with the biggest|both good and bad|with an example of each].",
        "How would [a farmer|a teacher|a shopkeeper|a family|a teenager|an artist|a mayor|a chef] "
        "[be affected|have to adapt|spend the day]? [Be specific|Give concrete examples].",
    ),
)

FAMILIES = (WHY, MECHANISM, CONCEPT, DIFFERENCE, ORIGIN, WHAT_IF)
