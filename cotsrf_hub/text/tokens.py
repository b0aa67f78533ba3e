"""Many texts as flat arrays of hashed tokens.

A token is a word, a number or a punctuation mark. A script without spaces gives a token a
character, so that its words are short n-grams. Stored extractors hold hashes of these tokens, so
changing one is a change of format.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from .normalising import normalise

_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_SPACE, _PUNCTUATION, _COMBINING, _CHARACTER, _LETTER, _DIGIT = range(6)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.full(64, _MIX).cumprod()
NUMBER, START, END = (np.uint64(2**32 + n) for n in range(3))


@dataclass(frozen=True)
class Tokens:
    """The arrays have one entry a token, text after text."""

    count: int  # of texts
    row: np.ndarray  # which text it is in
    form: np.ndarray  # its hash as written, with all numbers alike
    folded: np.ndarray  # its hash in lower case, with numbers kept
    size: np.ndarray  # its characters, and one for a space
    is_word: np.ndarray  # or a number; not punctuation

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        lines = [normalise(text) for text in texts]
        codes = np.frombuffer(f" {' '.join(lines)} ".encode("utf-32-le", "replace"), np.uint32)
        used = np.flatnonzero(np.bincount(codes))
        table = np.zeros((2, used[-1] + 1), np.uint32)
        table[:, used] = np.array([_character(code) for code in used.tolist()]).T
        kind, lower = table[0, codes], table[1, codes]

        in_word = kind >= _LETTER
        combining = np.flatnonzero(kind == _COMBINING)
        if len(combining):  # a vowel sign or an accent belongs to the character before it
            base = np.maximum.accumulate(np.where(kind == _COMBINING, 0, np.arange(len(kind))))
            in_word = in_word[base]
        is_start = np.r_[False, ~(in_word[1:] & in_word[:-1])]
        is_start[combining] = kind[combining - 1] == _SPACE
        kept = np.flatnonzero(kind != _SPACE)
        starts = np.flatnonzero(is_start[kept])
        sizes = np.diff(starts, append=len(kept))
        powers = _POWERS[(np.arange(len(kept)) - starts.repeat(sizes)) % len(_POWERS)]
        form, folded = (np.add.reduceat(c[kept] * powers, starts) for c in (codes, lower))
        kinds = np.maximum.reduceat(kind[kept], starts)
        form[kinds == _DIGIT] = NUMBER
        ends = np.cumsum([len(line) + 1 for line in lines])
        row = ends.searchsorted(kept[starts]).astype(np.int32)
        hashes = _scrambled(form), _scrambled(folded)
        return cls(len(texts), row, *hashes, sizes + 1, kinds >= _CHARACTER)

    def __getitem__(self, kept: np.ndarray) -> Self:
        """The same texts, with only those tokens."""
        return replace(self, **{f.name: getattr(self, f.name)[kept] for f in fields(self)[1:]})

    def texts(self, rows: np.ndarray) -> Self:
        """Those texts, numbered afresh."""
        counts = self.counts
        chosen = self[ranges((counts.cumsum() - counts)[rows], counts[rows])]
        row = np.repeat(np.arange(len(rows), dtype=np.int32), counts[rows])
        return replace(chosen, count=len(rows), row=row)

    def first(self, characters: int) -> Self:
        """The start of each text."""
        before = self.lengths.cumsum() - self.lengths
        return self[self.size.cumsum() - before[self.row] <= characters]

    @property
    def words(self) -> Self:
        return self[self.is_word]

    def lower(self) -> Self:
        """As if it had been written in lower case."""
        return replace(self, form=np.where(self.form == _NUMBER_FORM, self.form, self.folded))

    @cached_property
    def census(self) -> tuple[int, ...]:
        """How many tokens there are: in all, words without a capital and with one, and marks."""
        words = self.is_word & (self.form != _NUMBER_FORM)
        is_lower = self.form == self.folded
        kinds = words & is_lower, words & ~is_lower, ~self.is_word
        return len(self.row), *(int(np.count_nonzero(kind)) for kind in kinds)

    @cached_property
    def counts(self) -> np.ndarray:
        """Of each text, in tokens."""
        return np.bincount(self.row, minlength=self.count)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of each text, in characters."""
        return np.bincount(self.row, self.size, self.count).astype(int)

    @cached_property
    def reach(self) -> float:
        """The length that one text in ten passes."""
        return float(np.quantile(self.lengths, 0.9)) if self.count else 0


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The concatenation of `range(start, start + length)` for each pair."""
    return np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)


def combine(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The hash of each pair."""
    return left * _MIX + right.astype(np.uint64, copy=False)


def shingles(hashes: np.ndarray, row: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each n-gram of that length starts, and its hash. None spans two texts."""
    count = max(len(hashes) - length + 1, 0)
    joined = hashes[:count]
    for offset in range(1, length):
        joined = combine(joined, hashes[offset : offset + count])
    starts = np.flatnonzero(row[:count] == row[length - 1 :])
    return starts, joined[starts]


def is_among(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`np.isin`, for few `known` hashes: a table of their top bits rules out nearly all others."""
    shift = np.uint64(64 - 18)
    table = np.zeros(2**18, bool)
    table[known >> shift] = True
    found = table[hashes >> shift]
    known, candidates = np.sort(known), hashes[found]
    found[found] = known[known.searchsorted(candidates).clip(max=len(known) - 1)] == candidates
    return found


def _scrambled(hashes: np.ndarray) -> np.ndarray:
    """Not linear, or "ab c" and "a bc" could combine to one hash."""
    return (hashes ^ (hashes >> np.uint64(29))) * _MIX


_NUMBER_FORM = _scrambled(np.array([NUMBER]))


@cache
def _character(code: int) -> tuple[int, int]:
    """Its kind, and its code in lower case."""
    character = chr(code)
    if character.isspace():
        kind = _SPACE
    elif unicodedata.category(character).startswith("M"):
        kind = _COMBINING
    elif character.isdigit():
        kind = _DIGIT
    elif character.isalpha():
        kind = _CHARACTER if unicodedata.name(character, "").startswith(_UNSPACED) else _LETTER
    else:
        kind = _PUNCTUATION
    return kind, ord(character.lower()[0])
