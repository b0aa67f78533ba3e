"""The suspect's sampler, fitted to its choices: where it cuts the candidates off, and how hot."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from .choices import Choices

_TEMPERATURES = np.geomspace(0.1, 5, 80)
_LOG_TEMPERATURE_SPREAD = 0.5  # between replies; it keeps short ones near the common value
_INSIDE_SHARE = 0.995  # not all, as text that was split anew holds tokens that nobody chose
_NEVER_CUT_GAP = 1.0  # so that a greedy suspect's near ties still count


@dataclass(frozen=True)
class SamplerFit:
    choices: Choices  # the steps that had a real choice
    replies: np.ndarray  # which reply each step belongs to
    chances: np.ndarray  # of each candidate, under the source's logits and the fitted sampler
    temperature: float  # of all replies together

    @property
    def surprises(self) -> np.ndarray:
        return self.choices.chosen - self.chances


def fit_sampler(choices: Choices, replies: np.ndarray) -> SamplerFit:
    """Each reply has a temperature of its own, as the suspect may have been asked at several."""
    _, temperatures = _fit_temperatures(choices, choices.offered, replies)
    offered = choices.offered & ~_cut_off(choices, temperatures)
    common, temperatures = _fit_temperatures(choices, offered, replies)
    chances = np.exp(_log_chances(choices.gaps, offered, temperatures))
    real = (choices.chosen & offered).any(1) & (offered.sum(1) > 1)
    return SamplerFit(choices.at(real), replies[real], chances[real], common)


def _fit_temperatures(
    choices: Choices, offered: np.ndarray, replies: np.ndarray
) -> tuple[float, np.ndarray]:
    """The likeliest temperature of all steps together, and a column with that of each's reply."""
    gaps, chosen = choices.gaps, choices.chosen & offered
    owners = replies[chosen.any(1)]
    likelihoods = np.array(
        [
            np.bincount(owners, _log_chances(gaps, offered, temperature)[chosen], replies.max() + 1)
            for temperature in _TEMPERATURES
        ]
    )
    common = _TEMPERATURES[likelihoods.sum(1).argmax()]
    prior = -0.5 * (np.log(_TEMPERATURES / common) / _LOG_TEMPERATURE_SPREAD) ** 2
    return float(common), _TEMPERATURES[(likelihoods + prior[:, None]).argmax(0)][replies, None]


def _log_chances(
    gaps: np.ndarray, offered: np.ndarray, temperature: float | np.ndarray
) -> np.ndarray:
    return log_softmax(np.where(offered, -gaps / temperature, -1e4), axis=1)


def _cut_off(choices: Choices, temperatures: np.ndarray) -> np.ndarray:
    """Candidates further out than the suspect goes, by min-p's measure or by top-p's.

    Some engines cut before they apply the temperature and others after.
    """
    plain, tempered = np.exp(choices.log_chances), softmax(-choices.gaps / temperatures, axis=1)
    measures = [choices.gaps, choices.gaps / temperatures]
    measures += [chances.cumsum(1) - chances for chances in (plain, tempered)]
    beyond = [m > np.quantile(m[choices.chosen], _INSIDE_SHARE) for m in measures]
    return np.any(beyond, axis=0) & (choices.gaps > _NEVER_CUT_GAP)
