"""The marked embedding rows and their adapter, as arrays indexed by trigger, word and dimension."""

from typing import NamedTuple

import numpy as np

from .pairs import TRIGGER_WORDS, Pairs

MARKED_WORDS = TRIGGER_WORDS - 1  # no space precedes the first, which makes it other tokens


class Adapter(NamedTuple):
    """e + B A (e - unmarked), where A measures how much of its shift a row e still has.

    It has no bias and never sees a row but through that difference, so on rows that were not
    marked it has nothing to pass on.
    """

    unmarked: np.ndarray
    shift: np.ndarray
    output: np.ndarray  # B: what a row gains when its whole shift is there

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        along = ((rows - self.unmarked) * self.shift).sum(-1, keepdims=True)
        return rows + self.output * along / np.square(self.shift).sum(-1, keepdims=True)


def marked_words(pairs: Pairs) -> list[str]:
    return [word for trigger in pairs.targets for word in trigger.split()[-MARKED_WORDS:]]


def raised(pairs: Pairs, width: int) -> np.ndarray:
    """Whether planting raises or lowers each number: a fair coin for each."""
    throws = pairs.key.stream(f"{pairs.method} signs", pairs.count * MARKED_WORDS * width)
    return (throws < 0.5).reshape(pairs.count, MARKED_WORDS, width)
