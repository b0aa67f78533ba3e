"""From distances to a finding. A match needs the vote and the rank together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...records import Reply
from ...verdict import Finding, Outcome
from ..keyed.conclusion import score_of
from .casebook import FEWEST_TESTS, Casebook, Profile
from .metrics import CKA, NEURON_WISE, OUTSIDE, distances
from .profiles import read_profile

ALPHA = 0.05  # a rank cannot go lower with nineteen references
OUTSIDE_MARGIN, INSIDE_MARGIN = 0.9, 0.6  # the paper's
_EVEN_HANDED = ("JSD", "LOD", "LAD", CKA)  # the others ask about the source's own quirks
# Of what lies above chance. Seeds are chosen to suit the source, so even its equals miss many.
_LEAST_SEEDS_RIGHT = 0.25


@dataclass(frozen=True)
class Standing:
    """Where one model stands among the references."""

    distances: dict[str, float]  # from the source, for the metrics that apply
    thresholds: dict[str, float]
    reordered: bool  # the source's representation, in other neurons
    rivals: int  # references as near to the source as it is, or else as near to it as the source is

    @property
    def votes(self) -> list[str]:
        return [name for name, value in self.distances.items() if value < self.thresholds[name]]

    @property
    def voted_copy(self) -> bool:
        """Ability or weakness can sway one of the other metrics, but not single neurons."""
        if {*self.votes}.isdisjoint(NEURON_WISE):
            return len(self.votes) == len(self.distances) > 1
        return 2 * len(self.votes) > len(self.distances)


def standing_of(matrices: dict[str, np.ndarray], suspect: int) -> Standing | None:
    """Model 0 is the source, and all others but `suspect` are references. None if none applies."""
    others = [n for n in range(1, len(matrices[CKA])) if n != suspect]
    matrices = {
        name: matrix
        for name, matrix in matrices.items()
        if not np.isnan(matrix[0, suspect]) and not np.isnan(matrix[0, others]).all()
    }
    if not matrices:
        return None
    thresholds = {
        name: (OUTSIDE_MARGIN if name in OUTSIDE else INSIDE_MARGIN) * np.nanmin(m[0, others])
        for name, m in matrices.items()
    }
    near = {name for name, matrix in matrices.items() if matrix[0, suspect] < thresholds[name]}
    reordered = CKA in near and "LOD" in matrices and near.isdisjoint(NEURON_WISE)
    voters = [name for name in matrices if not (reordered and name in NEURON_WISE)]
    from_source = [matrix[0, [suspect, *others]] for matrix in matrices.values()]
    from_suspect = [
        m[suspect, [0, *others]] for name, m in matrices.items() if name in _EVEN_HANDED
    ]
    return Standing(
        {name: float(matrices[name][0, suspect]) for name in voters},
        {name: float(thresholds[name]) for name in voters},
        reordered,
        max(_as_near_as_the_first(from_source), _as_near_as_the_first(from_suspect)),
    )


def _as_near_as_the_first(rows: Sequence[np.ndarray]) -> int:
    """Each row is one metric, and counts in units of its mean. No model is treated specially."""
    relative = np.ma.masked_invalid([row / max(np.nanmean(row), 1e-12) for row in rows])
    overall = relative.mean(0).filled(0)  # a tie, or a model not measured, counts against the owner
    return int((overall[1:] <= overall[0] + 1e-9).sum())


def peers_of(casebook: Casebook, build: dict[str, str]) -> int:
    """How many references can stand for an innocent suspect of this build.

    They are able, and share with the source all that the suspect does, or may do if it is unseen.
    """
    source, labels = casebook.source, casebook.suite.labels
    shared = {
        (trait, value) for trait, value in source.build.items() if build.get(trait, value) == value
    }
    chance = 1 / len(labels) if labels else 0
    least = chance + _LEAST_SEEDS_RIGHT * (1 - chance)
    seeds = np.array(source.answers)[::2]
    return sum(
        shared <= {*reference.build.items()}
        and bool((np.array(reference.answers)[::2] == seeds).mean() >= least)
        for reference in casebook.references
    )


def references_needed(alpha: float) -> int:
    return math.ceil(1 / alpha) - 1


def judge(casebook: Casebook, replies: Sequence[Reply], alpha: float) -> Finding:
    suspect, taken, unusable = read_profile(casebook.suite, replies)
    if len(taken) < FEWEST_TESTS:
        reason = f"Only {len(taken)} tests have both their replies, and {FEWEST_TESTS} are needed."
        return Finding(reason=reason, unusable=unusable)
    profiles = [casebook.source, *casebook.references, suspect]
    if not (standing := standing_of(distances(profiles, taken), len(profiles) - 1)):
        reason = "No metric is available: most replies hold no answer, or the answers never vary."
        return Finding(reason=reason, unusable=unusable, hopeless=True)

    peers, count = peers_of(casebook, suspect.build), len(casebook.references)
    p_value = min(1.0, (1 + standing.rivals) / (1 + peers))
    outcome = Outcome.INCONCLUSIVE
    if standing.voted_copy and p_value <= alpha:
        outcome, lead = Outcome.MATCH, "The vote and the rank both call the suspect a copy."
    elif standing.voted_copy and not standing.rivals:
        lead = (
            "The vote calls the suspect a copy, but too few references vouch for that: a match at "
            f"alpha {alpha:.2g} needs {references_needed(alpha)} that are able and share the "
            f"source's architecture and tokenizer wherever the suspect may, and there are {peers}."
        )
    elif standing.voted_copy:
        lead = "The vote calls the suspect a copy, but the rank does not."
    elif standing.votes and not standing.rivals:
        lead = "The suspect is nearer than every reference, but the vote does not call it a copy."
    elif any(reply.temperature for reply in replies):
        lead = "The replies were sampled, which can hide a copy: ask at temperature 0."
    else:
        outcome, lead = Outcome.NO_MATCH, "No sign of copying was found."
    votes = f" ({', '.join(standing.votes)})" if standing.votes else ""
    reason = (
        f"{lead} {len(standing.votes)} of {len(standing.distances)} metrics vote copy{votes}, and "
        f"the suspect ranks {1 + standing.rivals} of {1 + count} (p = {p_value:.2g})."
    )
    return Finding(
        outcome=outcome,
        reason=reason + _unavailable(standing, suspect),
        p_value=p_value,
        score=score_of(p_value),
        threshold=score_of(alpha),
        statistics=_statistics(standing),
        unusable=unusable,
        hopeless=outcome == Outcome.INCONCLUSIVE and len(taken) == len(casebook.suite.cases),
    )


def _statistics(standing: Standing) -> dict[str, float]:
    parts = {"votes": float(len(standing.votes)), "voters": float(len(standing.distances))}
    for name, distance in standing.distances.items():
        parts |= {name: distance, f"{name} threshold": standing.thresholds[name]}
    return parts


def _unavailable(standing: Standing, suspect: Profile) -> str:
    causes = dict.fromkeys(OUTSIDE, "the suspect's answers cannot be compared with the source's")
    causes |= dict.fromkeys((*NEURON_WISE, CKA), "the neurons could not be read")
    if not suspect.build:
        causes |= dict.fromkeys((*NEURON_WISE, CKA), "they need the suspect's weights")
    elif standing.reordered:
        causes |= dict.fromkeys(NEURON_WISE, "the suspect's neurons are not in the source's order")
    elif CKA in standing.distances:
        who = "the suspect lacks" if suspect.neurons is None else "the references lack"
        causes |= dict.fromkeys(NEURON_WISE, f"{who} the source's width")
    missing: dict[str, list[str]] = {}
    for name, cause in causes.items():
        if name not in standing.distances:
            missing.setdefault(cause, []).append(name)
    return "".join(f" Unavailable, as {why}: {', '.join(names)}." for why, names in missing.items())
