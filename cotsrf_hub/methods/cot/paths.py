"""Paths: on one question, is the suspect's reasoning as near the source's as a copy's would be?

It needs enrolled questions, and several samples of each, which show how near a copy would come.
"""

from collections.abc import Sequence

import numpy as np

from ...text.ngrams import (
    Ngrams,
    Passage,
    averager,
    row_dots,
    unit_rows,
    weighted_columns,
    word_ngrams,
)
from .corpus import Corpus, numbered

_FLOOR = 0.02  # overlaps below this are chance
_LEAST_LEVEL = 0.03
_UNITS = (0.08, 0.5)  # the level is held within these, to divide by
_COLD_SHARE = 0.15
# The values of the path that count: the lowest, the one that adds nothing, and the highest.
_RANGE = (-0.3, 0.57, 1.1)
_RANGE_IF_FEEBLE = (0.65, 0.65, 1.1)  # heat alone falls short of the whole level
_GAIN, _HIGHEST_GAIN = 5, 0.55
_TRUSTED = 0.7


def path_ngrams(passages: Sequence[Passage]) -> Ngrams:
    return word_ngrams(passages, (2, 3))


class Paths:
    def __init__(self, corpus: Corpus, panel_trust: float) -> None:
        # Hot samples scatter, and beside them any cold model would seem to follow the source.
        corpus = corpus.rows((corpus.cool_and_hot() or [corpus.paired()])[0])
        self._trusted = panel_trust >= _TRUSTED
        self._numbers, own_means, panel_means = corpus.question_means()
        self._keys = corpus.ngrams.keys
        self._rarest = np.log(len(self._numbers) + 1)
        self._rarity = (self._rarest - np.log(corpus.question_counts().clip(min=1))).astype("f4")
        rows = unit_rows(weighted_columns(corpus.ngrams.present, self._rarity))
        self._own, self._panel = own_means @ rows, panel_means @ rows
        self._own_to_panel = row_dots(self._own, self._panel)

        samples = np.diff(own_means.indptr)
        several = samples > 1
        itself = (samples * row_dots(self._own, self._own) - 1)[several] / (samples[several] - 1)
        margins = _log_ratio(itself, self._own_to_panel[several])
        # How much nearer the source's samples are to each other than to the panel.
        self._level = margins.mean() if 2 * several.sum() >= len(samples) else 0.0

    def covers(self, prompts: Sequence[str]) -> bool:
        return bool(self._level >= _LEAST_LEVEL) and all(
            prompt in self._numbers for prompt in prompts
        )

    def score(self, ngrams: Ngrams, prompts: Sequence[str]) -> np.ndarray:
        """A value for each question: about 1 for the source, and about 0 or less for others."""
        known = ngrams.within(self._keys)
        unknown = np.diff(ngrams.present.indptr) - np.diff(known.indptr)
        rows = weighted_columns(known, self._rarity)
        length = np.sqrt(row_dots(rows, rows) + unknown * self._rarest**2) + 1e-9
        enrolled = [self._numbers[prompt] for prompt in prompts]
        to_own, to_panel = (row_dots(rows, s[enrolled]) / length for s in (self._own, self._panel))
        margins = _log_ratio(to_own, to_panel)
        # A cold copy is nearer to every model, the panel's too, so it gets some credit for that.
        cold = margins + _COLD_SHARE * _log_ratio(to_panel, self._own_to_panel[enrolled])
        margins, unit = max(margins, cold, key=np.mean), np.clip(self._level, *_UNITS)
        if not self._trusted:  # any able model beats a feeble panel, so ask for the whole level
            margins += unit - self._level
        asked, question = numbered(prompts)
        return averager(question, len(asked)) @ (margins / unit).clip(-2, 4)

    def adjustments(
        self, path: np.ndarray, match_line: float, nearest_benign: float
    ) -> list[np.ndarray | float]:
        """What the path adds to the score: at least, in proportion, and at most.

        It goes with the room above the line, so it makes up for habits that temperature has
        shifted, but never for unlike ones, nor for those that a benign model has.
        """
        gain = float(np.clip(_GAIN * (1 - match_line), 0, _HIGHEST_GAIN))
        lowest, neutral, highest = _RANGE if self._trusted else _RANGE_IF_FEEBLE
        most = min(gain * (highest - neutral), max(match_line - nearest_benign, 0))
        return [gain * (lowest - neutral), gain * (path - neutral), most]


def _log_ratio(overlap: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.log((overlap.clip(min=0) + _FLOOR) / (other + _FLOOR))
