"""A reply as a series of choices among the source's likeliest tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

CANDIDATES = 10  # a choice among so few is the same under any usual top-k
STRAY_RANK = 64  # beyond the usual top-k of 20 to 64
_LOOP_TOKENS = 8
_ECHO_TOKENS = 3

Spell = Callable[[int], str | None]  # None for a token that never shows in text


class Replay(NamedTuple):
    """What the source computes before each token of a reply."""

    tokens: np.ndarray  # (steps, STRAY_RANK), likeliest first
    log_chances: np.ndarray  # (steps, STRAY_RANK), at temperature 1
    states: np.ndarray  # (steps, width), of the last layer


@dataclass(frozen=True)
class Choices:
    """One row a step. All but `states` and the last two have a column for each candidate."""

    tokens: np.ndarray
    log_chances: np.ndarray
    offered: np.ndarray
    chosen: np.ndarray  # all False where the reply took another token
    echoes: np.ndarray  # how many tokens, ending in this one, have occurred before in that order
    states: np.ndarray
    strayed: np.ndarray  # whether the token was beyond STRAY_RANK
    stray_chance: np.ndarray

    def __len__(self) -> int:
        return len(self.tokens)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def at(self, steps: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[steps] for field in fields(self)))

    @property
    def gaps(self) -> np.ndarray:
        """How many logits each candidate lies below the best."""
        return self.log_chances[:, :1] - self.log_chances


def find_choices(prompt: list[int], reply: list[int], replay: Replay, spell: Spell) -> Choices:
    """Leaves out the steps that say nothing about weights, judging each by what precedes it."""
    taken = replay.tokens == np.array(reply)[:, None]
    tokens = replay.tokens[:, :CANDIDATES]
    spellings = [[spell(token) for token in row] for row in replay.tokens.tolist()]
    offered = np.array(
        [
            _unmistakable(row[:CANDIDATES], spell(previous), earlier[:CANDIDATES])
            for row, previous, earlier in zip(
                spellings, [prompt[-1], *reply], [[], *spellings], strict=False
            )
        ]
    )
    chosen = taken[:, :CANDIDATES] & offered
    unlisted = ~taken.any(1)
    merged = [_is_ambiguous(spell(token), row) for token, row in zip(reply, spellings, strict=True)]
    # Servers trim a reply's start, and a token that was split anew drags the next one with it.
    follows_choice = np.concatenate([[False], chosen.any(1)[:-1]])
    return Choices(
        tokens=tokens,
        log_chances=replay.log_chances[:, :CANDIDATES].astype(float),
        offered=offered,
        chosen=chosen,
        echoes=_echoes(prompt, reply, tokens.tolist()),
        states=replay.states,
        strayed=unlisted & ~np.array(merged),
        stray_chance=(1 - np.exp(replay.log_chances).sum(1)).clip(0),
    ).at(follows_choice & ~_in_loop(reply))


def _unmistakable(
    candidates: list[str | None], previous: str | None, earlier_candidates: list[str | None]
) -> list[bool]:
    """Which candidates cannot be part of another token, of this step or of the last."""
    return [
        not _is_ambiguous(spelling, candidates[:rank])
        and f"{previous}{spelling}" not in earlier_candidates
        for rank, spelling in enumerate(candidates)
    ]


def _is_ambiguous(spelling: str | None, likelier: list[str | None]) -> bool:
    """Text does not show whether "there" was written as one token or as "the" and "re"."""
    return spelling is None or any(
        spelling.startswith(other) or other.startswith(spelling) for other in likelier if other
    )


def _in_loop(reply: list[int]) -> np.ndarray:
    """Any model continues a long repeat."""
    first_step: dict[tuple[int, ...], int] = {}
    contexts = (tuple(reply[max(0, step - _LOOP_TOKENS) : step]) for step in range(len(reply)))
    return np.array([first_step.setdefault(c, step) < step for step, c in enumerate(contexts)])


def _echoes(prompt: list[int], reply: list[int], candidates: list[list[int]]) -> np.ndarray:
    text = prompt + reply
    seen: set[tuple[int, ...]] = set()
    rows = []
    for step, token in enumerate(text):
        stems = {tuple(text[max(0, step - length) : step]) for length in range(_ECHO_TOKENS)}
        if step >= len(prompt):
            row = candidates[step - len(prompt)]
            rows.append([sum((*stem, other) in seen for stem in stems) for other in row])
        seen.update((*stem, token) for stem in stems)
    return np.array(rows)
