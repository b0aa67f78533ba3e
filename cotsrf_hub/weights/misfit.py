"""Do the suspect's departures from the source recur?

Under the source's weights a departure is a throw of the dice, and foretells nothing. Other weights
have tastes of their own, so they depart the same way again in a similar place.
"""

import numpy as np
from scipy.linalg import solve_triangular

from ..stats import Estimate
from .sampler_fit import SamplerFit

_ECHO_LOGITS = 1 / 6  # for each token of an echo
_LEAST_VARIANCE = 0.003  # of a candidate worth learning about
_MOST_NEIGHBOURS = 2048  # keeps time and memory linear in the number of replies


def measure_misfit(fit: SamplerFit) -> Estimate | None:
    """How much comes true of what the past foretells: 0 under the source's weights."""
    return measure_pull(fit, _foretold_shifts(fit) + _ECHO_LOGITS * fit.choices.echoes)


def measure_pull(fit: SamplerFit, shifts: np.ndarray) -> Estimate | None:
    """The multiple of `shifts` that the suspect adds to the logits. None if nothing tells.

    One scoring step of a conditional logit, net of what each reply's temperature can explain.
    """

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (fit.chances * values).sum(1, keepdims=True)

    def by_reply(values: np.ndarray) -> np.ndarray:
        return np.bincount(fit.replies, values.sum(1))

    gaps, pulls = centred(fit.choices.gaps), centred(shifts / fit.temperature)
    slopes = by_reply(fit.chances * pulls * gaps) / (by_reply(fit.chances * gaps**2) + 1e-9)
    pulls -= slopes[fit.replies, None] * gaps
    scores, information = by_reply(fit.surprises * pulls), by_reply(fit.chances * pulls**2)
    total = information.sum()
    if total < 1e-6 or (effective_replies := total**2 / (information**2).sum()) < 2:
        return None
    value = scores.sum() / total
    scatter = ((scores - value * information) ** 2).sum() / (1 - 1 / effective_replies)
    # A few replies may agree by luck, so never claim less scatter than the dice alone cause.
    error = np.sqrt(max(scatter, total)) / total
    return Estimate(float(value), float(error), int(effective_replies))


def _foretold_shifts(fit: SamplerFit) -> np.ndarray:
    """Each candidate's shift in logits, learnt only from earlier steps that offered it too."""
    places = _directions(fit.choices.states)
    tokens, surprises = fit.choices.tokens.ravel(), fit.surprises.ravel()
    variances = (fit.chances * (1 - fit.chances)).ravel()
    cells = np.flatnonzero(variances > _LEAST_VARIANCE)
    cells = cells[np.argsort(tokens[cells], kind="stable")]
    shifts = np.zeros(tokens.shape)
    for of_token in np.split(cells, np.flatnonzero(np.diff(tokens[cells])) + 1):
        for group in np.array_split(of_token, len(of_token) // _MOST_NEIGHBOURS + 1):
            here = places[group // fit.chances.shape[1]]
            likeness = np.tril((here @ here.T).clip(0) ** 2, -1)
            # The posterior mean, given a prior spread of one logit.
            precision = fit.temperature**2 + likeness @ variances[group]
            shifts[group] = fit.temperature * (likeness @ surprises[group]) / precision
    return shifts.reshape(fit.chances.shape)


def _directions(states: np.ndarray) -> np.ndarray:
    """Unit vectors, partly whitened: raw states all look alike along a few loud axes."""
    states = (states - states.mean(0)) / (states.std(0) + 1e-6)
    covariance = states.T @ states / len(states) + np.eye(states.shape[1], dtype=states.dtype)
    whitened = solve_triangular(np.linalg.cholesky(covariance), states.T, lower=True).T
    return whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-6)
