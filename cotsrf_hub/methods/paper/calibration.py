"""Thresholds for any number of replies, from distances on questions that were never trained on.

The divergence between two samples of one distribution grows as the samples shrink, so no single
threshold serves both 24 replies and 100.
"""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Self

import numpy as np

from ...divergence import kl_divergence
from ...fingerprint import Calibration, References
from .samples import by_prompt, scorable

logger = logging.getLogger("cotsrf_hub")

_DRAWS, _BENIGN_DRAWS = 200, 40
_SHOWN_DRAWS = 20
_ALPHA = 0.05
_COPIES_MATCHED = 0.95
_LEAST_DIVERGENCE = 1e-6
_MOST_DIVERGENCE = 0.5  # of a match: that of two normal distributions a standard deviation apart
_MOST_DISTANCES = 2000


@dataclass(frozen=True)
class Lines:
    """A match needs a divergence below `match`, and no match one of `no_match` or more."""

    match: float
    no_match: float
    overlap: bool = False  # of the source's held-out divergences with a benign model's

    def score(self, divergence: float) -> float:
        return math.log(self.match / max(divergence, _LEAST_DIVERGENCE))


@dataclass(frozen=True)
class HeldOut:
    """Distances from the source's reserved replies: to each other, and to each benign model's."""

    source: tuple[float, ...]
    benign: tuple[tuple[float, ...], ...]

    @classmethod
    def measure(cls, feature: Callable[[str], np.ndarray], reserve: References) -> Self:
        def gaps(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[float, ...]:
            return tuple(round(float(np.linalg.norm(a - b)), 5) for a, b in pairs[:_MOST_DISTANCES])

        own = {p: list(map(feature, texts[:4])) for p, texts in scorable(reserve).items()}
        benign = []
        for replies in map(by_prompt, reserve.benign.values()):
            theirs = {p: feature(texts[0]) for p, texts in replies.items() if p in own}
            benign.append(gaps([(z, theirs[p]) for p in theirs for z in own[p]]))
        return cls(gaps([pair for zs in own.values() for pair in combinations(zs, 2)]), (*benign,))

    def lines(self, count: int, alpha: float, threshold: float | None) -> Lines:
        if threshold is not None:
            return Lines(threshold, threshold)
        own, *others = resampled_divergences(self, count)
        if not len(own) or not any(map(len, others)):
            return Lines(1, 1, overlap=True)
        near = max(float(np.quantile(own, 1 - alpha)), _LEAST_DIVERGENCE)
        far = min(float(np.quantile(draws, alpha)) for draws in others if len(draws))
        # The extractor learnt to push the panel away, and unseen models come far nearer than it.
        # So a match must lie among the source's own values, and not merely halfway to the panel's.
        usual = float(np.quantile(own, _COPIES_MATCHED))
        match = max(min(usual, far, _MOST_DIVERGENCE), _LEAST_DIVERGENCE)
        return Lines(match, max(match, math.sqrt(near * max(far, 0))), overlap=near >= far)


@lru_cache(maxsize=64)
def resampled_divergences(held_out: HeldOut, count: int) -> list[np.ndarray]:
    """What `count` replies of the source would give, and then those of each benign model."""
    # Counts up to 100 share their draws, so that the lines move smoothly from one to the next.
    rng, width = np.random.default_rng(0), max(count, 100)

    def draws(pool: tuple[float, ...], times: int) -> np.ndarray:
        if not pool:
            return np.empty(0)
        own, other = (_resampled(side, (times, width), rng) for side in (held_out.source, pool))
        found = map(kl_divergence, own[:, :count], other[:, :count])
        return np.array([value for value in found if value is not None])

    return [draws(held_out.source, _DRAWS), *(draws(p, _BENIGN_DRAWS) for p in held_out.benign)]


def _resampled(
    pool: tuple[float, ...], shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """A bootstrap smoothed on the log scale, as a copy's replies reach beyond a small reserve's."""
    logs = np.log([distance for distance in pool if distance > 0] or [1])
    return rng.choice(pool, shape) * rng.lognormal(0, logs.std() * len(logs) ** -0.2, shape)


def calibrate(
    held_out: HeldOut, names: list[str], count: int, threshold: float | None
) -> Calibration:
    """The lines for `count` replies. No error rate is claimed, as nothing is left to measure one
    on: every benign model trained the extractor, and the reserve set the lines."""
    lines = held_out.lines(count, _ALPHA, threshold)
    own, *others = ([*map(lines.score, draws)] for draws in resampled_divergences(held_out, count))
    if lines.overlap:
        logger.warning("The extractor cannot tell the source from the panel: no verdict will come.")
    elif threshold and any(score > 0 for scores in others for score in scores):
        logger.warning("At the threshold %g, a benign model can match. Lower it.", threshold)

    def shown(scores: list[float]) -> tuple[float, ...]:
        return tuple(round(score, 3) for score in scores[:_SHOWN_DRAWS])

    return Calibration(
        match_above=0,
        no_match_below=round(lines.score(lines.no_match), 3),
        source_scores=shown(own),
        benign_scores=dict(zip(names, map(shown, others), strict=True)),
    )
