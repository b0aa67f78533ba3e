"""Sets of words that can stand for each other, and where they can."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ...errors import InputError
from ...tables.fields import at
from ...tables.sources import read_rows, split_options
from .words import CLASSES, folded

_MOST_WORDS = 8  # in a set
_PHRASE = re.compile(r"[^\W\d_]+(?:[ '-][^\W\d_]+)*")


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


def load_synonyms(source: Any) -> list[Synonyms]:
    """The sets of a list or a file. Each is a `Synonyms`, a list, or words parted by commas."""
    sets = []
    for place, row in read_rows(split_options(source)[0]):
        with at(place):
            sets.append(_checked(row))
    _refuse_overlaps([phrase for synonyms in sets for phrase in synonyms.words])
    return sets


def _checked(row: Any) -> Synonyms:
    if isinstance(row, str | list | tuple):
        row = Synonyms(row.split(",") if isinstance(row, str) else row)
    if not isinstance(row, Synonyms) or not all(map(_are_strings, asdict(row).values())):
        raise InputError('a set of synonyms is a list of words, such as ["big", "large"].')
    words = [" ".join(folded(word).split()) for word in row.words]
    if not 2 <= len(words) <= _MOST_WORDS:
        raise InputError(f"a set has 2 to {_MOST_WORDS} words, not {len(words)}.")
    for word in words:
        if not _PHRASE.fullmatch(word) or word.split()[-1] in ("a", "an"):
            raise InputError(f"{word!r} is not a word, or a phrase that ends in no article.")
    for neighbour in (*row.after, *row.before, *row.not_after, *row.not_before):
        if any(name != folded(name) and name not in CLASSES for name in neighbour.split()):
            raise InputError(
                f"the neighbour {neighbour!r} is not in lower case, nor one of the classes "
                f"{', '.join(sorted(CLASSES))}."
            )
    return Synonyms(words, row.after, row.before, row.not_after, row.not_before)


def _are_strings(values: Any) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(value, str) for value in values)


def _refuse_overlaps(phrases: Iterable[str]) -> None:
    """Else putting in one phrase could make or break another."""
    starting_with: dict[str, list[list[str]]] = {}
    split = [phrase.split() for phrase in phrases]
    for words in split:
        starting_with.setdefault(words[0], []).append(words)
    for words in split:
        for start, word in enumerate(words):
            for other in starting_with.get(word, ()):
                shared = min(len(other), len(words) - start)
                if (start or other is not words) and other[:shared] == words[start:][:shared]:
                    raise InputError(
                        f"The synonyms {' '.join(words)!r} and {' '.join(other)!r} repeat or "
                        "overlap each other. Keep only one of them."
                    )
