"""Sets of words that can stand for each other, and where they can."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Synonyms:
    """Words or phrases of one meaning and one inflection.

    They are exchanged only `after` and `before` the neighbours listed, if any are, and never
    `not_after` or `not_before` those. A neighbour is a word in lower case, or a class of
    `words.CLASSES` in capitals. Those that follow may also be two, as in "the total".
    """

    words: Sequence[str]
    after: Sequence[str] = ()
    before: Sequence[str] = ()
    not_after: Sequence[str] = ()
    not_before: Sequence[str] = ()

    def fits(self, preceding: set[str], following: set[str]) -> bool:
        """Each argument holds every name that the neighbour on that side goes by."""
        return all(
            (not wanted or not names.isdisjoint(wanted)) and names.isdisjoint(barred)
            for names, wanted, barred in (
                (preceding, self.after, self.not_after),
                (following, self.before, self.not_before),
            )
        )
