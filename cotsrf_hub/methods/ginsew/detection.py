"""From a suspect's text, or from what was read off its weights, to a finding."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...records import Reply
from ...screening import TOO_SHORT, screen
from ...verdict import Finding
from ..keyed import measured
from ..keyed.sinusoid import find_sinusoid
from .leaning import leanings
from .scheme import Scheme

LEAN = "lean"
_FEWEST_TOKENS = 4000  # of text in all, to rule the mark out


class _Reading(NamedTuple):
    anchors: list[str]
    leans: list[float]
    unusable: dict[str, int]
    shortfall: str | None = None


def find_mark(scheme: Scheme, replies: Sequence[Reply], alpha: float) -> Finding:
    anchors = {reply.prompt: word for reply in replies if (word := scheme.anchor(reply.prompt))}
    anchored = [reply for reply in replies if reply.prompt in anchors]
    measurements = _from_measurements(anchored, anchors)
    reading = measurements if measurements.leans else _from_text(scheme, anchored, anchors)
    unusable = reading.unusable | {"to a prompt with no anchor": len(replies) - len(anchored)}
    unusable = {cause: count for cause, count in unusable.items() if count}
    if not reading.leans:
        return Finding(reason="No reply could be read for the mark.", unusable=unusable)
    return find_sinusoid(
        scheme.key,
        reading.anchors,
        reading.leans,
        alpha,
        read_from="probabilities" if measurements.leans else "tokens",
        shortfall=reading.shortfall,
        unusable=unusable,
    )


def _from_measurements(replies: Sequence[Reply], anchors: dict[str, str]) -> _Reading:
    words, leans = [], []
    for reply in replies:
        lean = (measured(reply) or {}).get(LEAN)
        if isinstance(lean, float) and abs(lean) <= 2:
            words.append(anchors[reply.prompt])
            leans.append(lean)
    return _Reading(words, leans, {"not a reading of probabilities": len(replies) - len(leans)})


def _from_text(scheme: Scheme, replies: Sequence[Reply], anchors: dict[str, str]) -> _Reading:
    texts = [reply for reply in replies if measured(reply) is None]
    screened = screen(texts)
    unusable = {"too short" if c == TOO_SHORT else c: n for c, n in screened.unusable.items()}
    unusable["a corrupt reading of probabilities"] = len(replies) - len(texts)
    counts: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for reply in screened.usable:
        counts[anchors[reply.prompt]].update(scheme.encode(reply.text))
    usage = {word: table for word, table in counts.items() if table}
    total, shortfall = sum(table.total() for table in usage.values()), screened.shortfall
    if not shortfall and total < _FEWEST_TOKENS:
        shortfall = f"Ruling the mark out takes {_FEWEST_TOKENS:,} tokens, and there are {total:,}."
    leans = leanings(list(usage.values()), scheme.halves).tolist() if usage else []
    return _Reading(list(usage), leans, unusable, shortfall)
