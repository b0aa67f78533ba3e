"""Problems about order, deduction and cycles."""

from ..dice import Dice
from .words import clock, people, person


def ordering(dice: Dice) -> tuple[str, ...]:
    first, second, third, fourth, fifth = people(dice, 5)
    return (
        f"Five friends [ran a race|raced kayaks|raced go-karts], and there were no ties. {third} "
        f"finished ahead of {fourth} but behind {second}. {fifth} finished after {fourth}, and "
        f"{second} finished after {first}. Who came [second|third|fourth]?",
        f"Five [classmates|cousins|teammates] compare their heights. {fourth} is shorter than "
        f"{third} but taller than {fifth}. {first} is taller than {second}, and {third} is shorter "
        f"than {second}. List them from [tallest to shortest|shortest to tallest].",
    )


def who_has_what(dice: Dice) -> tuple[str, ...]:
    one, two, three = people(dice, 3)
    pet, second_pet, third_pet = dice.several(["cat", "dog", "parrot", "rabbit", "turtle"], 3)
    drink, second, third = dice.several(["tea", "coffee", "juice", "lemonade", "cocoa"], 3)
    return (
        f"{one}, {two} and {three} each own a different pet: a {pet}, a {second_pet} or a "
        f"{third_pet}. {two} owns neither the {pet} nor the {second_pet}, and {one} does not own "
        f"the {pet}. Who owns which pet?",
        f"At a cafe, {one}, {two} and {three} each order a different drink. One has {drink}, one "
        f"has {second} and one has {third}. Neither {one} nor {three} has {second}, and {three} "
        f"does not have {third}. What does {one} order?",
    )


def weekday(dice: Dice) -> tuple[str, ...]:
    who = person(dice)
    day = dice.word("[Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday]")
    return (
        f"Today is {day}. {who}'s [exam|recital|interview] is in {dice.between(23, 90)} days, and "
        f"{who.his} [birthday|flight home] is {dice.between(4, 19)} days before that. On which day "
        "of the week does the earlier event fall?",
        f"{who} waters {who.his} [cactus|ferns|orchids] once every {dice.pick([3, 4, 5, 6, 9])} "
        f"days without fail. The first watering is on a {day}. On what day of the week will "
        f"{who.he} do it for the {dice.between(6, 20)}th time?",
    )


def coinciding_cycles(dice: Dice) -> tuple[str, ...]:
    one, two, three = people(dice, 3)
    first, second, third = dice.several([4, 6, 8, 9, 10, 12, 15], 3)
    return (
        f"{one} goes to the [library|pool|market] every {first} days, {two} every {second} days "
        f"and {three} every {third} days. All three were there today. How many days will pass "
        "before they are all there on the same day again?",
        f"Three [bus|tram|ferry] lines leave the same [terminal|stop] every {first}, {second} and "
        f"{third} minutes, respectively. {one} sees all three depart together at "
        f"{clock(dice.between(360, 660, 5))}. At what time will they next depart together?",
    )


def working_backwards(dice: Dice) -> tuple[str, ...]:
    one, two = people(dice, 2)
    number, factor, taken = dice.between(9, 40), dice.between(3, 8), dice.between(2, 8)
    return (
        f"{one} thinks of a number, multiplies it by {2 * factor}, subtracts {2 * taken} and then "
        f"halves the result. When {one.he} tells {two} that the answer is "
        f"{number * factor - taken}, {two} works out the original number. What is it?",
        f"{one} took some money to a [fair|flea market|festival]. After paying ${factor} to get "
        f"in, {one.he} spent half of the rest on [gifts|food] and then lent {two} ${taken}. If "
        f"{one.he} went home with ${number}, how much did {one.he} start with?",
    )


FAMILIES = (ordering, who_has_what, weekday, coinciding_cycles, working_backwards)
