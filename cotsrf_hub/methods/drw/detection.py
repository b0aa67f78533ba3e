"""From a suspect's replies to a finding. Only the last step consults the key."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...records import Reply
from ...verdict import Finding
from ..keyed import Key
from ..keyed.sinusoid import FEWEST_ANCHORS, find_sinusoid
from .answers import Scores, scores_by_anchor
from .probes import marked_anchors
from .settings import Settings


class Reading(NamedTuple):
    anchor: str
    source: float  # the unmarked source's probability of the marked class
    scores: Scores  # the suspect's, under its own names


def detect(
    key: Key, settings: Settings, probes: Sequence[Reply], replies: Sequence[Reply], alpha: float
) -> Finding:
    readings, unusable = _read(probes, replies, settings)
    if not any(reading.scores for reading in readings):
        kind = "token" if settings.tags_tokens else "sequence"
        return Finding(
            reason=f"No reply gives a {kind} classifier's labels or probabilities for a probe.",
            unusable=unusable,
        )
    anchors = [reading.anchor for reading in readings]
    source = np.array([reading.source for reading in readings])
    label, agreeing = _counterpart(readings)
    shares = np.array([_share(label, reading.scores, settings.classes) for reading in readings])
    labels_only = bool(np.isin(shares, (0, 1)).all())
    read_from = "labels" if labels_only else "probabilities"

    usual = Counter(shares.tolist()).most_common(1)[0][0]
    varying = {anchor for anchor, share in zip(anchors, shares, strict=True) if share != usual}
    shortfall = None
    if 2 * agreeing < len(readings):
        shortfall = "No label of the suspect's stands for the marked class on most probes."
    elif len(varying) < FEWEST_ANCHORS <= len(set(anchors)):
        shortfall = f"The suspect's {read_from} vary too seldom to rule the mark out."
    return find_sinusoid(
        key,
        anchors,
        shares if labels_only else _without_noise(shares, source, settings.strength),
        alpha,
        coverage=settings.coverage,
        level=2 * float(source.mean()) - 1,
        read_from=read_from,
        shortfall=shortfall,
        unusable=unusable,
    )


def _read(
    probes: Sequence[Reply], replies: Sequence[Reply], settings: Settings
) -> tuple[list[Reading], dict[str, int]]:
    by_prompt = {probe.prompt: probe for probe in probes}
    readings, unusable = [], Counter[str]()
    for reply in replies:
        if reply.prompt not in by_prompt:
            unusable["not to a probe of the marked class"] += 1
        elif (answers := scores_by_anchor(reply, settings)) is None:
            unusable["without labels or probabilities"] += 1
        else:
            marked = marked_anchors(by_prompt[reply.prompt], settings)
            readings += [Reading(word.anchor, p, answers[word]) for word, p in marked.items()]
    return readings, dict(unusable)


def _counterpart(readings: Sequence[Reading]) -> tuple[str, int]:
    """The suspect's name for the marked class, and its votes. Every probe is of that class.

    Names are not compared: one model's LABEL_1 may be another's LABEL_0.
    """
    votes = Counter(max(scores, key=scores.__getitem__) for _, _, scores in readings if scores)
    return min(votes.items(), key=lambda vote: (-vote[1], vote[0]))


def _share(label: str, scores: Scores, classes: int) -> float:
    """A server may list only its likeliest labels. The others then split what is left."""
    if label in scores or not scores:
        return scores.get(label, 0.0)
    return max(1 - sum(scores.values()), 0) / max(classes - len(scores), 1)


def _without_noise(shares: np.ndarray, source: np.ndarray, strength: float) -> np.ndarray:
    """Takes out what the source's own doubt explains, and caps what the mark cannot have done."""
    kept = 1 / (1 + 2 * strength)  # of the source's probability; the rest is the wave's
    doubt = source - source.mean()
    slope = np.clip(doubt @ shares / max(doubt @ doubt, 1e-12), 0, kept)
    residuals = shares - slope * doubt
    return np.clip(residuals - np.median(residuals), kept - 1, 1 - kept)
