"""What a model itself wrote in its replies: no echo of the prompt, and no boilerplate.

Boilerplate is wording that recurs on a side's replies to different questions, such as a greeting,
a banner or a footer. It is found as shingles (overlapping n-grams), so it may stand anywhere, and
may hold a changing number.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from ..records import Reply
from .tokens import END, START, Tokens, combine, is_among, shingles

Channel = Literal["response", "reasoning"]
CHANNELS: tuple[Channel, ...] = ("response", "reasoning")

# Lengths in characters that passages are cut to. Few, so that references are seldom read again.
WINDOWS = (2000, 1000, 700, 500, 350, 250)
MOST_READ = 16_000  # characters of a reply, besides its prompt's length and its ending
EVERY_REPLY = 0.8  # wording on this share of questions is boilerplate
FEWEST_TOKENS = 4
_ENDING = 1000
_ECHO_LENGTH = 8
_SHINGLE_LENGTH = 6
_FEWEST_REPEATS = 3


@dataclass(frozen=True)
class Passages:
    """One passage a reply."""

    tokens: Tokens
    question: np.ndarray  # of each passage, as a place in `prompts`
    prompts: tuple[str, ...]
    prompt_tokens: Tokens

    @classmethod
    def of(cls, replies: Sequence[Reply], channel: Channel = "response") -> Self:
        """The replies' answers, or their thinking, less what they quote from their prompts."""
        numbers, question = numbered(reply.prompt for reply in replies)
        texts = [_readable(text_of(reply, channel), len(reply.prompt)) for reply in replies]
        tokens, prompts = Tokens.of(texts), Tokens.of([_readable(p, 0) for p in numbers])
        echo = np.zeros(len(tokens.row), bool)
        for length in {*prompts.counts.clip(max=_ECHO_LENGTH).tolist()} - {0}:
            quotable = prompts[prompts.counts.clip(max=_ECHO_LENGTH)[prompts.row] == length]
            places, quotes = shingles(quotable.folded, quotable.row, length)
            starts, hashes = shingles(tokens.folded, tokens.row, length)
            quoted = is_among(
                combine(hashes, question[tokens.row[starts]]), combine(quotes, quotable.row[places])
            )
            echo |= _covered(starts[quoted], length, len(echo))
        return cls(tokens[~echo], question, tuple(numbers), prompts)

    def __len__(self) -> int:
        return self.tokens.count

    def rows(self, which: np.ndarray) -> Self:
        """Those passages, by mask or by number. Questions keep their numbers."""
        rows = np.arange(len(self))[which]
        return replace(self, tokens=self.tokens.texts(rows), question=self.question[rows])

    def first(self, window: int) -> Self:
        return replace(self, tokens=self.tokens.first(window))

    @property
    def has_text(self) -> np.ndarray:
        return self.tokens.counts >= FEWEST_TOKENS

    def repeated(self, share: float = EVERY_REPLY) -> np.ndarray:
        """The shingles that occur on at least that share of the questions."""
        _, hashes, row = self._shingles
        asked = len(np.unique(self.question[self.tokens.counts > 0]))
        bits = np.uint64(len(self.prompts).bit_length())
        keys = np.sort(hashes >> bits << bits | self.question[row].astype(np.uint64))
        keys = keys[np.diff(keys, prepend=~keys[:1]) != 0] >> bits  # once a question
        least = max(_FEWEST_REPEATS, int(np.ceil(share * asked)))
        often = keys[least - 1 :][keys[least - 1 :] == keys[: max(len(keys) - least + 1, 0)]]
        return np.unique(hashes[is_among(hashes >> bits << bits, np.unique(often) << bits)])

    def without(self, boilerplate: np.ndarray) -> Self:
        """Less every token that one of those shingles covers."""
        is_token, hashes, _ = self._shingles
        found = np.flatnonzero(is_among(hashes, boilerplate))
        covered = _covered(found, _SHINGLE_LENGTH, len(is_token))[is_token]
        return replace(self, tokens=self.tokens[~covered])

    @cached_property
    def _shingles(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which places hold a token, then the hash and the passage of the shingle at each place.

        Passages are padded, so that a greeting or an ending of one word is a shingle too.
        """
        tokens, pad = self.tokens, _SHINGLE_LENGTH - 1
        row = np.repeat(np.arange(len(self), dtype=np.int32), tokens.counts + 2 * pad)
        places = np.arange(len(tokens.row)) + pad * (2 * tokens.row.astype(int) + 1)
        padded, is_token = np.full(len(row), START), np.zeros(len(row), bool)
        padded[(tokens.counts + 2 * pad).cumsum()[:, None] - 1 - np.arange(pad)] = END
        padded[places], is_token[places] = tokens.form, True
        starts, hashes = shingles(padded, np.zeros(len(row), bool), _SHINGLE_LENGTH)
        return is_token, hashes, row[starts]


def numbered(prompts: Iterable[str]) -> tuple[dict[str, int], np.ndarray]:
    """A number for each distinct prompt, in order of appearance, and the number of each row."""
    numbers: dict[str, int] = {}
    return numbers, np.array([numbers.setdefault(p, len(numbers)) for p in prompts], np.int32)


def text_of(reply: Reply, channel: Channel) -> str:
    """A reply that ended of itself with no answer has its answer in the wrong field."""
    texts = reply.response.strip(), reply.reasoning.strip()
    if reply.finish_reason == "stop" and not texts[0]:
        return texts[1]
    return texts[CHANNELS.index(channel)]


def common_channel(*sides: Sequence[Reply]) -> Channel | None:
    """Answers if most replies of every side have one, or else thinking, if most have that."""
    for channel in CHANNELS:
        if all(2 * sum(bool(text_of(r, channel)) for r in s) >= len(s) for s in sides):
            return channel
    return None


def common_window(*sides: Passages) -> int:
    """The length that all sides are cut to, so that a cap on one side is not read as a difference.

    A recording may not say that it was capped, so any side that seldom gets further sets it.
    """
    reach = min(np.quantile(side.tokens.lengths, 0.9) for side in sides)
    return min(WINDOWS, key=lambda window: abs(np.log(window / max(reach, 1))))


def _readable(text: str, extra: int) -> str:
    """A footer shows as one only if every reply's ending is read."""
    most = MOST_READ + min(extra, MOST_READ)
    return text if len(text) <= most + _ENDING else f"{text[:most]} {text[-_ENDING:]}"


def _covered(starts: np.ndarray, length: int, count: int) -> np.ndarray:
    covered = np.zeros(count, bool)
    covered[starts[:, None] + np.arange(length)] = True
    return covered
