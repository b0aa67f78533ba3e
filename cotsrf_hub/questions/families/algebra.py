"""Problems about unknowns, ratios and averages."""

from ..dice import Dice
from .words import fraction, people, person, times

_COLLECTED = "[stamps|marbles|postcards|seashells|stickers|comic books|coins]"


def ages(dice: Dice) -> tuple[str, ...]:
    old, young = people(dice, 2)
    age, factor, years = dice.between(6, 16), dice.between(3, 5), dice.between(2, 12)
    return (
        f"{old} is {times(factor)} as old as {old.his} [neighbor|student|cousin] {young}. In "
        f"{years} years, their ages will add up to {age * (factor + 1) + 2 * years}. How old is "
        f"[{old}|{young}] [now|today]?",
        f"{old} is {age * (factor - 1)} years older than {young}. Exactly {years} years ago, {old} "
        f"was {times(factor)} as old as {young} was then. How old is each of them [now|today]?",
    )


def ratio_shares(dice: Dice) -> tuple[str, ...]:
    one, two, three = people(dice, 3)
    low, mid, high = dice.pick([(1, 2, 4), (2, 3, 5), (3, 4, 5), (2, 5, 7), (3, 5, 8), (4, 5, 9)])
    unit, things = dice.between(6, 30), dice.word(_COLLECTED)
    return (
        f"{one}, {two} and {three} [share|divide] a collection of {(low + mid + high) * unit} "
        f"{things} in the ratio {low}:{mid}:{high}, in that order. How many more {things} does "
        f"{three} [get|receive] than [{one}|{two}]?",
        f"{one}, {two} and {three} split [a prize|their earnings|a bonus] in the ratio "
        f"{high}:{low}:{mid}, respectively. If {one} ends up with ${(high - low) * unit * 10:,} "
        f"more than {two}, how much money was there [altogether|to begin with]?",
    )


def mixture(dice: Dice) -> tuple[str, ...]:
    who = person(dice)
    blend, part = dice.pick(
        [("punch", "juice"), ("coolant", "antifreeze"), ("cleaner", "vinegar"), ("syrup", "sugar")]
    )
    weak_share, strong_share = dice.several(range(1, 5), 2)
    weak, step, scale = dice.between(10, 25, 5), dice.between(3, 7), dice.between(2, 5)
    strong, mixed = weak + step * (weak_share + strong_share), weak + step * strong_share
    return (
        f"{who} [mixes|combines] {weak_share * scale} liters of {blend} that is {weak}% {part} "
        f"with {strong_share * scale} liters of {blend} that is {strong}% {part}. What percentage "
        f"of the resulting mixture is {part}?",
        f"{who} has {weak_share * scale} liters of {blend} containing {weak}% {part}, which is too "
        f"weak. How many liters of {blend} containing {strong}% {part} must {who.he} add so that "
        f"the mixture is {mixed}% {part}?",
    )


def needed_average(dice: Dice) -> tuple[str, ...]:
    who, subject = person(dice), dice.word("[history|biology|Spanish|chemistry|geography|math]")
    mean, count, rise = dice.between(68, 85), dice.between(3, 6), dice.between(1, 2)
    first, second, third = (mean + gap for gap in dice.several(range(-5, 4), 3))
    return (
        f"{who} scored {first}, {second} and {third} on {who.his} first three {subject} "
        f"[tests|quizzes|exams]. What must {who.he} score on the fourth to have an average of "
        f"exactly {mean} over all four?",
        f"After {count} {subject} [tests|assignments], {who} had an average score of {mean}. Then "
        f"{who.he} completed one more, and {who.his} average rose to {mean + rise}. What was "
        f"{who.his} score on the last one?",
    )


def fractions_left(dice: Dice) -> tuple[str, ...]:
    who, (first, second) = person(dice), dice.several(range(2, 7), 2)
    unit = dice.between(6, 20)
    left = unit * (first - 1) * (second - 1)
    return (
        f"{who} read {fraction(first)} of a [novel|biography|travel guide] on Saturday and "
        f"{fraction(second)} of the remaining pages on Sunday. Now {who.he} has {left} pages left "
        "to read. How many pages does the book have?",
        f"{who} baked {unit * first * second} [cookies|rolls|cupcakes] for a [fair|fundraiser]. In "
        f"the morning {who.he} sold {fraction(first)} of them, and in the afternoon {who.he} sold "
        f"{fraction(second)} of what was left. How many remained unsold?",
    )


def two_kinds(dice: Dice) -> tuple[str, ...]:
    who, (some, others) = person(dice), dice.several(range(12, 70), 2)
    low, high = dice.between(4, 9), dice.between(11, 18)
    return (
        f"{who} sold {some + others} tickets for a [school play|concert|magic show] and took in "
        f"${some * low + others * high:,}. Adult tickets cost ${high} and child tickets cost "
        f"${low}. How many [adult|child] tickets did {who.he} sell?",
        f"{who} keeps only [chickens|ducks|geese] and [goats|sheep|pigs] on {who.his} farm. One "
        f"[morning|evening] {who.he} counts {some + others} heads and {2 * some + 4 * others} legs "
        "among the animals. How many of each kind are there?",
    )


def comparison_chain(dice: Dice) -> tuple[str, ...]:
    one, two, three = people(dice, 3)
    base, factor, gap = dice.between(12, 45), dice.between(2, 4), dice.between(3, 11)
    things = dice.word(_COLLECTED)
    return (
        f"{one} has {times(factor)} as many {things} as {two}, and {three} has {gap} fewer than "
        f"{one}. Together the three of them have {base * (2 * factor + 1) - gap}. How many "
        f"{things} does [{one}|{two}|{three}] have?",
        f"Three [friends|cousins|classmates] collect {things}. {one} has {base}, {two} has {gap} "
        f"more than {one}, and {three} has {times(factor)} as many as {two}. How many {things} do "
        "they have [in all|altogether]?",
    )


def percent_changes(dice: Dice) -> tuple[str, ...]:
    start, rise, fall = dice.between(400, 8000, 200), dice.between(10, 50, 10), dice.between(1, 5)
    group, members = dice.pick(
        [("magazine", "subscribers"), ("sports club", "members"), ("village", "residents")]
    )
    end = start * (100 + rise) * (100 - 5 * fall) // 10_000
    return (
        f"Two years ago, a {group} had {start:,} {members}. The number [grew|rose] by {rise}% in "
        f"the first year and then [fell|dropped] by {5 * fall}% in the second. How many {members} "
        "does it have now?",
        f"A {group} saw its number of {members} [increase|go up] by {rise}% one year and "
        f"[decrease|go down] by {5 * fall}% the next, ending at {end:,}. How many {members} "
        "were there before these two changes?",
    )


def steady_growth(dice: Dice) -> tuple[str, ...]:
    who, first, step = person(dice), dice.between(10, 30), dice.between(2, 6)
    count, exercise = dice.between(6, 14), dice.word("[push-ups|sit-ups|squats|lunges]")
    return (
        f"{who} does {first} {exercise} on the first day of a training plan. Each day after that, "
        f"{who.he} does {step} more than the day before. How many {exercise} does {who.he} do in "
        f"total over the first {count} days?",
        f"{who} is setting out chairs for a [recital|lecture|graduation]. The front row has "
        f"{first} chairs, and each later row has {step} more than the row in front of it. How "
        f"many chairs does {who.he} need for {count} rows?",
    )


FAMILIES = (
    ages,
    ratio_shares,
    mixture,
    needed_average,
    fractions_left,
    two_kinds,
    comparison_chain,
    percent_changes,
    steady_growth,
)
