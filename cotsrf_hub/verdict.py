"""What a test concludes, and everything needed to read that conclusion."""

from __future__ import annotations

import json
import math
import os
import textwrap
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from .fingerprint import Calibration
from .records import ModelFacts, Reply
from .terminal import printable

if TYPE_CHECKING:
    from .weights import WeightsFinding


class Outcome(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    INCONCLUSIVE = "inconclusive"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, kw_only=True)
class Curve:
    """Values at even steps from `start` to `stop`, for a report to plot."""

    title: str
    x_label: str
    y_label: str
    start: float
    stop: float
    values: tuple[float, ...]
    expected_at: float  # where a copy's curve peaks


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What a method makes of some replies."""

    outcome: Outcome = Outcome.INCONCLUSIVE
    relation: Literal["same", "related"] | None = None
    reason: str
    strength: str = ""  # one plain sentence on how strong the evidence is
    advice: str = ""  # what to do next
    score: float = math.nan  # higher is more like the source; NaN if nothing could be scored
    interval: tuple[float, float] | None = None  # what sampling noise leaves open
    threshold: float | None = None  # a match needs the whole interval above this
    no_match_below: float | None = None  # and no match needs it below this
    p_value: float | None = None  # of a method with a secret key, whose score is -log10 of it
    curves: tuple[Curve, ...] = ()
    statistics: dict[str, float] = field(default_factory=dict)
    unusable: dict[str, int] = field(default_factory=dict)  # replies, by cause
    hopeless: bool = False  # inconclusive, and more queries would not help

    @property
    def settled(self) -> bool:
        return self.hopeless or self.outcome != Outcome.INCONCLUSIVE


@dataclass(frozen=True, kw_only=True, repr=False)
class Verdict(Finding):
    """The answer of `verify` or `compare`. Print it for an explanation."""

    question: str  # which question this answers
    method: str
    source: ModelFacts
    suspect: ModelFacts
    queries: int  # spent, or supplied as a recording
    alpha: float  # bounds the chance that sampling noise alone gives a match, or a no_match
    looks: int  # how many times the evidence could have been weighed; they share alpha
    premise: str = ""  # what else must be true of an innocent model for alpha to hold
    fingerprint: str | None = None  # its Hub repo, if it came from one
    revision: str | None = None
    fingerprint_hash: str | None = None  # the same for the owner's folder and the Hub's copy
    keyed: bool = False  # tested with a secret key
    used_reserve: bool = False  # the owner's copy scored, with its reserve as further references
    questions: dict[str, int] = field(default_factory=dict)  # how many: reserve, public, fresh
    calibration: Calibration | None = None
    weights: WeightsFinding | None = None  # the second witness, given `source_model`
    caveats: tuple[str, ...] = ()  # what this outcome cannot rule out
    notes: tuple[str, ...] = ()
    replies: tuple[Reply, ...] = ()
    source_replies: tuple[Reply, ...] = ()  # to the same prompts, where there are any
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    reproduced: bool | None = None  # from `rescore`: whether this is the result that was recorded

    def save_report(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write one self-contained HTML file, and the evidence as JSON beside it.

        An earlier report is replaced. Any other file is replaced only with `overwrite`.
        """
        from .report.saving import save_report

        return save_report(self, path, overwrite)

    def save_evidence(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the JSON file from which `rescore` redoes this verdict."""
        from .report.saving import save_evidence

        return save_evidence(self, path, overwrite)

    def replies_html(self, limit: int | None = 5) -> str:
        """Both sides' replies to the first `limit` prompts, marked, to put in any page."""
        from .report.rendering import replies_html

        return replies_html(self, limit)

    def _repr_html_(self) -> str:
        from .report.rendering import summary_html

        return summary_html(self)

    def to_dict(self) -> dict[str, Any]:
        """Everything but replies and curves, as plain JSON values. A score of NaN becomes None."""
        summary = asdict(replace(self, replies=(), source_replies=()))
        del summary["replies"], summary["source_replies"], summary["curves"]
        return json.loads(json.dumps(summary), parse_constant=lambda _: None)

    def details(self) -> list[tuple[str, str]]:
        """Labelled lines that explain the outcome, for any kind of display."""
        rates = self.calibration.error_rates if self.calibration else ()
        revision = self.revision and f"{self.fingerprint or 'local'}, revision {self.revision}"
        carried = " (As recorded, not redone.)" * (self.reproduced is not None)
        weights = self.weights and f"{self.weights.outcome}: {self.weights.reason}{carried}"
        lines = [
            ("Question", self.question),
            ("Source", self.source.name),
            ("Suspect", self.suspect.name),
            ("Score", self._score_line()),
            ("Parts", ", ".join(f"{name} {value:.3g}" for name, value in self.statistics.items())),
            ("Queries", self._queries_line()),
            ("Unusable", "; ".join(f"{count} {why}" for why, count in self.unusable.items())),
            ("Weights", weights),
            *(("Measured", str(rate)) for rate in rates),
            ("Fingerprint", revision),
            *(("Caution", caveat) for caveat in self.caveats),
            *(("Note", note) for note in self.notes),
        ]
        return [(label, text) for label, text in lines if text]

    def __str__(self) -> str:
        lines = [f"{self.outcome.replace('_', ' ').upper()}: {printable(self.reason)}"]
        for label, text in self.details():
            lines += textwrap.wrap(
                printable(text), 100, initial_indent=f"  {label:<12} ", subsequent_indent=" " * 15
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Verdict {self.outcome}: score {self.score:.2f}, {self.queries} queries>"

    def _score_line(self) -> str:
        line = "none" if math.isnan(self.score) else f"{self.score:.2f}"
        if self.p_value is not None:
            line += f" (-log10 of p = {self.p_value:.2g})"
        if self.interval:
            line += f" ({self.interval[0]:.2f} to {self.interval[1]:.2f} at alpha {self.alpha:g})"
        if self.threshold is not None:
            line += f"; match above the threshold {self.threshold:.2f}"
        if self.no_match_below is not None:
            line += f", no match below {self.no_match_below:.2f}"
        return line

    def _queries_line(self) -> str:
        supplied = ", supplied by the user as a recording" * (self.suspect.kind == "recorded")
        kinds = ", ".join(f"{count} {kind}" for kind, count in self.questions.items())
        return f"{self.queries}{supplied}" + (f" (questions: {kinds})" if kinds else "")


def decide(interval: tuple[float, float], match_above: float, no_match_below: float) -> Outcome:
    low, high = interval
    if low > match_above:
        return Outcome.MATCH
    return Outcome.NO_MATCH if high < no_match_below else Outcome.INCONCLUSIVE
