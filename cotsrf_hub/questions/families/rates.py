"""Problems about speed, work and time."""

from ..dice import Dice
from .words import clock, dollars, people, person


def meeting(dice: Dice) -> tuple[str, ...]:
    one, two = people(dice, 2)
    speed, other = dice.several(range(45, 96, 5), 2)
    apart, start = (speed + other) * dice.between(2, 5), clock(dice.between(360, 660, 30))
    return (
        f"{one} and {two} live {apart} km apart. At {start} they both start driving toward each "
        f"other along the same [road|highway], {one} at {speed} km/h and {two} at {other} km/h. "
        "At what time do they meet?",
        f"Two [trains|buses|trucks] leave [cities|towns] {apart} km apart at {start} and head "
        f"toward each other. One travels at {speed} km/h and the other at {other} km/h. How far "
        "has the [faster|slower] one gone when they meet?",
    )


def catching_up(dice: Dice) -> tuple[str, ...]:
    one, two = people(dice, 2)
    gain = dice.between(2, 6)
    slow, lead = gain * dice.between(10 // gain + 1, 20 // gain), dice.between(10, 45, 5)
    return (
        f"{one} leaves the [campsite|village|hostel] by bicycle at a steady {slow} km/h. {two} "
        f"sets off along the same route {lead} minutes later at {slow + gain} km/h. How many "
        f"minutes does {two} ride before catching up?",
        f"In a [charity ride|friendly bike race], {two} gives {one} a head start of {lead} "
        f"minutes. {one} rides at {slow} km/h and {two} at {slow + gain} km/h. How long after "
        f"{one} starts are they side by side?",
    )


def average_speed(dice: Dice) -> tuple[str, ...]:
    who, place = person(dice), dice.word("[the coast|a wedding|the mountains|a conference|a lake]")
    first, second = dice.several(range(1, 5), 2)
    mean, step = dice.between(60, 80, 5), dice.between(2, 6)
    fast, slow = mean + step * second, mean - step * first
    return (
        f"On a trip to {place}, {who} drives the first {fast * first} km at {fast} km/h. Because "
        f"of [fog|traffic|heavy rain], {who.he} covers the remaining {slow * second} km at {slow} "
        f"km/h. What is {who.his} average speed for the whole trip?",
        f"{who} takes a [bus|train] to {place}. It travels {slow * second} km at {slow} km/h and "
        f"then, without stopping, another {fast * first} km at {fast} km/h. [Find|Work out] its "
        "average speed over the entire journey.",
    )


def working_together(dice: Dice) -> tuple[str, ...]:
    one, two = people(dice, 2)
    quick, slow = dice.pick([(3, 6), (4, 12), (6, 12), (10, 15), (5, 20), (9, 18), (8, 24)])
    job = dice.word("[paint a fence|tile a kitchen|weed a garden|clear a garage|sand a floor]")
    return (
        f"{one} can {job} in {quick} hours, while {two} [needs|takes] {slow} hours for the same "
        "job. If they work together at these rates, how many hours will the job take?",
        f"Working together, {one} and {two} can {job} in {quick * slow // (quick + slow)} hours. "
        f"[Alone|Without help], {one} would need {slow} hours. How long would it take {two} to do "
        "the same job alone?",
    )


def leaking_tank(dice: Dice) -> tuple[str, ...]:
    who, tank = person(dice), dice.word("[water tank|fish pond|paddling pool|cistern|trough]")
    net, leak, held = dice.between(8, 25), dice.between(2, 7), dice.between(50, 300, 10)
    size = held + net * dice.between(20, 60, 10)
    return (
        f"A {tank} holds {size:,} liters and already contains {held} liters. {who} turns on a "
        f"[hose|tap|pump] that adds {net + leak} liters a minute, but {leak} liters a minute leak "
        "out through a crack. How long until it is full?",
        f"{who} is pumping out a {tank} that contains {size:,} liters. The pump removes "
        f"{net + leak} liters per minute, while an open [valve|tap] lets in {leak} liters per "
        f"minute. After how many minutes will only {held} liters remain?",
    )


def machines(dice: Dice) -> tuple[str, ...]:
    goods = dice.word("[bricks|candles|brackets|helmets|baskets|toy cars|tiles]")
    few, many = sorted(dice.several(range(2, 13), 2))
    hours, later = dice.several(range(2, 10), 2)
    rate = dice.between(12, 60, 3)
    return (
        f"In a [factory|workshop], {few} identical machines make {few * hours * rate:,} {goods} in "
        f"{hours} hours. Working at the same rate, how many {goods} would {many} of these machines "
        f"make in {later} hours?",
        f"It takes {few} machines {hours} hours to produce {few * hours * rate:,} "
        f"{goods}. {person(dice)} has an order for {many * later * rate:,} {goods} that must be "
        f"ready in {later} hours. How many machines must run at once to finish on time?",
    )


def timetable(dice: Dice) -> tuple[str, ...]:
    who, parts = person(dice), dice.word("[lessons|interviews|rehearsals|meetings|workshops]")
    count, length, pause = dice.between(3, 6), dice.between(25, 55, 5), dice.between(5, 20, 5)
    start = dice.between(465, 660, 15)
    end = start + count * length + (count - 1) * pause
    return (
        f"{who} has {count} {parts} [today|tomorrow|on Friday], starting at {clock(start)}. Each "
        f"lasts {length} minutes, and there is a {pause}-minute break between one and the next. "
        "At what time does the last one end?",
        f"{who} must [schedule|fit in] {count} {parts} of {length} minutes each, with {pause} "
        f"minutes of rest between them, and be finished by {clock(end)}. What is the latest time "
        "at which the first can begin?",
    )


def fuel(dice: Dice) -> tuple[str, ...]:
    who, car = person(dice), dice.word("[car|van|truck|camper]")
    mileage, gallons, price = dice.between(18, 36), dice.between(3, 9), dice.between(300, 480, 10)
    return (
        f"{who}'s {car} goes {mileage} miles on a gallon of gas, which costs {dollars(price)}. How "
        f"much will {who.he} spend on gas to visit {who.his} [aunt|cousin|brother], who lives "
        f"{mileage * gallons} miles away, and drive back?",
        f"{who} rents a {car} for ${dice.between(45, 95, 5)} and drives it {mileage * gallons} "
        f"miles. It gets {mileage} miles per gallon, and fuel costs {dollars(price)} a gallon. "
        "What is the total cost of the [trip|outing], including the rental?",
    )


FAMILIES = (
    meeting,
    catching_up,
    average_speed,
    working_together,
    leaking_tank,
    machines,
    timetable,
    fuel,
)
