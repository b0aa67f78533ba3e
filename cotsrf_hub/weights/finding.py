"""From the suspect's choices to a finding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats

from ..stats import Estimate
from .choices import Choices
from .misfit import measure_misfit, measure_pull
from .sampler_fit import SamplerFit, fit_sampler

Outcome = Literal["same_weights", "other_weights", "inconclusive"]

NOISE_LINE = 0.1  # room for 8-bit weights, re-tokenised text and an imperfectly fitted sampler
SIBLING_LINE = 0.6
_FEWEST_REPLIES = 6
_COOL_TEMPERATURE = 0.75
_RARE_STRAYS = 0.2  # as a share of those that the source makes at temperature 1, uncut
_TOO_LITTLE = (
    "Too few replies hold text that tests the source's weights: they may be short or repetitive, "
    "or lack the reasoning that the source writes first."
)


@dataclass(frozen=True)
class WeightsFinding:
    """The same weights, or only a relative? A figure is None if it could not be measured."""

    outcome: Outcome
    reason: str
    replies: int
    tokens: int  # those that were a real choice
    temperature: float | None = None  # fitted; 0.1 stands for anything lower
    misfit: float | None = None  # 0 for the same weights, near 1 for a sibling
    misfit_low: float | None = None
    misfit_high: float | None = None
    noise_line: float = NOISE_LINE  # "other_weights" needs misfit_low above this
    sibling_line: float = SIBLING_LINE  # "same_weights" needs misfit_high below this


def weigh(readings: Sequence[Choices], alpha: float) -> WeightsFinding:
    readings = [reading for reading in readings if reading.chosen.any()]
    if len(readings) < _FEWEST_REPLIES:
        return WeightsFinding("inconclusive", _TOO_LITTLE, len(readings), 0)
    choices = Choices.join(readings)
    fit = fit_sampler(choices, np.repeat(range(len(readings)), [len(r) for r in readings]))
    used = len(set(fit.replies)), len(fit.choices)
    if used[0] < _FEWEST_REPLIES or not (misfit := measure_misfit(fit)):
        return WeightsFinding("inconclusive", _TOO_LITTLE, *used)
    outcome, reason = _decide(misfit, fit, choices, alpha)
    low, high = misfit.bounds(alpha)
    return WeightsFinding(outcome, reason, *used, fit.temperature, misfit.value, low, high)


def _decide(
    misfit: Estimate, fit: SamplerFit, choices: Choices, alpha: float
) -> tuple[Outcome, str]:
    # A penalty pushes the misfit of the source either way, and could cancel that of a sibling.
    repeats = measure_pull(fit, fit.choices.echoes > 0)
    if repeats and repeats.bounds(alpha)[1] < 0:
        return "inconclusive", (
            "The suspect shuns tokens that it has used, as under a repetition penalty, "
            "which hides whose weights it runs."
        )
    low, high = misfit.bounds(alpha)
    if low > NOISE_LINE:
        return "other_weights", (
            "The suspect departs from the source's predictions in ways that recur, which points "
            "to other weights, though a hidden system prompt, another chat template or coarse "
            "quantisation of the same weights cannot be ruled out."
        )
    if max(high, -low) >= SIBLING_LINE:
        return "inconclusive", "These replies neither show a sibling-sized misfit nor rule one out."
    if not _rules_out_teacher(choices, fit.temperature, alpha):
        return "inconclusive", (
            "The suspect may pick rare tokens as freely as a model that the source was distilled "
            "from, which would fit as well, so ask it at a lower temperature."
        )
    return "same_weights", (
        "The suspect picks tokens as the source's weights do, closely enough to rule out a "
        "sibling, though not a light fine-tune."
    )


def _rules_out_teacher(choices: Choices, temperature: float, alpha: float) -> bool:
    """A student is trained to predict its teacher, who therefore shows little misfit.

    But only the source itself keeps to its own likeliest tokens when cool or under a top-k.
    """
    strays = stats.poisson(_RARE_STRAYS * choices.stray_chance.sum())
    if temperature > _COOL_TEMPERATURE:
        return bool(strays.cdf(choices.strayed.sum()) < alpha)
    return bool(strays.sf(choices.strayed.sum() - 1) >= alpha)
