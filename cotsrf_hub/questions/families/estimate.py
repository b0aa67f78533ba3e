"""Fermi problems, which leave every figure to be assumed."""

from .open_family import OpenFamily, listed

_GUESS = (
    "[Make|Give] a [rough|quick|sensible] estimate, [starting with|first listing] [your "
    "assumptions|the figures you assume|what you need to guess].",
    "Without looking anything up, [pick|choose|assume] [three|four] [plausible|reasonable] "
    "numbers and [work out an answer|reason your way to a figure].",
    "What is your best guess, and which [assumptions|everyday comparisons|rules of thumb] [does "
    "it rest on|would you use]?",
)

COUNT = OpenFamily(
    subjects=listed(
        "leaves are on an oak tree; piano tuners work in a big city; books are in a town library; "
        "bricks are in a two-story house; grains of rice are in a bowl; golf balls would fit in "
        "a bus; words a person says in a day; steps a waiter takes in a shift; blades of grass "
        "are on a soccer field; pizzas a college town eats in a week; hairs are on a dog; jelly "
        "beans would fill a bathtub; windows are in a skyscraper; suitcases pass through an "
        "airport in a day; stitches are in a sweater; light bulbs are in a hotel; apples an "
        "orchard grows in a year; haircuts a barber gives in a career; photos a family takes in a "
        "year; raindrops land on an umbrella in a minute; products are on a supermarket's "
        "shelves; letters a mail carrier delivers in a year; notes are played in a symphony; "
        "socks a person wears out in a lifetime; balloons would fill a classroom; ants live in a "
        "city park; cars cross a busy bridge in a day; eggs a diner uses in a month; snowflakes "
        "are in a snowball; times a fridge door is opened in a year; pebbles are on a small "
        "beach; streetlights a town has; flowers a bee visits in its life; keys an office worker "
        "presses in a week; sheets of paper a school uses in a term; people would fit on a tennis "
        "court"
    ),
    openings=(
        "[I wonder|My son asked me|A friend and I are arguing about|A quiz asks|I would love to "
        "know] how many {subject}.",
        "{name} [wants to know|is trying to guess|was asked] how many {subject}.",
    ),
    requests=_GUESS,
)

DURATION = OpenFamily(
    subjects=listed(
        "walk across France; read every book in a bookshop; count to a million aloud; paint a "
        "lighthouse; fill a swimming pool with a garden hose; copy a novel by hand; cycle around "
        "Australia; peel potatoes for five hundred people; mow a golf course with a push mower; "
        "finish a 5,000-piece jigsaw; dig a garden pond with a spade; fold a thousand paper "
        "cranes; shake hands with everyone in a stadium; row across a large lake; see every "
        "exhibit in a big museum; plant a thousand trees; wash up after a wedding; climb the "
        "stairs of a hundred-story tower; memorize a play; shovel snow from a whole street; build "
        "a log cabin; sew a patchwork quilt; pick a vineyard's grapes alone; empty a bathtub "
        "with a teaspoon; ride every bus route in a city; set up ten thousand dominoes; translate "
        "a cookbook; build a life-size car from toy bricks; try every dish in a food market; "
        "shear a flock of sheep; draw a one-minute cartoon by hand; tile a town square"
    ),
    openings=(
        "[I wonder|My daughter asked me|We were debating|Someone at lunch asked|I am curious] how "
        "long it would take to {subject}.",
        "{name} [wonders|is trying to work out|wants to know] how long it would take to {subject}.",
    ),
    requests=_GUESS,
)

COST = OpenFamily(
    subjects=listed(
        "keep a rabbit for a year; furnish a first apartment; run a lemonade stand for a summer; "
        "take a class to the zoo; start a vegetable patch; feed a soccer team after a match; put "
        "on a school play; set up a home office; take up fishing; go on a week's road trip; "
        "record a first album; keep six hens; open a small flower stall; equip a kitchen from "
        "nothing; own a horse; make a short film; take a family skiing for a weekend; build a "
        "treehouse; print a local newsletter for a year; get ready for a new baby; start keeping "
        "bees; redecorate a living room; commute by scooter for a year; pack school lunches for a "
        "year; set up a home gym; run a food truck for a month; outfit a marching band; build a "
        "small playground; hold a village dance; self-publish a book; light a house for the "
        "holidays; stock a classroom with art supplies"
    ),
    openings=(
        "[I am wondering|We need to know|My partner asked|A friend wants to know] [roughly|about] "
        "what it would cost to {subject}.",
        "{name} [hopes|would like|is saving up] to {subject}.",
    ),
    requests=(
        "[List|Name] the [four|five|six] [main|biggest|likeliest] expenses, [guess|assume] a "
        "price for each and [add them up|give a total|say where to save].",
        "[Draw up|Sketch|Make] a [rough|modest|realistic] budget with your own [figures|guesses], "
        "including [one cost|two costs] that people [forget|overlook|underestimate].",
    ),
)

AMOUNT = OpenFamily(
    subjects=listed(
        "water a household uses in a week; a cloud weighs; milk a coffee shop gets through in a "
        "day; trash a music festival leaves behind; paint it takes to cover a ship; a full school "
        "bus weighs; flour a bakery uses in a month; time a person spends waiting in lines in a "
        "year; hay an elephant eats in a year; rain falls on a roof in a year; sand is in a "
        "playground sandbox; electricity a cinema uses in an evening; everything in a typical "
        "house weighs; air a person breathes in a day; shampoo a person uses in a lifetime; "
        "fabric is in a circus tent; food a cruise ship needs for a week; firewood a cabin needs "
        "for a winter; a giant sequoia weighs; laundry a hospital washes in a day; cardboard a "
        "warehouse uses in a week; fuel a ferry burns in a day; loose change is lost in a town "
        "each year; soil a mole moves in a month; ice is in a skating rink; a child's backpack "
        "weighs on a school day; land it takes to feed one family; wire is in an office building; "
        "soup a school canteen serves in a year; money a street musician makes in a weekend; "
        "juice one orange tree yields in a year; time a student spends on homework in a year"
    ),
    openings=(
        "[I wonder|My niece asked me|A puzzle book asks|We were discussing|I have always "
        "wondered] how much {subject}.",
        "{name} [would like to know|is trying to guess|has been wondering] how much {subject}.",
    ),
    requests=_GUESS,
)

FAMILIES = (COUNT, DURATION, COST, AMOUNT)
