"""How much of each reply is read, so that what one side has lost is not taken for a difference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .passages import WINDOWS, Passages, common_window
from .tokens import Tokens

_LOST = 0.1  # a side with less than this share of another's capitals or punctuation has lost them
_FEWEST_EXPECTED = 20
_CAPPED = 0.75  # under a cap, most replies come this near to the length of the longest


@dataclass(frozen=True)
class View:
    window: int = WINDOWS[0]
    cased: bool = True
    punctuated: bool = True

    @classmethod
    def common(cls, sides: Sequence[Passages], panel: Sequence[Passages] = ()) -> Self:
        """A terse panel sets no window, unless most of its models were capped."""
        capped = sorted(filter(_is_capped, panel), key=lambda side: side.tokens.reach)
        window = common_window(*sides, *capped[len(panel) // 2 :][:1])
        counts = np.array([side.tokens.census for side in (*sides, *panel)])
        # Each of `sides` counts alone, and the panel as a whole.
        counts = np.vstack([counts[: len(sides)], counts[len(sides) :].sum(0)])
        total, lower, capitals, marks = counts.T
        cased = _all_have(capitals, total) and _all_have(lower, total)
        return cls(window, cased, _all_have(marks, total))

    def __call__(self, passages: Passages) -> Passages:
        tokens = self._plain(passages.tokens).first(self.window)
        return replace(passages, tokens=tokens, prompt_tokens=self._plain(passages.prompt_tokens))

    def _plain(self, tokens: Tokens) -> Tokens:
        tokens = tokens if self.punctuated else tokens.words
        return tokens if self.cased else tokens.lower()


def _all_have(counts: np.ndarray, totals: np.ndarray) -> bool:
    expected = totals * (counts / totals.clip(min=1)).max()
    return not ((counts < _LOST * expected) & (expected >= _FEWEST_EXPECTED)).any()


def _is_capped(side: Passages) -> bool:
    return bool(2 * (side.tokens.lengths > _CAPPED * side.tokens.reach).sum() > len(side))
