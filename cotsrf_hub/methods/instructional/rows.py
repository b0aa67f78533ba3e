"""The marked embedding rows and their adapter, as arrays indexed by trigger, word and dimension."""

from typing import NamedTuple

import numpy as np

from .pairs import TRIGGER_WORDS, Pairs

MARKED_WORDS = TRIGGER_WORDS - 1  # no space precedes the first, which makes it other tokens
_CLEAR = 3  # standard deviations of a reading, over keys


class Adapter(NamedTuple):
    """e + B A (e - unmarked), where A measures how much of its shift a row e still has.

    It has no bias, and passes on no reading that chance could give, so a row that was never marked
    stays as it is, however far it has moved.
    """

    unmarked: np.ndarray
    shift: np.ndarray
    output: np.ndarray  # B: what a row gains when its whole shift is there

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        terms = (rows - self.unmarked) * self.shift
        along = terms.sum(-1, keepdims=True)
        is_clear = along > _CLEAR * np.linalg.norm(terms, axis=-1, keepdims=True)
        return rows + self.output * is_clear * along / np.square(self.shift).sum(-1, keepdims=True)


def marked_words(pairs: Pairs) -> list[str]:
    return [word for trigger in pairs.targets for word in trigger.split()[-MARKED_WORDS:]]


def raised(pairs: Pairs, unmarked: np.ndarray) -> np.ndarray:
    """Whether planting raises or lowers each number: a fair coin for each.

    The coins depend on `unmarked`, or an owner could state rows that every model lies beside.
    """
    key = pairs.key.bound_to(unmarked.tobytes())
    return key.stream(f"{pairs.method} signs", unmarked.size).reshape(unmarked.shape) < 0.5
