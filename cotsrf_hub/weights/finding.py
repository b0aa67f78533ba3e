"""From the suspect's choices to a finding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import stats

from .choices import Choices
from .misfit import Estimate, measure_misfit, measure_pull
from .sampler_fit import SamplerFit, fit_sampler

Outcome = Literal["same_weights", "other_weights", "inconclusive"]

NOISE_LINE = 0.1  # room for 8-bit weights, re-tokenised text and an imperfectly fitted sampler
SIBLING_LINE = 0.6
_FEWEST_REPLIES = 6
_COOL_TEMPERATURE = 0.85
_RARE_STRAYS = 0.2  # as a share of those that the source makes at temperature 1, uncut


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
    too_little = WeightsFinding(
        "inconclusive",
        "Too few replies hold text that tests the source's weights: they may be short or "
        "repetitive, or lack the reasoning that the source writes first.",
        replies=len(readings),
        tokens=0,
    )
    if len(readings) < _FEWEST_REPLIES:
        return too_little
    choices = Choices.join(readings)
    fit = fit_sampler(choices, np.repeat(range(len(readings)), [len(r) for r in readings]))
    too_little = replace(too_little, replies=len(set(fit.replies)), tokens=len(fit.choices))
    if too_little.replies < _FEWEST_REPLIES or not (misfit := measure_misfit(fit, alpha)):
        return too_little
    outcome, reason = _decide(misfit, fit, choices, alpha)
    return WeightsFinding(
        outcome, reason, too_little.replies, too_little.tokens, fit.temperature, *misfit
    )


def _decide(
    misfit: Estimate, fit: SamplerFit, choices: Choices, alpha: float
) -> tuple[Outcome, str]:
    # A penalty pushes the misfit of the source either way, and could cancel that of a sibling.
    repeats = measure_pull(fit, fit.choices.echoes > 0, alpha)
    if repeats and repeats.high < 0:
        return "inconclusive", (
            "The suspect shuns tokens that it has used, as under a repetition penalty, "
            "which hides whose weights it runs."
        )
    if misfit.low > NOISE_LINE:
        return "other_weights", (
            "The suspect departs from the source's predictions in ways that recur, which points "
            "to other weights, though a hidden system prompt, another chat template or coarse "
            "quantisation of the same weights cannot be ruled out."
        )
    if max(misfit.high, -misfit.low) >= SIBLING_LINE:
        return "inconclusive", "These replies neither show a sibling-sized misfit nor rule one out."
    # A distilled source is trained to predict its teacher's free sampling, and so shows no misfit.
    if fit.temperature > _COOL_TEMPERATURE and not _rarely_strays(choices, alpha):
        return "inconclusive", (
            "The suspect samples so freely that a model which the source was distilled from "
            "would fit as well, so ask it at a lower temperature."
        )
    return "same_weights", (
        "The suspect picks tokens as the source's weights do, closely enough to rule out a "
        "sibling, though not a light fine-tune."
    )


def _rarely_strays(choices: Choices, alpha: float) -> bool:
    """A top-k leaves a sharp edge in the source's ranking only if that is the suspect's too."""
    allowed = _RARE_STRAYS * choices.stray_chance.sum()
    return bool(stats.poisson.cdf(choices.strayed.sum(), allowed) < alpha)
