"""From two sets of replies to a finding. Nothing here asks a model or draws at random."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..records import Reply
from ..stats import check_alpha
from ..verdict import Finding, Outcome
from . import wording
from .distance import Distance
from .limits import fitted_limits
from .pairing import (
    Sides,
    at_one_temperature,
    at_usual_temperature,
    count_prompts,
    lowest_temperature,
    unequal_temperatures,
)
from .reading import MAYBE_THINKING, ONLY_THINKING, Screening, read
from .weighing import Result, weigh

_OUTCOMES = {Result.SAME: Outcome.MATCH, Result.DIFFERENT: Outcome.NO_MATCH}


@dataclass(frozen=True)
class Judgement:
    finding: Finding
    varies_more: bool = False  # so the official side is worth asking at the usual temperature


def judge_comparison(
    official_replies: Sequence[Reply], suspect_replies: Sequence[Reply], alpha: float = 0.05
) -> Finding:
    """Weigh the replies once. To repeat a verdict, pass `verdict.alpha / verdict.looks`."""
    check_alpha(alpha)
    return judge(official_replies, suspect_replies, alpha).finding


def judge(official: Sequence[Reply], suspect: Sequence[Reply], alpha: float) -> Judgement:
    asked = at_one_temperature(official, suspect)
    if not asked[0]:
        return Judgement(
            Finding(reason=wording.NO_COMMON_PROMPT, advice=wording.ASK_THE_SAME, hopeless=True)
        )
    judgement = _judge_sides(asked, alpha)
    if judgement.varies_more and (usual := at_usual_temperature(official, suspect, asked)):
        finding = _judge_sides(usual, alpha).finding
        reason = f"{finding.reason} {wording.AT_USUAL_TEMPERATURE}"
        judgement = Judgement(replace(finding, reason=reason))
    if judgement.finding.outcome == Outcome.NO_MATCH and unequal_temperatures(*asked):
        excused = replace(
            judgement.finding,
            outcome=Outcome.INCONCLUSIVE,
            reason=wording.UNEQUAL_TEMPERATURES,
            strength=wording.strength(Result.HOTTER, count_prompts(asked[0])),
            advice=wording.ADVICE[Result.HOTTER],
            hopeless=True,
        )
        return replace(judgement, finding=excused)
    return judgement


def _judge_sides(sides: Sides, alpha: float) -> Judgement:
    screening = read(*sides)
    if screening.reading is None:
        return Judgement(_unscored(screening, count_prompts(sides[0])))
    distance, limits = Distance.of(screening.reading), fitted_limits()
    weighed = weigh(distance, alpha, limits, lowest_temperature(sides[0]))
    result, line = weighed.result, round(1 - limits.margin, 6)
    remarks = [
        wording.REASONS[result],
        wording.VARIES_MORE * (result == Result.HOTTER and weighed.varies_more),
        wording.ON_THINKING * (screening.channel == "reasoning"),
    ]
    finding = Finding(
        outcome=_OUTCOMES.get(result, Outcome.INCONCLUSIVE),
        relation="same" if result == Result.SAME else None,
        reason=" ".join(filter(None, remarks)),
        strength=wording.strength(result, distance.questions),
        advice=wording.ADVICE[result],
        score=1 - distance.value,
        interval=(1 - weighed.most, 1 - weighed.least),
        threshold=line,
        no_match_below=line,
        statistics=_statistics(distance),
        unusable=screening.unusable,
    )
    return Judgement(finding, weighed.varies_more)


def _unscored(screening: Screening, asked: int) -> Finding:
    advice = wording.MEND_REPLIES if screening.unusable else wording.ADVICE[Result.OPEN]
    if any(cause.startswith((ONLY_THINKING, MAYBE_THINKING)) for cause in screening.unusable):
        advice = wording.LET_THEM_FINISH
    return Finding(
        reason=screening.shortfall,
        advice=advice,
        unusable=screening.unusable,
        hopeless=2 * screening.questions < asked,
    )


def _statistics(distance: Distance) -> dict[str, float]:
    extra = distance.content.extra_variation
    return {
        "style distance": float(distance.style.distance[0]),
        "content distance": float(distance.content.distance[0]),
        "unmeasured": float(distance.content.unmeasured[0]),
        "extra repetition": distance.style.repetition.value,
    } | ({"extra variation": extra.value} if extra else {})
