"""What a stress test found."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..fingerprint import Fingerprint, StressResult
from ..records import ModelFacts
from ..terminal import printable
from ..verdict import Outcome, Verdict
from .attacks import CONTROL
from .plot import save_plot

_LONGEST_LABEL = 28


@dataclass(frozen=True, repr=False)
class StressReport:
    """The answer of `stress_test`. Print it for a table. Each dict's keys are attacks' names."""

    fingerprint: Fingerprint
    model: ModelFacts  # that was attacked
    verdicts: dict[str, Verdict]  # the control first, as "none"
    skipped: dict[str, str]  # with the reason
    details: dict[str, str]  # such as a fine-tune's steps and loss

    @property
    def results(self) -> tuple[StressResult, ...]:
        return tuple(
            StressResult(
                name,
                str(v.outcome),
                None if math.isnan(v.score) else v.score,
                v.queries,
                v.relation,
            )
            for name, v in self.verdicts.items()
        )

    def attach(self) -> Fingerprint:
        """The fingerprint with these results in place of any earlier ones, to save or push."""
        if self.verdicts[CONTROL].outcome == Outcome.NO_MATCH:
            raise InputError(
                f"Even unattacked, {self.model.name} does not match the fingerprint, so these "
                "results say nothing of what it survives, and are not stored."
            )
        manifest = replace(self.fingerprint.manifest, stress=self.results)
        return replace(self.fingerprint, manifest=manifest, repo_id=None, revision=None)

    def save_plot(self, file: str | os.PathLike[str]) -> Path:
        """Draw the scores. The suffix chooses the format: .png, .svg or .pdf."""
        rows = [(_label(name), verdict) for name, verdict in self.verdicts.items()]
        return save_plot(rows, self._heading(), file)

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.fingerprint.manifest.source.name,
            "model": self.model.name,
            "results": [
                {"attack": name, "detail": self.details.get(name), **verdict.to_dict()}
                for name, verdict in self.verdicts.items()
            ],
            "skipped": self.skipped,
        }

    def __str__(self) -> str:
        rows = [("Attack", "Outcome", "Relation", "Score", "Interval", "Queries", "")]
        for name, verdict in self.verdicts.items():
            scored = not math.isnan(verdict.score)
            score = f"{verdict.score:.2f}" if scored else "-"
            interval = "{:.2f} to {:.2f}".format(*verdict.interval) if verdict.interval else "-"
            note = "; ".join(
                filter(None, [self.details.get(name), "" if scored else verdict.reason])
            )
            found = verdict.outcome, verdict.relation or "-"
            rows.append((_label(name), *found, score, interval, str(verdict.queries), note))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [self._heading(), ""]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines += ["", self._summary()]
        lines += [f"Skipped {_label(name)}: {why}." for name, why in self.skipped.items()]
        lines += ["", "Strength of the evidence:", *self._grouped("strength")]
        lines += ["", "Advice, had these been suspects:", *self._grouped("advice")]
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        return f"<StressReport: {self._summary()}>"

    def _grouped(self, field: str) -> list[str]:
        """Each sentence once, after the attacks whose verdicts have it."""
        attacks: dict[str, list[str]] = {}
        for name, verdict in self.verdicts.items():
            attacks.setdefault(getattr(verdict, field), []).append(_label(name))
        return [f"  {', '.join(names)}: {text}" for text, names in attacks.items()]

    def _heading(self) -> str:
        source = self.fingerprint.manifest.source.name
        whose = "its fingerprint" if source == self.model.name else f"the fingerprint of {source}"
        return printable(f"Copies of {self.model.name} against {whose}")

    def _summary(self) -> str:
        control, *attacked = (verdict.outcome for verdict in self.verdicts.values())
        counts = ", ".join(f"{attacked.count(outcome)} {outcome}" for outcome in Outcome)
        warning = " Even unattacked, the model was not recognised." * (control != Outcome.MATCH)
        return f"Attacked copies: {counts}.{warning}"


def _label(name: str) -> str:
    return printable(name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…")
