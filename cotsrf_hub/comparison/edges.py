"""Greetings and footers that vary, and so are on too few replies to be found as boilerplate.

Such wording opens or ends replies to several questions, and is either long or on one side only.
A model's own stock opening goes too if the other side lacks it: a relay could have added it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..text.passages import Passages
from ..text.tokens import NUMBER

_LONGEST_STOCK_PHRASE = 30  # in tokens; longer wording that recurs is not the model's
_SAME_START = 3  # tokens in which two openings must agree

_Text = tuple[int, ...]


def without_edges(passages: Passages, is_suspect: np.ndarray) -> Passages:
    """Less those openings and endings."""
    tokens = passages.tokens
    _, which, counts = np.unique(tokens.form, return_inverse=True, return_counts=True)
    forms = np.where(counts[which] > 1, tokens.form, NUMBER).tolist()  # a request id is seen once
    ends = tokens.counts.cumsum()
    starts = ends - tokens.counts
    texts = [tuple(forms[start:end]) for start, end in zip(starts, ends, strict=True)]
    question = passages.question.tolist()
    opening = _added_openings(texts, question, is_suspect)
    ending = _added_openings([text[::-1] for text in texts], question, is_suspect)
    place = np.arange(len(forms))
    kept = (place >= (starts + opening)[tokens.row]) & (place < (ends - ending)[tokens.row])
    return replace(passages, tokens=tokens[kept])


def _added_openings(
    texts: Sequence[_Text], question: list[int], is_suspect: np.ndarray
) -> np.ndarray:
    """The length of each text's recurring opening, up to where it opens as the other side does."""
    sides = np.flatnonzero(~is_suspect).tolist(), np.flatnonzero(is_suspect).tolist()
    recurring = [_recurring(texts, question, rows) for rows in sides]
    longest = max((length for lengths in recurring for length in lengths.values()), default=0)
    sizes = range(1, min(longest, _LONGEST_STOCK_PHRASE) + 1)
    cuts = [0] * len(texts)
    starts: tuple[Counter[_Text], Counter[_Text]] = Counter(), Counter()
    # The first pass shows how a side opens behind its greetings, which the other side may keep.
    for is_first in (True, False):
        for rows, known in zip(sides, starts, strict=True):
            own = (texts[row][cuts[row] :] for row in rows if is_first or cuts[row])
            known.update(text[:size] for text in own for size in sizes if size <= len(text))
        for lengths, known in zip(recurring, reversed(starts), strict=True):
            for row, length in lengths.items():
                cuts[row] = _own_start(texts[row][:length], known)
    return np.array(cuts)


def _own_start(opening: _Text, known: Counter[_Text]) -> int:
    """Where a recurring opening starts to be the model's."""
    length = len(opening)
    if length <= _LONGEST_STOCK_PHRASE and opening[:_SAME_START] in known:
        return 0
    places = range(max(length - _LONGEST_STOCK_PHRASE, 0), length)
    found = [place for place in places if opening[place:] in known]
    if not found:
        return length
    # One odd reply may open with a greeting's last token, so a much commoner start is preferred.
    counts = [known[opening[place : place + 1]] for place in found]
    return next(p for p, count in zip(found, counts, strict=True) if 5 * count >= max(counts))


def _recurring(texts: Sequence[_Text], question: list[int], rows: list[int]) -> dict[int, int]:
    """For how many tokens each of those texts opens like a reply to another question."""
    lengths: dict[int, int] = {}
    groups, depth = [rows], 0
    while groups:
        branches = defaultdict(list)
        for number, group in enumerate(groups):
            for row in group:
                if depth < len(texts[row]):
                    branches[number, texts[row][depth]].append(row)
        groups = [group for group in branches.values() if len({question[r] for r in group}) > 1]
        depth += 1
        lengths |= {row: depth for group in groups for row in group}
    return lengths
