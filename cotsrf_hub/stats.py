"""Estimates with their sampling noise, and the rule for stopping early."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .errors import InputError
from .fingerprint import ErrorRate

FIRST_LOOK = 8
SMALLEST_P = 1e-300


@dataclass(frozen=True)
class Estimate:
    """A value from `count` independent questions, with its standard error."""

    value: float
    error: float
    count: int

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Each is passed by the true value with chance `alpha`, by Student's t."""
        margin = -float(special.stdtrit(self.count - 1, alpha)) * self.error
        return self.value - margin, self.value + margin


def with_each_left_out(values: np.ndarray) -> np.ndarray:
    """The mean of `values`, then the mean without the first, without the second, and so on."""
    total, count = values.sum(0, dtype=float), len(values)
    return np.concatenate([[total / count], (total - values) / (count - 1)])


def pairs_with_each_left_out(with_others: np.ndarray) -> np.ndarray:
    """The same for a mean over pairs of different items, given each item's sum over its pairs."""
    total, count = with_others.sum(dtype=float), len(with_others)
    without = (total - 2 * with_others) / ((count - 1) * (count - 2))
    return np.concatenate([[total / (count * (count - 1))], without])


def jackknife_error(values: np.ndarray) -> float:
    """The standard error of `values[0]`, from its values with each item left out in turn."""
    return float(values[1:].std() * np.sqrt(len(values) - 2))


def pair_variance(gram: np.ndarray) -> float:
    """The variance of inner products between different items, less what one item explains."""
    size = len(gram)
    gram = gram - np.diag(np.diag(gram))
    sums = gram.sum(0)
    centred = gram - (sums + sums[:, None] - sums.sum() / (size - 1)) / (size - 2)
    return float(2 * np.square(centred[np.triu_indices(size, 1)]).sum() / (size * (size - 3)))


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 0.5:
        raise InputError(f"alpha must lie between 0 and 0.5, not {alpha}.")


def looks(most: int, first: int = FIRST_LOOK) -> list[int]:
    """After how many queries the evidence is weighed: `first`, 8, 12, 16, 24, ... and `most`.

    They are fixed in advance and each gets an equal share of alpha, so by the union bound the
    chance of an error at any of them is at most alpha, wherever the test stops.
    """
    sizes = (
        FIRST_LOOK * 2**step * half // 2 for step in range(most.bit_length()) for half in (2, 3)
    )
    return sorted({size for size in (first, *sizes) if size < most} | {most})


def at_least(hits: int, trials: int, chance: float) -> float:
    """The exact binomial tail. One that underflows is still not zero."""
    return max(float(special.bdtrc(hits - 1, trials, chance)), SMALLEST_P) if hits else 1.0


def error_rate(name: str, errors: int, count: int, unit: str) -> ErrorRate:
    """`errors` in `count`, with the exact (Clopper-Pearson) 95% interval."""
    low = special.betaincinv(errors, count - errors + 1, 0.025) if errors else 0
    high = special.betaincinv(errors + 1, count - errors, 0.975) if errors < count else 1
    return ErrorRate(name, errors / count, float(low), float(high), count, unit)
