"""Where things lie in the plot of scores. Places are percentages, so that it fits any width."""

from dataclasses import dataclass
from typing import Self

from ..hub.plots import thinned, ticks
from ..verdict import Verdict

_LARGEST = 1e100  # beyond this, and for NaN, there is no place on an axis


@dataclass(frozen=True)
class Chart:
    low: float
    high: float
    rows: list[tuple[str, str, list[float]]]  # a role, a model's name and its held-out scores
    left_out: int  # benign models, all further from the source than those shown

    @classmethod
    def of(cls, verdict: Verdict, most_benign: int | None) -> Self | None:
        """None if nothing was scored. With `most_benign` None, the suspect stands alone."""
        if not _placeable([verdict.score]):
            return None
        rows, benign = [], []
        if (calibration := verdict.calibration) and most_benign is not None:
            models = [("source", verdict.source.name, calibration.source_scores)]
            models += [("benign", *model) for model in calibration.benign_scores.items()]
            rows = [(role, name, thinned(_placeable(scores))) for role, name, scores in models]
            benign = sorted((row for row in rows[1:] if row[2]), key=lambda row: -row[2][-1])
            rows = [row for row in rows[:1] if row[2]] + benign[:most_benign]
        marks = [verdict.score, *verdict.shown_lines, *(verdict.interval or ())]
        values = [*_placeable(marks), *(score for *_, scores in rows for score in scores)]
        margin = 0.15 * (max(values) - min(values)) or abs(values[0]) / 2 or 0.5
        return cls(min(values) - margin, max(values) + margin, rows, len(benign[most_benign:]))

    def x(self, score: float) -> float:
        return round(min(max(100 * (score - self.low) / (self.high - self.low), 0), 100), 2)

    @property
    def ticks(self) -> list[float]:
        return [tick for tick in ticks(self.low, self.high) if 3 < self.x(tick) < 97]


def _placeable(scores: list[float | None] | tuple[float, ...]) -> tuple[float, ...]:
    return tuple(score for score in scores if score is not None and abs(score) < _LARGEST)
