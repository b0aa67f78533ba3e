"""The form of an open question: a sentence that brings up a subject, then a request."""

from dataclasses import dataclass

from ..dice import Dice
from .words import person


@dataclass(frozen=True)
class OpenFamily:
    """Every subject must read well in every opening, and every opening before every request."""

    subjects: tuple[str, ...]
    openings: tuple[str, ...]
    requests: tuple[str, ...]

    def phrasings(self, subject: str, dice: Dice) -> tuple[str, ...]:
        who = person(dice)
        opening = dice.pick(self.openings).format(subject=subject, **vars(who))
        return tuple(f"{opening} {request}" for request in self.requests)


def listed(text: str) -> tuple[str, ...]:
    return tuple(text.split("; "))
