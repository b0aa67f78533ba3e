"""Paths: on one question, is the suspect's reasoning as near the source's as a copy's would be?

It needs enrolled questions, and several samples of each, which show how near a copy would come.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from ...fingerprint import References
from ...ngrams import Ngrams, Passage, averager, row_dots, unit_rows, word_ngrams
from .corpus import Corpus, numbered

_FLOOR = 0.02  # overlaps below this are chance
_LEAST_LEVEL, _USUAL_LEVEL = 0.1, 0.4
_BONUS_FROM, _BONUS_TO = 0.55, 1.1
_HIGHEST_BONUS = 0.27


def path_ngrams(passages: Sequence[Passage]) -> Ngrams:
    return word_ngrams(passages, (3, 4, 5))


def path_bonus(path: np.ndarray, match_line: float) -> np.ndarray:
    """What following the source's path adds to the score.

    It makes up for habits that temperature has shifted, and never for unlike ones: it is at most
    twice the room above the line. It takes nothing off, as sampling alone can scatter paths.
    """
    most = np.clip(2 * (1 - match_line), 0, _HIGHEST_BONUS)
    return np.interp(path, (_BONUS_FROM, _BONUS_TO), (0, most))


class Paths:
    def __init__(self, references: References, window: int) -> None:
        corpus = Corpus.of(_without_hot_samples(references), window, path_ngrams).paired()
        self._numbers, own_means, panel_means = corpus.question_means()
        self._keys = corpus.ngrams.keys
        self._rarest = np.log(len(self._numbers) + 1)
        self._rarity = (self._rarest - np.log(corpus.question_counts().clip(min=1))).astype("f4")
        rows = unit_rows(corpus.ngrams.present @ sparse.diags_array(self._rarity))
        self._own, self._panel = own_means @ rows, panel_means @ rows
        self._own_to_panel = row_dots(self._own, self._panel)

        samples = np.diff(own_means.indptr)
        several = samples > 1
        itself = (samples * row_dots(self._own, self._own) - 1)[several] / (samples[several] - 1)
        margins = _log_ratio(itself, self._own_to_panel[several])
        level = margins.mean() if 2 * several.sum() >= len(samples) else 0.0
        self._available = level >= _LEAST_LEVEL
        # Drawn a little towards the usual, as temperature alone moves a model's level.
        self._level = max(level, _LEAST_LEVEL) ** 0.8 * _USUAL_LEVEL**0.2

    def covers(self, prompts: Sequence[str]) -> bool:
        return bool(self._available) and all(prompt in self._numbers for prompt in prompts)

    def score(self, ngrams: Ngrams, prompts: Sequence[str]) -> np.ndarray:
        """A value for each question: about 1 for the source, and about 0 or less for others."""
        known = ngrams.within(self._keys)
        unknown = np.diff(ngrams.present.indptr) - np.diff(known.indptr)
        rows = known @ sparse.diags_array(self._rarity)
        length = np.sqrt(row_dots(rows, rows) + unknown * self._rarest**2) + 1e-9
        enrolled = [self._numbers[prompt] for prompt in prompts]
        to_own, to_panel = (row_dots(rows, s[enrolled]) / length for s in (self._own, self._panel))
        # A cold or bland reply is near every model's, so its nearness to the panel counts most.
        margins = (
            2 * _log_ratio(to_own, to_panel) + _log_ratio(to_own, self._own_to_panel[enrolled])
        ) / 3
        asked, question = numbered(prompts)
        return averager(question, len(asked)) @ (margins / self._level).clip(-1, 2.5)


def _without_hot_samples(references: References) -> References:
    """Hot samples scatter, and beside them any cold model would seem to follow the source."""
    known = sorted({r.temperature for r in references.source if r.temperature is not None})
    if len(known) < 3:
        return references
    cool = [reply for reply in references.source if reply.temperature in known[:2]]
    return replace(references, source=tuple(cool))


def _log_ratio(overlap: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.log((overlap.clip(min=0) + _FLOOR) / (other + _FLOOR))
