"""People, and the spellings that several families share."""

from dataclasses import dataclass

from ..dice import Dice


@dataclass(frozen=True)
class Person:
    name: str
    he: str
    his: str

    def __str__(self) -> str:
        return self.name


_WOMEN = (
    "Aisha Alice Amara Ana Beth Camila Chloe Dalia Elena Emma Farah Freya Grace Hana Ines Ingrid "
    "Julia Keiko Layla Lena Lucia Maya Mei Nadia Nina Olga Priya Rosa Ruth Sofia Tara Zoe"
)
_MEN = (
    "Aaron Ahmed Andre Ben Carlos Daniel Diego Emeka Ethan Felix George Hassan Hugo Ivan Jamal "
    "Jonas Kenji Kofi Leo Liam Marco Mateo Noah Omar Oscar Pavel Rahul Samir Theo Tom Victor Yusuf"
)
_PEOPLE = [Person(name, "she", "her") for name in _WOMEN.split()] + [
    Person(name, "he", "his") for name in _MEN.split()
]


def person(dice: Dice) -> Person:
    return dice.pick(_PEOPLE)


def people(dice: Dice, count: int) -> list[Person]:
    return dice.several(_PEOPLE, count)


def dollars(cents: int) -> str:
    return f"${cents // 100:,}" + (f".{cents % 100:02}" if cents % 100 else "")


def clock(minutes: int) -> str:
    """The time of day, `minutes` after midnight."""
    hour, minute = divmod(minutes, 60)
    return f"{(hour - 1) % 12 + 1}:{minute:02} {'am' if hour < 12 else 'pm'}"


def times(factor: int) -> str:
    return {2: "twice", 3: "three times", 4: "four times", 5: "five times"}[factor]


def fraction(denominator: int) -> str:
    return {2: "half", 3: "a third", 4: "a quarter", 5: "a fifth", 6: "a sixth"}[denominator]
