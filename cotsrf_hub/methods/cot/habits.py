"""Habits: across questions, does the suspect depart from the panel as the source does?

The score is the cosine between the two departures. Every inner product is taken between different
questions, so the noise of single replies cancels and the score does not depend on their number.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...stats import (
    Estimate,
    jackknife_error,
    pair_variance,
    pairs_with_each_left_out,
    with_each_left_out,
)
from ...text.ngrams import Ngrams, averager
from .corpus import SOURCE, Corpus, numbered
from .extractor import Features, HabitExtractor

_LEAST_SPREAD = 0.8  # noise in a near-zero norm must not make a bland suspect look like the source
_LEAST_STRENGTH = 1e-6
_ENOUGH_FOR_PAIRS = 128


@dataclass(frozen=True)
class HabitScore:
    values: np.ndarray  # on all of the suspect's questions, then with each left out
    pair_error: float  # the part of their noise that belongs to pairs of replies
    reference_error: float  # from having only so many reference replies

    def estimate(self, added: np.ndarray | float = 0.0) -> Estimate:
        """The score, plus what another view adds on the same questions."""
        values, by_pairs = self.values + added, self.pair_error**2
        # The jackknife counts the pairs' noise twice.
        variance = max(jackknife_error(values) ** 2 - by_pairs, by_pairs)
        error = np.sqrt(variance + self.reference_error**2)
        return Estimate(float(values[0]), float(error), len(values) - 1)


class Habits:
    """The source's habits overall, and when cool and hot, since a suspect picks its own heat."""

    def __init__(self, extractor: HabitExtractor, corpus: Corpus) -> None:
        self._extractor = extractor
        features, parts = extractor(corpus.ngrams), [corpus.paired(), *corpus.cool_and_hot()]
        self._bands = [_Band(features[rows], corpus.rows(rows)) for rows in parts]
        self.variation = self._bands[0].variation

    def score(self, ngrams: Ngrams, prompts: Sequence[str] | np.ndarray) -> HabitScore:
        """Questions count once each, in order of first appearance."""
        asked, question = numbered(prompts)
        replies = self._extractor(ngrams).mixed(averager(question, len(asked)))
        scores = [band.score(replies, list(asked)) for band in self._bands]
        return max(scores, key=lambda score: score.values[0])


class _Band:
    def __init__(self, features: Features, corpus: Corpus) -> None:
        self._numbers, own_means, panel_means = corpus.question_means()
        self._panel = features.mixed(panel_means)
        self._habit = features.mixed(own_means) - self._panel
        self._count = count = len(self._numbers)
        self._habit_total, self._centre = self._habit.total(), self._panel.total() / count
        with_others = self._habit.dot(self._habit_total) - self._habit.row_dots(self._habit)
        self._strength = pairs_with_each_left_out(with_others).clip(min=_LEAST_STRENGTH)

        # What the centre's own noise adds to inner products, when it stands in for fresh questions.
        self._centre_with_habit = self._habit.dot(self._centre)
        self._centre_square = self._panel.dot(self._centre).mean()
        self._centre_noise = (self._panel.row_dots(self._panel).mean() - self._centre_square) / (
            count - 1
        )
        self._shared_noise = (
            self._panel.row_dots(self._habit).mean() - self._centre_with_habit.mean()
        ) / (count - 1)

        own = corpus.model == SOURCE
        _, first = np.unique(numbered(corpus.prompt[own])[1], return_index=True)
        gram = features[np.flatnonzero(own)[first[:_ENOUGH_FOR_PAIRS]]].gram()
        # How much the source's own replies vary, against its distance from the panel.
        self.variation = float(np.sqrt(pair_variance(gram)) / self._strength[0])

    def score(self, replies: Features, asked: Sequence[str]) -> HabitScore:
        size, count = len(asked), self._count
        enrolled = np.array([self._numbers.get(prompt, -1) for prompt in asked], np.int32)
        known, fresh = np.flatnonzero(enrolled >= 0).astype(np.int32), enrolled < 0
        own_question = sparse.csr_array(
            (np.ones(len(known), np.float32), (known, enrolled[known])), shape=(size, count)
        )
        # A departure is from the panel's replies to that very question, or else from their centre.
        partial = replies - self._panel.mixed(own_question)
        total = partial.total() - fresh.sum() * self._centre

        on_own_question = partial.row_dots(self._habit.mixed(own_question))
        along = (partial.dot(self._habit_total) - on_own_question) / np.where(
            fresh, count, count - 1
        ) + fresh * (self._shared_noise - self._centre_with_habit.mean())

        with_centre = partial.dot(self._centre)
        with_all = partial.dot(total) - fresh * self._panel.dot(total).mean()
        with_itself = partial.row_dots(partial) + fresh * (self._centre_square - 2 * with_centre)
        with_others = with_all - with_itself - fresh * (fresh.sum() - 1) * self._centre_noise

        alongs, spreads = with_each_left_out(along), pairs_with_each_left_out(with_others)
        by_reference = (self._habit.dot(total) - own_question.T @ on_own_question) / size
        by_reference = with_each_left_out(by_reference - by_reference.mean()) + alongs[0]
        spread, strength = spreads[0], self._strength[0]
        values = _cosine(alongs / strength, spreads / strength)
        gram = partial[np.arange(min(size, _ENOUGH_FOR_PAIRS))].gram()
        spread_error = np.sqrt(2 * pair_variance(gram) / (size * (size - 1)))
        return HabitScore(
            values,
            float(abs(values[0]) * spread_error / (2 * max(spread, strength))),
            jackknife_error(_cosine(by_reference / self._strength, spread / self._strength)),
        )


def _cosine(along: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Both are in units of the source's squared departure."""
    least = _LEAST_SPREAD * np.maximum(np.abs(along), 1) ** 2
    return along / np.sqrt(np.maximum(spread, least))
