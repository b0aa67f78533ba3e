"""Problems about length, area and volume."""

from ..dice import Dice
from .words import people, person


def perimeter_to_area(dice: Dice) -> tuple[str, ...]:
    who, plot = person(dice), dice.word("[garden|paddock|playground|courtyard|vegetable patch]")
    width, longer = dice.between(6, 24), dice.between(3, 15)
    return (
        f"{who} uses exactly {4 * width + 2 * longer} meters of [fencing|wire] to enclose a "
        f"rectangular {plot}. It is {longer} meters longer than it is wide. What is the area of "
        f"the {plot} in square meters?",
        f"A rectangular {plot} has an area of {width * (width + longer)} square meters and is "
        f"{width} meters wide. {who} wants to put a fence all the way around it, at "
        f"${dice.between(7, 25)} per meter. How much will the fence cost?",
    )


def border(dice: Dice) -> tuple[str, ...]:
    who, inner = person(dice), dice.word("[lawn|pond|flower bed|swimming pool]")
    width, length = sorted(dice.several(range(5, 21), 2))
    path = dice.between(2, 3)
    return (
        f"A rectangular {inner} measures {length} meters by {width} meters. {who} lays a "
        f"[gravel|brick|stone] path {path} meters wide around the outside of it, with square "
        "corners. What is the area of the path?",
        f"{who}'s rectangular [yard|plot] is {length + 2 * path} meters long and "
        f"{width + 2 * path} meters wide. A {inner} fills all of it except for a strip {path} "
        f"meters wide along each side. How many square meters does the {inner} cover?",
    )


def tiling(dice: Dice) -> tuple[str, ...]:
    who, room = person(dice), dice.word("[kitchen|patio|hall|workshop|sunroom]")
    width, length = sorted(dice.several(range(2, 9), 2))
    side, box = dice.pick([20, 25, 50]), dice.pick([10, 12, 15, 20])
    return (
        f"{who} is covering a {room} floor that measures {length} m by {width} m with square tiles "
        f"{side} cm on each side. The tiles come in boxes of {box}. How many whole boxes must "
        f"{who.he} buy?",
        f"The floor of {who}'s {room} is a rectangle {length} meters long and {width} meters wide. "
        f"Square [ceramic|slate|cork] tiles with sides of {side} centimeters cost "
        f"${dice.between(2, 7)} each. What will it cost to tile the whole floor?",
    )


def volume(dice: Dice) -> tuple[str, ...]:
    who, tank = person(dice), dice.word("[fish tank|storage tub|glass tank|water trough]")
    length, width = dice.between(60, 120, 10), dice.between(20, 50, 10)
    height, bucket = dice.between(30, 60, 10), dice.between(4, 9)
    return (
        f"{who}'s rectangular {tank} is {length} cm long, {width} cm wide and {height} cm tall. "
        f"How many liters of water does {who.he} need to fill it to {bucket + 1} cm below the top?",
        f"{who} is filling an empty rectangular {tank} that measures {length} cm by {width} cm by "
        f"{height} cm, using a [bucket|jug] that holds {bucket} liters. How many trips to the tap "
        f"must {who.he} make?",
    )


def shortcut(dice: Dice) -> tuple[str, ...]:
    one, two = people(dice, 2)
    short, long = dice.pick([(3, 4), (6, 8), (5, 12), (8, 15), (9, 12), (7, 24)])
    scale = dice.between(10, 30, 5)
    return (
        f"A rectangular [park|field|meadow] is {long * scale} meters long and {short * scale} "
        f"meters wide. To reach the opposite corner, {one} walks along two sides while {two} cuts "
        f"straight across. How much farther does {one} walk?",
        f"{one} [rows|paddles|sails] {short * scale} meters due [north|south] from a buoy, then "
        f"{long * scale} meters due [east|west], and finally heads back to the buoy in a straight "
        f"line. How far does {one.he} travel in total?",
    )


FAMILIES = (perimeter_to_area, border, tiling, volume, shortcut)
