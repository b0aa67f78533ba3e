"""Replies side by side, with the wording that they have in common picked out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from ..records import Reply
from ..verdict import Verdict

_WORD = re.compile(r"\w+")
_RUN = 4  # words; the legend in the templates states this and the next
_FEWEST_RECURRENCES = 3
_SURVEYED = 200  # questions searched for recurring phrases; a tenth of them must have one

Runs = dict[tuple[str, ...], list[tuple[int, int]]]  # where each run of words stands in a text
Numbered = list[tuple[int, Reply]]


@dataclass(frozen=True)
class MarkedReply:
    number: int  # its place in the evidence, from 1
    reply: Reply
    pieces: list[str]  # of its text: unmarked and marked in turn


@dataclass(frozen=True)
class Exchange:
    """All replies to one prompt. With none from the source, marks show the suspect's habits."""

    prompt: str
    suspect: list[MarkedReply]
    source: list[MarkedReply]


def exchanges(verdict: Verdict, limit: int | None = None) -> list[Exchange]:
    suspect, source = _by_prompt(verdict.replies), _by_prompt(verdict.source_replies)
    habits = _recurring(suspect) if suspect.keys() - source.keys() else set()
    found = []
    for prompt in islice(suspect, limit):
        sides = suspect[prompt], source.get(prompt, [])
        # With a secret key, shared wording is no part of the case.
        runs = [[{} if verdict.keyed else _own_runs(r) for _, r in side] for side in sides]
        telling = set().union(*runs[0]) & set().union(*runs[1]) if sides[1] else habits
        marked = (
            [
                MarkedReply(number, reply, _cut(reply.text, (own[r] for r in own.keys() & telling)))
                for (number, reply), own in zip(side, side_runs, strict=True)
            ]
            for side, side_runs in zip(sides, runs, strict=True)
        )
        found.append(Exchange(prompt, *marked))
    return found


def _by_prompt(replies: Sequence[Reply]) -> dict[str, Numbered]:
    groups = defaultdict(list)
    for number, reply in enumerate(replies, 1):
        groups[reply.prompt].append((number, reply))
    return groups


def _recurring(by_prompt: dict[str, Numbered]) -> set[tuple[str, ...]]:
    firsts = [replies[0][1] for replies in islice(by_prompt.values(), _SURVEYED)]
    counts = Counter(run for reply in firsts for run in _own_runs(reply))
    least = max(_FEWEST_RECURRENCES, len(firsts) / 10)
    return {run for run, count in counts.items() if count >= least}


def _own_runs(reply: Reply) -> Runs:
    """The runs that hold no word of a run copied from the prompt."""
    words = list(_WORD.finditer(reply.text))
    runs, prompt = _runs(word[0] for word in words), set(_runs(_WORD.findall(reply.prompt)))
    echoes = [at for at, run in enumerate(runs) if run in prompt]
    tainted = {at + shift for at in echoes for shift in range(1 - _RUN, _RUN)}
    own: Runs = defaultdict(list)
    for at, run in enumerate(runs):
        if at not in tainted:
            own[run].append((words[at].start(), words[at + _RUN - 1].end()))
    return own


def _runs(words: Iterable[str]) -> list[tuple[str, ...]]:
    folded = [word.casefold() for word in words]
    return list(zip(*(folded[shift:] for shift in range(_RUN)), strict=False))


def _cut(text: str, spans: Iterable[list[tuple[int, int]]]) -> list[str]:
    edges = [0]
    for start, end in sorted(span for group in spans for span in group):
        if len(edges) > 1 and start <= edges[-1]:
            edges[-1] = end
        else:
            edges += [start, end]
    return [text[start:end] for start, end in zip(edges, [*edges[1:], len(text)], strict=True)]
