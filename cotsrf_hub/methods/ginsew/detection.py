"""From a suspect's text, or from what was read off its weights, to a finding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...records import Reply
from ...text.screening import TOO_SHORT, screen
from ...verdict import Finding, Outcome
from ..keyed import measured
from ..keyed.conclusion import HINT
from ..keyed.sinusoid import find_sinusoid
from .scheme import Scheme

LEAN = "lean"
_FEWEST_TOKENS = 4000  # of text in all, to rule the mark out
_MARKED_PROMPTS = (
    "The prompts themselves carry the mark, so a model that only echoes them would too. Ask ones "
    "that quote no marked reply."
)


class _Reading(NamedTuple):
    source: str
    anchors: list[str]
    leans: list[float]  # to the first half of the vocabulary
    unusable: dict[str, int]
    shortfall: str | None = None


def find_mark(scheme: Scheme, replies: Sequence[Reply], alpha: float) -> Finding:
    anchors = {reply.prompt: word for reply in replies if (word := scheme.anchor(reply.prompt))}
    anchored = [reply for reply in replies if reply.prompt in anchors]
    reading = _from_measurements(anchored, anchors)
    if 2 * len(reading.leans) <= len(anchored):
        reading = _from_text(scheme, anchored, anchors)
    unusable = reading.unusable | {"to a prompt with no anchor": len(replies) - len(anchored)}
    unusable = {cause: count for cause, count in unusable.items() if count}
    if not reading.leans:
        return Finding(reason="No reply could be read for the mark.", unusable=unusable)
    quoted = _prompts_leanings(scheme, anchors, reading.anchors)
    find = partial(find_sinusoid, scheme.key, reading.anchors, read_from=reading.source)
    own = _without_echo(np.array(reading.leans), quoted)
    finding = find(own, alpha, shortfall=reading.shortfall, unusable=unusable)
    # This reads the key, but it only ever takes a match away.
    if finding.outcome == Outcome.MATCH and find(quoted, HINT).outcome == Outcome.MATCH:
        return replace(finding, outcome=Outcome.INCONCLUSIVE, reason=_MARKED_PROMPTS)
    return finding


def _prompts_leanings(scheme: Scheme, anchors: dict[str, str], wanted: list[str]) -> np.ndarray:
    """By anchor: the surplus of tokens of the first half in a prompt, on average."""
    surpluses = defaultdict(list)
    for prompt, anchor in anchors.items():
        surpluses[anchor].append(scheme.halves[scheme.encode(prompt)].sum())
    return np.array([np.mean(surpluses[anchor]) for anchor in wanted])


def _without_echo(leans: np.ndarray, quoted: np.ndarray) -> np.ndarray:
    """Any model leans as its prompt does, and a prompt from a log may quote a marked reply."""
    centred = quoted - quoted.mean()
    slope = centred @ (leans - leans[0]) / max(centred @ centred, 1e-12)
    return leans - max(slope, 0) * centred


def _from_measurements(replies: Sequence[Reply], anchors: dict[str, str]) -> _Reading:
    words, leans = [], []
    for reply in replies:
        lean = (measured(reply) or {}).get(LEAN)
        if isinstance(lean, float) and abs(lean) <= 1:
            words.append(anchors[reply.prompt])
            leans.append(lean)
    unusable = {"not a reading of probabilities": len(replies) - len(leans)}
    return _Reading("probabilities", words, leans, unusable)


def _from_text(scheme: Scheme, replies: Sequence[Reply], anchors: dict[str, str]) -> _Reading:
    texts = [reply for reply in replies if measured(reply) is None]
    screened = screen(texts)
    unusable = {"too short" if c == TOO_SHORT else c: n for c, n in screened.unusable.items()}
    unusable["not text"] = len(replies) - len(texts)
    written: defaultdict[str, list[int]] = defaultdict(list)
    for reply in screened.usable:
        if tokens := scheme.encode(reply.text):
            written[anchors[reply.prompt]] += tokens
    total, shortfall = sum(map(len, written.values())), screened.shortfall
    if not shortfall and total < _FEWEST_TOKENS:
        shortfall = f"Ruling the mark out takes {_FEWEST_TOKENS:,} tokens, and there are {total:,}."
    shares = [float(np.mean(scheme.halves[tokens] > 0)) for tokens in written.values()]
    return _Reading("tokens", list(written), shares, unusable, shortfall)
