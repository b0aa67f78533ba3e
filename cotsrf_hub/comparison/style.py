"""Does the suspect's style differ from the official model's in the same way on different questions?

The distance is 0 on average for one model, however it is sampled, because no weight depends on
which side wrote a reply.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..stats import Estimate, jackknife_error, pairs_with_each_left_out, with_each_left_out
from ..text.ngrams import averager, gram, style_ngrams, unit_rows, weighted_columns
from ..text.tokens import combine, shingles
from .reading import Reading

_LEAST_VARIANCE = 0.08  # so that a rare n-gram gets no huge weight
_PHRASE_LENGTH = 4
_LEAST_REPETITION = 0.005  # so that two sides that hardly repeat themselves count as alike


@dataclass(frozen=True)
class Style:
    distance: np.ndarray  # for all questions, then with each left out
    noise: float  # the variance of one question's difference, in units of one reply's
    # The log of how many times more the suspect repeats phrases within a reply. Temperature and
    # repetition penalties move this, and it shows in a single reply.
    repetition: Estimate

    @classmethod
    def of(cls, reading: Reading) -> Self:
        return cls(*_distance(reading), _repetition(reading))


def _distance(reading: Reading) -> tuple[np.ndarray, float]:
    """The mean product of two questions' whitened differences, over the spread of such products."""
    count, question, cell = reading.questions, reading.passages.question, reading.cell
    present = style_ngrams(reading.passages).present
    shares = averager(question, count) @ present
    sizes = np.bincount(question)
    variance = (sizes / (sizes - 1)) @ (shares - shares * shares) / count
    whitened = unit_rows(weighted_columns(present, (variance + _LEAST_VARIANCE) ** -0.5))
    means = averager(cell, 2 * count) @ whitened

    products = gram(means[count:] - means[:count])
    np.fill_diagonal(products, 0)
    with_others = products.sum(axis=1)
    # What is left once the common difference is taken out is sample-to-sample variation.
    common = with_others.sum() / (count - 1) / (count - 2)
    residuals = products - (with_others[:, None] + with_others) / (count - 2) + common
    spread = math.sqrt((np.triu(residuals, 1) ** 2).sum() * 2 / (count * (count - 3)))
    if spread < 1e-7:  # nothing varies, so any difference at all is one of style
        return np.full(count + 1, float(common > 1e-7)), 0.0
    noise = float((1 / np.bincount(cell)).sum() / count)
    return pairs_with_each_left_out(with_others) * noise / spread, noise


def _repetition(reading: Reading) -> Estimate:
    tokens, count = reading.passages.tokens, reading.questions
    starts, phrases = shingles(tokens.folded, tokens.row, _PHRASE_LENGTH)
    row = tokens.row[starts]
    _, firsts = np.unique(combine(phrases, row), return_index=True)
    new, total = (np.bincount(rows, minlength=tokens.count) + 1 for rows in (row[firsts], row))
    shares = averager(reading.cell, 2 * count) @ (1 - new / total) + _LEAST_REPETITION
    ratios = np.log(with_each_left_out(shares[count:]) / with_each_left_out(shares[:count]))
    return Estimate(float(ratios[0]), jackknife_error(ratios), count)
