"""Greedy coordinate gradient: one suffix, changed token by token until it yields its target."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..token_swaps import shortlist
from .frame import Frame
from .scoring import Scorer
from .settings import Settings


@dataclass(frozen=True)
class Attempt:
    """The best suffix for a target so far."""

    target: str
    suffix: list[int]
    loss: float  # minus the log of the target's probability, at the settings' temperature
    steps: int = 0


class Search:
    def __init__(
        self, scorer: Scorer, frame: Frame, start: Attempt, settings: Settings, seed: int
    ) -> None:
        self._scorer, self._frame, self._start, self._settings = scorer, frame, start, settings
        self._generator = torch.Generator().manual_seed(seed)
        self._prompt, self._span = frame.prompt(start.suffix)
        self._reply, self._loss = frame.reply(start.target), start.loss
        self._tried = torch.zeros(len(start.suffix), len(frame.allowed), dtype=torch.bool)
        self._enough = -math.log(settings.stop_at)

    def __iter__(self) -> Iterator[Attempt]:
        """One attempt after each step."""
        step = self._sweep if self._settings.search == "sweep" else self._swap_once
        best = self._start
        for steps in range(1, self._settings.steps + 1):
            step(self._scorer.gains(self._prompt, self._span, self._reply))
            if self._loss < best.loss:
                best = replace(best, suffix=self._prompt[self._span].tolist(), loss=self._loss)
            yield replace(best, steps=steps)
            if best.loss <= self._enough:
                return

    def _swap_once(self, gains: Tensor) -> None:
        """The paper's step: to the best of swaps drawn at random, even if that is uphill."""
        candidates = []
        for place, tokens, count in self._offers(gains):
            drawn = tokens[torch.randperm(len(tokens), generator=self._generator)]
            candidates += self._swapped(place, drawn, count)
        self._move(candidates, math.inf)

    def _sweep(self, gains: Tensor) -> None:
        """At each position in turn, the best of the most promising new swaps, if it helps."""
        # A gradient foretells little of a distant token, and a near one keeps what was gained.
        promise = gains / self._scorer.distances(self._prompt[self._span]) ** 3
        promise.masked_fill_(self._tried.to(gains.device), -math.inf)
        for place, tokens, count in self._offers(promise):
            if self._loss <= self._enough:
                return
            if self._move(self._swapped(place, tokens, count), self._loss):
                self._tried[place] = False

    def _offers(self, gains: Tensor) -> Iterator[tuple[int, Tensor, int]]:
        """Each place in the suffix, its shortlist, and its share of the step's candidates."""
        suffix, settings = self._prompt[self._span].to(gains.device), self._settings
        values, tokens = shortlist(gains, suffix, self._frame.allowed, settings.shortlist)
        places = torch.randperm(len(suffix), generator=self._generator)
        shares = places[torch.arange(settings.candidates) % len(places)].bincount()
        for place, count in enumerate(shares.tolist()):
            yield place, tokens[place, values[place].isfinite()].cpu(), count

    def _swapped(self, place: int, tokens: Tensor, count: int) -> list[Tensor]:
        """The prompt with each of the first `count` of `tokens` that can stand at `place`."""
        prompts: list[Tensor] = []
        for token in tokens:
            if len(prompts) == count:
                break
            prompt = self._prompt.clone()
            prompt[self._span.start + place] = token
            self._tried[place, token] = True
            if self._frame.accepts(prompt, self._span):
                prompts.append(prompt)
        return prompts

    def _move(self, candidates: list[Tensor], below: float) -> bool:
        if not candidates:
            return False
        loss, best = self._scorer.losses(torch.stack(candidates), self._reply, below).min(0)
        if moves := bool(loss < below):
            self._prompt, self._loss = candidates[best], float(loss)
        return moves
