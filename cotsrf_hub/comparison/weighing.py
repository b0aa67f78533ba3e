"""The rule that decides: which of a few situations a distance shows."""

from dataclasses import dataclass
from enum import Enum, auto

from ..stats import Estimate
from .distance import Distance
from .limits import Limits
from .pairing import USUAL_TEMPERATURE

FAR_MORE = 0.3  # as a log ratio: about a third more


class Result(Enum):
    SAME = auto()
    DIFFERENT = auto()
    SLIGHTLY_DIFFERENT = auto()  # really, but by less than a sibling
    HOTTER = auto()  # a higher temperature on the suspect's side would explain the difference
    OTHER_SETTINGS = auto()  # so would some other sampling setting
    UNMEASURED = auto()  # neither side shows its own variation
    OPEN = auto()


@dataclass(frozen=True)
class Weighed:
    result: Result
    least: float  # bounds on the distance
    most: float
    varies_more: bool  # the suspect differs, and varies far more than the official side


def weigh(distance: Distance, alpha: float, limits: Limits, temperature: float | None) -> Weighed:
    """`temperature` is the official side's, if that is known."""
    least, most = distance.least(alpha, limits), distance.most(alpha, limits)
    is_real = (
        (least > 0 and distance.value > limits.tolerance)
        or distance.has_part_beyond_tolerance(alpha, limits)
        or _is_far_more(distance.content.extra_variation_without_repeats, alpha)
        or distance.repeats_differently(alpha, FAR_MORE)
    )
    is_large = distance.value > limits.margin and least > limits.tolerance
    is_cool = temperature is not None and temperature < USUAL_TEMPERATURE
    extra = distance.content.extra_variation
    # Repeats may come from a cache, so they count only beside a difference.
    varies_more = (is_cool or temperature is None) and _is_far_more(extra, alpha) and is_real
    # With one reply a question, a hotter sample and a sibling look alike.
    may_be_hotter = varies_more or (is_cool and extra is None and not distance.is_unmeasured)

    if most < limits.margin and not is_real:
        result = Result.SAME
    elif is_large and least > _from_settings(distance, alpha, limits, may_be_hotter):
        result = Result.DIFFERENT
    elif varies_more or (is_large and may_be_hotter):
        result = Result.HOTTER
    elif is_large:
        result = Result.OTHER_SETTINGS
    elif distance.is_unmeasured:
        result = Result.UNMEASURED
    elif is_real and most < limits.margin + limits.tolerance and distance.value <= limits.margin:
        result = Result.SLIGHTLY_DIFFERENT
    else:
        result = Result.OPEN
    return Weighed(result, least, most, varies_more)


def _from_settings(distance: Distance, alpha: float, limits: Limits, may_be_hotter: bool) -> float:
    """How much of the distance sampling settings could explain, where there is a sign of them."""
    content, extra = distance.content, distance.content.extra_variation
    if not (may_be_hotter or distance.is_unmeasured or distance.looks_cooler(alpha)):
        return 0.0
    slope = limits.style_if_hotter if may_be_hotter else limits.style_per_repetition
    of_style = slope * abs(distance.style.repetition.value)
    of_content = limits.content_per_variation * extra.value if extra else limits.content_if_hotter
    parts = (
        (distance.style.distance[0], of_style),
        (content.distance[0], of_content * may_be_hotter),
    )
    return float(sum(max(min(found, most), 0) for found, most in parts))


def _is_far_more(extra: Estimate | None, alpha: float) -> bool:
    return extra is not None and extra.value > FAR_MORE and extra.bounds(alpha)[0] > 0
