"""A fingerprint's own error rates: the verdict's rule, on replies and models that it never saw."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from ...fingerprint import Calibration
from ...stats import error_rate
from ...verdict import Outcome
from .corpus import SOURCE, Corpus
from .extractor import StyleExtractor
from .features import FEWEST_QUESTIONS, features
from .fusion import fitted
from .profile import Profile
from .training import train_extractor

FOLDS = 3
BATCH = 24
_ALPHA = 0.05
_MOST_BATCHES = 4  # of one model
_SOURCE_SAMPLES = 2  # held out of the reserve in turn

Result = tuple[float, bool]  # a batch's score, and whether it matched


def calibrate(
    extractor: StyleExtractor,
    corpus: Corpus,
    groups: list[list[int]],
    is_public: np.ndarray,
    window: int,
    names: Sequence[str],
    rng: np.random.Generator,
) -> Calibration:
    """`extractor` was trained on the public rows of the source and of `groups`."""
    sample, own, rates = _sample_numbers(corpus), [], []
    results: dict[int, list[Result]] = {}

    def first_samples(model: int) -> Corpus:
        return corpus.rows((corpus.model == model) & (sample == 0))

    for number in range(_SOURCE_SAMPLES):
        held = (corpus.model == SOURCE) & ~is_public & (sample == number)
        if held.any() or not number:
            profile = Profile(extractor, corpus.rows(~held).with_cohort(groups), window)
            own += _results(profile, corpus.rows(held))
    for model in set(corpus.models) - {SOURCE}.union(*groups):  # never part of the cohort
        results[model] = _results(profile, first_samples(model))
    for fold in range(min(FOLDS, len(groups)) if len(groups) > 1 else 0):
        kept = [group for group in groups if group not in groups[fold::FOLDS]]
        retrained = train_extractor(corpus.rows(is_public).with_cohort(kept), rng)
        profile = Profile(retrained, corpus.with_cohort(kept), window)
        for model in chain(*groups[fold::FOLDS]):
            results[model] = _results(profile, first_samples(model))

    if len(groups) > 1:
        accused = sum(any(m for model in group for _, m in results[model]) for group in groups)
        rates.append(error_rate("false_match", accused, len(groups), "held-out benign models"))
    if own:
        missed = sum(not matched for _, matched in own)
        rates.append(error_rate("missed_copy", missed, len(own), "held-out batches"))
    scores = {
        names[m - 1]: tuple(score for score, _ in rs) for m, rs in sorted(results.items()) if rs
    }
    return Calibration(
        match_above=fitted().match_above,
        no_match_below=fitted().no_match_below,
        error_rates=tuple(rates),
        source_scores=tuple(score for score, _ in own),
        benign_scores=scores,
        nearest_benign=max(map(max, scores.values()), default=0.0),
    )


def _sample_numbers(corpus: Corpus) -> np.ndarray:
    """For each row, how many rows before it have its model and its question."""
    cell = corpus.model * len(corpus.prompts) + corpus.question
    order = np.argsort(cell, kind="stable")
    return (np.arange(len(cell)) - cell[order].searchsorted(cell[order]))[order.argsort()]


def _results(profile: Profile, rows: Corpus) -> list[Result]:
    if len(rows.model) < FEWEST_QUESTIONS:
        return []
    found = profile.measure(rows.rows(np.arange(len(rows.model)) < BATCH * _MOST_BATCHES))
    fusion, count, results = fitted(), max(1, len(found) // BATCH), []
    for start in range(count):
        table = features(found[np.arange(start, len(found), count)])
        score = fusion.score(table)
        outcome = fusion.outcome(score, table, _ALPHA)
        results.append((round(score.value, 3), outcome == Outcome.MATCH))
    return results
