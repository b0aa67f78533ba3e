"""Problems about counting and chance."""

from ..dice import Dice
from .words import people, person


def committee(dice: Dice) -> tuple[str, ...]:
    who, (some, others) = person(dice), dice.several(range(4, 10), 2)
    first, second = dice.between(2, 3), dice.between(2, 3)
    return (
        f"{who} must form a [committee|quiz team|panel] of {first} teachers and {second} students. "
        f"If {some} teachers and {others} students have volunteered, in how many different ways "
        f"can {who.he} choose the group?",
        f"{who} is packing for a [vacation|long flight|camping trip] and owns {some} novels and "
        f"{others} [comics|magazines]. There is room in the bag for {first} of the novels and "
        f"{second} of the others. How many different selections can {who.he} make?",
    )


def seating(dice: Dice) -> tuple[str, ...]:
    one, two = people(dice, 2)
    count = dice.between(4, 7)
    return (
        f"{one}, {two} and {count - 2} of their friends have booked one row of {count} seats at "
        f"the [cinema|theater|stadium]. In how many ways can they be seated if {one} and {two} "
        "[must|must not] sit next to each other?",
        f"A group of {count} [colleagues|teammates|cousins] line up in one row for a photo. {one} "
        f"insists on standing at one of the two ends, and {two} refuses to stand at either end. "
        "How many different lineups are possible?",
    )


def two_draws(dice: Dice) -> tuple[str, ...]:
    who, things = person(dice), dice.word("[marbles|buttons|beads|counters|candies]")
    color, other = dice.several(["red", "blue", "green", "yellow", "white", "purple"], 2)
    some, others = dice.several(range(3, 10), 2)
    return (
        f"A [bag|jar|box] contains {some} {color} {things} and {others} {other} {things}. {who} "
        "takes out two at random, one after the other, without putting the first back. What is "
        f"the probability that [both are {color}|they are the same color]?",
        f"{who} has {some + others} {things} in a [pouch|tin]. Of these, {some} are {color} and "
        f"the rest are {other}. If {who.he} picks two at once without looking, what is the chance "
        f"of getting [one of each color|at least one that is {other}]?",
    )


def repeated_chances(dice: Dice) -> tuple[str, ...]:
    one, two = people(dice, 2)
    chance, other = dice.several(range(20, 91, 10), 2)
    return (
        f"{one} [makes a free throw|hits the target|scores from a penalty] {chance}% of the time, "
        f"and each attempt is independent of the others. If {one.he} tries three times, what is "
        f"the probability that {one.he} succeeds [at least once|exactly twice]?",
        f"The chance that {one} passes the [driving test|audition|entrance exam] is {chance}%, and "
        f"the chance that {two} passes is {other}%. Their results are independent. What is the "
        "probability that [exactly|at least] one of them passes?",
    )


def overlapping_groups(dice: Dice) -> tuple[str, ...]:
    both, neither = dice.between(4, 18), dice.between(3, 15)
    first, second = (both + only for only in dice.several(range(6, 30), 2))
    total = first + second - both + neither
    game, other = dice.several(["chess", "tennis", "soccer", "volleyball", "basketball"], 2)
    return (
        f"Of the {total} [children|teenagers] at a summer camp, {first} play {game}, {second} play "
        f"{other} and {both} play both games. How many of them play neither {game} nor {other}?",
        f"{person(dice)} surveyed {total} [neighbors|customers|coworkers] and found that {first} "
        f"own a [dog|bicycle] and {second} own a [cat|car], while {neither} own neither. How many "
        "of the people surveyed own both?",
    )


def fence_posts(dice: Dice) -> tuple[str, ...]:
    who, gap, gaps = person(dice), dice.between(3, 8), dice.between(10, 40, 5)
    things = dice.word("[trees|lamps|flags|rose bushes]")
    return (
        f"{who} is placing {things} along both sides of a straight [driveway|path|lane] "
        f"{gap * gaps} meters long. They stand {gap} meters apart, with one at each end of each "
        f"side. If they cost ${dice.between(8, 40)} each, what is the total cost?",
        f"{who} saws a [pipe|plank|pole] {gap * gaps * 2} cm long into pieces that are each "
        f"{gaps * 2} cm long. Each cut takes {dice.between(20, 50, 5)} seconds, and {who.he} rests "
        "for 10 seconds between cuts. How long does the whole job take?",
    )


FAMILIES = (committee, seating, two_draws, repeated_chances, overlapping_groups, fence_posts)
