"""Do replies to one question overlap as much across the sides as within them?

Overlap is the log of the cosine between two replies' content n-grams, weighted by their inverse
frequency across questions. The distance is 0 on average for one model.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, product
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from ..stats import Estimate, jackknife_error, with_each_left_out
from ..text.ngrams import QUESTION_BITS, content_ngrams, unit_rows, weighted_columns
from .reading import Reading, distinct_texts

_CHANCE_COSINE = 0.04  # added to each, so that replies with nothing in common have a finite log
_NEARLY_VERBATIM = math.log(0.7 + _CHANCE_COSINE)
_FEWEST_FOR_A_LEVEL = 4  # questions


@dataclass(frozen=True)
class Content:
    """Each array holds a value for all questions, then with each question left out.

    A repeat may come from a cache, so it shows nothing of a side's own overlap. A question where
    neither side gives two different replies is unmeasured.
    """

    distance: np.ndarray
    unmeasured: np.ndarray  # what those questions could add
    unmeasured_questions: int
    # How much less the suspect's replies overlap each other than the official ones do.
    # None unless both sides answered questions twice.
    extra_variation: Estimate | None
    extra_variation_without_repeats: Estimate | None

    @classmethod
    def of(cls, reading: Reading) -> Self:
        official, suspect, across, agrees, with_repeats = map(
            np.array, zip(*_overlaps(reading), strict=True)
        )
        own = (np.fmin(official, suspect) + np.fmax(official, suspect)) / 2  # of those known
        is_measured = ~np.isnan(own)
        is_unmeasured = ~is_measured & ~agrees
        level = _NEARLY_VERBATIM
        if is_measured.sum() >= max(_FEWEST_FOR_A_LEVEL, reading.questions / 4):
            level = own[is_measured].mean()
        could_add = np.where(is_unmeasured, level - across, 0)
        return cls(
            with_each_left_out(np.where(is_measured & ~agrees, own - across, 0)),
            with_each_left_out(could_add * (could_add.sum() > 0)),
            int(is_unmeasured.sum()),
            _mean_of_known(with_repeats),
            _mean_of_known(official - suspect),
        )


class _Overlaps(NamedTuple):
    """On one question. What cannot be known is NaN."""

    official: float  # between that side's different replies
    suspect: float
    across: float
    agrees: bool  # both sides gave one reply word for word
    extra_variation: float


def _overlaps(reading: Reading) -> Iterator[_Overlaps]:
    count, tokens = reading.questions, reading.passages.tokens
    cosine, texts = _cosines(reading), distinct_texts(tokens, tokens.folded)
    cells: list[list[int]] = [[] for _ in range(2 * count)]
    for row, cell in enumerate(reading.cell.tolist()):
        cells[cell].append(row)

    def overlap(pairs: Iterable[tuple[int, int]]) -> float:
        logs = [math.log(cosine.get(pair, 0) + _CHANCE_COSINE) for pair in pairs]
        return fmean(logs) if logs else math.nan

    for official, suspect in zip(cells[:count], cells[count:], strict=True):
        ours, theirs = ({texts[row]: row for row in side} for side in (official, suspect))
        yield _Overlaps(
            overlap(combinations(ours.values(), 2)),
            overlap(combinations(theirs.values(), 2)),
            overlap(product(ours.values(), theirs.values())),
            bool(ours.keys() & theirs.keys()),
            overlap(combinations(official, 2)) - overlap(combinations(suspect, 2)),
        )


def _cosines(reading: Reading) -> dict[tuple[int, int], float]:
    """By pair of passages. Those on different questions share no n-gram, and are left out."""
    ngrams = content_ngrams(reading.passages)
    wording = ngrams.keys >> int(QUESTION_BITS)
    _, which, questions_with = np.unique(wording, return_inverse=True, return_counts=True)
    weights = np.log((reading.questions + 1) / questions_with[which])
    rows = unit_rows(weighted_columns(ngrams.present, weights))
    return dict((rows @ rows.T).todok().items())


def _mean_of_known(values: np.ndarray) -> Estimate | None:
    known = values[~np.isnan(values)]
    if len(known) < _FEWEST_FOR_A_LEVEL:
        return None
    means = with_each_left_out(known)
    return Estimate(float(means[0]), jackknife_error(means), len(known))
