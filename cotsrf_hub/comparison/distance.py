"""How far apart two models' replies to the same questions are, against their own variation.

Both views are 0 on average for one model, whatever it is and however it is sampled, because their
weights never depend on which side wrote a reply.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..stats import Estimate, jackknife_error, pairs_with_each_left_out, with_each_left_out
from ..text.ngrams import (
    Passage,
    averager,
    gram,
    habit_ngrams,
    unit_rows,
    weighted_columns,
    word_ngrams,
)

MARGIN = 0.35  # a sibling is at least this far away
TOLERANCE = 0.2  # an honest server, with its own numerics, may be this far away

_PATH_WEIGHT = 0.5
_LEAST_VARIANCE = 0.08  # so that a rare n-gram gets no huge weight
_CHANCE_OVERLAP = 0.02
_NEARLY_VERBATIM = 0.8
_UNSEEN = 0.5  # what one more question could add, even if all so far agreed word for word
_NOISE_ALONG_HABIT = 0.15  # the part of the variation that lies along a sibling's habits


@dataclass(frozen=True)
class Distance:
    """Each array holds a value for all questions, then with each question left out."""

    habits: np.ndarray
    habit_noise: float  # the variance of one question's difference, in units of one reply's
    paths: np.ndarray
    unexplained: np.ndarray  # what paths could add where neither side showed its own variation
    blind_questions: int  # how many questions those are

    @classmethod
    def between(cls, official: Sequence[Passage], suspect: Sequence[Passage]) -> Self:
        """Both sides must answer the same prompts, three at least."""
        passages = [*official, *suspect]
        numbers = {prompt: n for n, prompt in enumerate(dict.fromkeys(p.prompt for p in passages))}
        question = np.array([numbers[passage.prompt] for passage in passages])
        is_suspect = np.arange(len(passages)) >= len(official)
        gaps, blind = _path_gaps(passages, question, is_suspect)
        return cls(
            *_habit_distance(passages, question, is_suspect),
            with_each_left_out(_PATH_WEIGHT * gaps * ~blind),
            with_each_left_out(_PATH_WEIGHT * gaps * blind),
            int(blind.sum()),
        )

    @property
    def questions(self) -> int:
        return len(self.habits) - 1

    @property
    def value(self) -> float:
        # A blander sibling can be nearer the official replies than they are to each other.
        return float(self.habits[0] + abs(self.paths[0]))

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Each is passed with chance `alpha`. What could not be measured widens the upper one."""
        signed = (self.paths, -self.paths)
        # Either sign can show a difference, so they share alpha. Both must rule one out.
        low = max(self._estimate(paths, TOLERANCE).bounds(alpha / 2)[0] for paths in signed)
        high = max(
            self._estimate(paths + self.unexplained, MARGIN).bounds(alpha)[1] for paths in signed
        )
        return low, high

    def _estimate(self, paths: np.ndarray, tested: float) -> Estimate:
        """Its error is no less than a true distance of `tested` would bring."""
        count, total = self.questions, self.habits + paths
        of_pairs = 2 * self.habit_noise**2 / (count * (count - 1))
        of_questions = 4 * _NOISE_ALONG_HABIT * tested * self.habit_noise / count
        expected = of_pairs + of_questions + jackknife_error(paths) ** 2
        observed = jackknife_error(total) ** 2 - of_pairs  # which the jackknife counts twice
        variance = max(expected, observed, (_UNSEEN / count) ** 2)
        return Estimate(float(total[0]), math.sqrt(variance), count)


def _habit_distance(
    passages: Sequence[Passage], question: np.ndarray, is_suspect: np.ndarray
) -> tuple[np.ndarray, float]:
    """Does the suspect differ from the official model in the same way on different questions?"""
    count = question.max() + 1
    present = habit_ngrams(passages).present
    shares = averager(question, count) @ present
    sizes = np.bincount(question)
    variance = (sizes / (sizes - 1)) @ (shares - shares * shares) / count
    whitened = weighted_columns(present, (variance + _LEAST_VARIANCE) ** -0.5)
    cell = question + count * is_suspect
    means = averager(cell, 2 * count) @ whitened
    differences = means[count:] - means[:count]

    products = gram(differences)
    np.fill_diagonal(products, 0)
    with_others = products.sum(axis=1)
    # What is left once the common difference is taken out is sample-to-sample variation.
    common = with_others.sum() / (count - 1) / (count - 2)
    residuals = products - (with_others[:, None] + with_others) / (count - 2) + common
    spread = math.sqrt((np.triu(residuals, 1) ** 2).sum() * 2 / (count * (count - 3)))
    if spread < 1e-6:  # nothing varies, so any difference at all is a habit
        return np.full(count + 1, float(common > 1e-6)), 0.0
    noise = float((1 / np.bincount(cell)).sum() / count)
    return pairs_with_each_left_out(with_others) * noise / spread, noise


def _path_gaps(
    passages: Sequence[Passage], question: np.ndarray, is_suspect: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each question, the log of how much more replies overlap within a side than across.

    A repeat may come from a cache, so it shows nothing of a side's variation. A question where
    neither side shows any is blind, and gets the gap that a model with almost none would have.
    """
    count = question.max() + 1
    present = word_ngrams(passages, (3, 4, 5)).present
    questions_with = ((averager(question, count) @ present) > 0).sum(axis=0)
    rows = unit_rows(weighted_columns(present, np.log((count + 1) / questions_with)))
    distinct: list[tuple[dict[str, int], dict[str, int]]] = [({}, {}) for _ in range(count)]
    for row, passage in enumerate(passages):
        distinct[question[row]][int(is_suspect[row])][passage.text] = row

    gaps, blind = np.zeros(count), np.zeros(count, bool)
    for number, (official, suspect) in enumerate(distinct):
        if official.keys() & suspect.keys():
            continue
        replies, split = rows[[*official.values(), *suspect.values()]], len(official)
        overlap = np.log(_overlaps(replies) + _CHANCE_OVERLAP)
        across = overlap[:split, split:].mean()
        sides = (overlap[:split, :split], overlap[split:, split:])
        if own := [side[np.triu_indices(len(side), 1)].mean() for side in sides if len(side) > 1]:
            gaps[number] = np.mean(own) - across
        else:
            gaps[number], blind[number] = max(math.log(_NEARLY_VERBATIM) - across, 0), True
    return gaps, blind


def _overlaps(replies: sparse.csr_array) -> np.ndarray:
    """Only the columns in use are kept, or each question would cost as much as all n-grams."""
    used, columns = np.unique(replies.indices, return_inverse=True)
    shape = replies.shape[0], len(used)
    narrow = sparse.csr_array((replies.data, columns, replies.indptr), shape)
    return (narrow @ narrow.T).toarray()
