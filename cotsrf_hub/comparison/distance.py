"""How far apart two models are, against their own variation: style plus content."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..stats import Estimate, jackknife_error
from .content import Content
from .limits import Limits
from .reading import Reading
from .style import Style

_UNSEEN = 1.0  # what one more question could add, even if all so far agreed word for word
_NOISE_ALONG_STYLE = 0.15  # the part of the variation that lies along a sibling's style


@dataclass(frozen=True)
class Distance:
    style: Style
    content: Content

    @classmethod
    def of(cls, reading: Reading) -> Self:
        return cls(Style.of(reading), Content.of(reading))

    @property
    def questions(self) -> int:
        return len(self.style.distance) - 1

    @property
    def value(self) -> float:
        # A blander sibling can be nearer the official replies than they are to each other.
        return float(self.style.distance[0] + abs(self.content.distance[0]))

    @property
    def is_unmeasured(self) -> bool:
        """Whether, on most questions, neither side shows its own variation."""
        return 2 * self.content.unmeasured_questions > self.questions

    def has_part_beyond_tolerance(self, alpha: float, limits: Limits) -> bool:
        """Whether style or content alone is more than noise, and than honest servers show.

        Either can be blind: content to a bland suspect, and style to a share of other replies.
        """
        style, content = self.style.distance, self.content.distance
        if not self.is_unmeasured:
            content = content + self.content.unmeasured
        parts = (
            (self._estimate(style, 0 * style, 0), limits.style_tolerance),
            (self._estimate(None, content, 0), limits.content_tolerance),
        )
        return any(
            part.value > tolerance and part.bounds(alpha / len(parts))[0] > 0
            for part, tolerance in parts
        )

    def repeats_differently(self, alpha: float, least: float) -> bool:
        """Whether one side surely repeats itself more than the other, by that log ratio."""
        low, high = self.style.repetition.bounds(alpha / 2)
        return low > least or high < -least

    def looks_cooler(self, alpha: float) -> bool:
        """Whether the suspect varies less, or is nearer the official replies than they are."""
        if extra := self.content.extra_variation:
            return extra.bounds(alpha)[1] < 0
        return self._estimate(None, self.content.distance, 0).bounds(alpha)[1] < 0

    def least(self, alpha: float, limits: Limits) -> float:
        """The true distance is below this with chance `alpha`.

        A suspect that is nearer than the official side's own samples may just be sampled cooler,
        which moves its style too. So that sign of content is not added to style.
        """
        style, content = self.style.distance, self.content.distance
        ways = (
            self._estimate(style, content, limits.tolerance),
            self._estimate(style, 0 * content, limits.tolerance),
            self._estimate(None, -content, limits.tolerance),
        )
        return max(way.bounds(alpha / len(ways))[0] for way in ways)

    def most(self, alpha: float, limits: Limits) -> float:
        """The true distance is above this with chance `alpha`, whatever went unmeasured."""
        style, content = self.style.distance, self.content
        ways = (content.distance + content.unmeasured, content.unmeasured - content.distance)
        return max(self._estimate(style, way, limits.margin).bounds(alpha)[1] for way in ways)

    def _estimate(self, style: np.ndarray | None, content: np.ndarray, tested: float) -> Estimate:
        """Its error is no less than a true distance of `tested`, half of it style, would bring."""
        count = self.questions
        total, noise = (content, 0.0) if style is None else (style + content, self.style.noise)
        of_pairs = 2 * noise**2 / (count * (count - 1))
        of_questions = 4 * _NOISE_ALONG_STYLE * tested / 2 * noise / count
        expected = of_pairs + of_questions + jackknife_error(content) ** 2
        observed = jackknife_error(total) ** 2 - of_pairs  # which the jackknife counts twice
        variance = max(expected, observed, (_UNSEEN / count) ** 2)
        return Estimate(float(total[0]), math.sqrt(variance), count)
