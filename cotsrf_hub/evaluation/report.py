"""What an evaluation found."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..terminal import printable
from .cases import LABELS
from .planning import Budget, Settings
from .plot import save_plot
from .rates import FalseMatches, Rates, TrialResult, false_matches_of, rates_of

_HEADER = (
    *("Replies", "Label", "Pairs", "Trials"),
    *("match", "no_match", "inconclusive", "As same", "Queries"),
)


@dataclass(frozen=True)
class FailedCase:
    """A case that could not be enrolled."""

    case: int  # its place in cases.json, from 1
    source: str
    reason: str


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The answer of `evaluate`. Print it for a table."""

    suite: str  # its folder's name
    settings: Settings
    trials: tuple[TrialResult, ...]
    not_enrolled: tuple[FailedCase, ...]  # their trials count as inconclusive

    @property
    def rates(self) -> tuple[Rates, ...]:
        """One for each budget and label."""
        groups = (self._of(budget, label) for budget in self.settings.budgets for label in LABELS)
        return tuple(rates_of(trials) for trials in groups if trials)

    @property
    def false_matches(self) -> tuple[FalseMatches, ...]:
        """One for each budget, if any unrelated suspect was tested."""
        found = (false_matches_of(self._of(b, "unrelated")) for b in self.settings.budgets)
        return tuple(filter(None, found))

    def save_plot(self, path: str | os.PathLike[str]) -> Path:
        """Draw the scores by label. The suffix of `path` chooses the format: .png, .svg or .pdf."""
        return save_plot(self.trials, self._heading(), path)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain JSON values. A score of NaN becomes None."""
        content = asdict(self) | {
            "rates": [asdict(rates) for rates in self.rates],
            "false_matches": [asdict(found) for found in self.false_matches],
        }
        return json.loads(json.dumps(content), parse_constant=lambda _: None)

    def __str__(self) -> str:
        rows = [_HEADER, *map(_row, self.rates)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligns = [str.ljust] * 2 + [str.rjust] * (len(_HEADER) - 2)
        lines = [self._heading(), ""]
        lines += [
            "  ".join(align(c, width) for align, c, width in zip(aligns, row, widths, strict=True))
            for row in rows
        ]
        if notes := self._notes():
            lines += ["", *notes]
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        return f"<Evaluation of {self.suite!r}: {len(self.trials)} trials>"

    def _of(self, budget: Budget, label: str) -> list[TrialResult]:
        return [trial for trial in self.trials if (trial.budget, trial.label) == (budget, label)]

    def _heading(self) -> str:
        settings, cases = self.settings, len({trial.case for trial in self.trials})
        parts = [
            "compare" if settings.compare else "verify",
            f"{cases} case{'s' * (cases != 1)}",
            settings.method and f"method {settings.method}",
            settings.benign and f"at most {settings.benign} benign",
            settings.disguise and f"disguise {settings.disguise}",
            f"seed {settings.seed}",
        ]
        return printable(f"{self.suite}: {', '.join(str(part) for part in parts if part)}")

    def _notes(self) -> list[str]:
        notes = []
        for found in self.false_matches:
            budget = "Live" if found.budget == "live" else f"From {found.budget} replies"
            notes.append(
                f"{budget}, {len(found.pairs)} of {found.rate.count} unrelated pairs match in most "
                f"of their trials (95% interval {found.rate.low:.1%} to {found.rate.high:.1%})."
            )
            notes += [
                f"  {pair.suspect} matches {pair.source} in {pair.matches} of {pair.trials}"
                for pair in found.pairs
            ]
        if unanswered := sum(trial.unanswered for trial in self.trials):
            notes.append(f"Live queries with no recorded reply, so an empty one: {unanswered}.")
        return notes + [
            f"Case {failed.case} ({failed.source}) was not enrolled, so its trials count as "
            f"inconclusive: {failed.reason}"
            for failed in self.not_enrolled
        ]


def _row(rates: Rates) -> tuple[str, ...]:
    shares = (rates.match, rates.no_match, rates.inconclusive, rates.same)
    return (
        *map(str, (rates.budget, rates.label, rates.pairs, rates.trials)),
        *map(_percent, shares),
        "-" if rates.queries is None else f"{rates.queries:.1f}",
    )


def _percent(share: float) -> str:
    """Rounding must not turn a rare error into none."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
