"""Paths: on one question, is the suspect's reasoning nearer the source's than the panel's?

It needs enrolled questions, and several samples of each, which show how near a copy would come.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ...ngrams import Ngrams, Passage, averager, row_dots, unit_rows, word_ngrams
from .corpus import Corpus, numbered

_FLOOR = 0.02  # overlaps below this are chance
_LEAST_LEVEL = 0.1
_USUAL_LEVEL = 0.4


def path_ngrams(passages: Sequence[Passage]) -> Ngrams:
    return word_ngrams(passages, (3, 4, 5))


class Paths:
    def __init__(self, corpus: Corpus) -> None:
        corpus = corpus.paired()
        self._numbers, own_means, panel_means = corpus.question_means()
        self._keys = corpus.ngrams.keys
        self._rarest = np.log(len(self._numbers) + 1)
        self._rarity = (self._rarest - np.log(corpus.question_counts().clip(min=1))).astype("f4")
        rows = unit_rows(corpus.ngrams.present @ sparse.diags_array(self._rarity))
        self._own, self._panel = own_means @ rows, panel_means @ rows

        samples = np.diff(own_means.indptr)
        several = samples > 1
        itself = (samples * row_dots(self._own, self._own) - 1)[several] / (samples[several] - 1)
        margins = _log_ratio(itself, row_dots(self._own, self._panel)[several])
        level = margins.mean() if 2 * several.sum() >= len(samples) else 0.0
        self.available = bool(level >= _LEAST_LEVEL)
        # Drawn a little towards the usual, as temperature alone moves a model's level.
        self._level = max(level, _LEAST_LEVEL) ** 0.8 * _USUAL_LEVEL**0.2

    def covers(self, prompts: Sequence[str]) -> bool:
        return self.available and all(prompt in self._numbers for prompt in prompts)

    def score(self, ngrams: Ngrams, prompts: Sequence[str]) -> np.ndarray:
        """A value for each question: about 1 for the source, and about 0 or less for others."""
        known = ngrams.within(self._keys)
        unknown = np.diff(ngrams.present.indptr) - np.diff(known.indptr)
        rows = known @ sparse.diags_array(self._rarity)
        length = np.sqrt(row_dots(rows, rows) + unknown * self._rarest**2) + 1e-9
        enrolled = [self._numbers[prompt] for prompt in prompts]
        to_own, to_panel = (row_dots(rows, s[enrolled]) / length for s in (self._own, self._panel))
        asked, question = numbered(prompts)
        values = (_log_ratio(to_own, to_panel) / self._level).clip(-1, 2.5)
        return averager(question, len(asked)) @ values


def _log_ratio(overlap: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.log((overlap.clip(min=0) + _FLOOR) / (other + _FLOOR))
