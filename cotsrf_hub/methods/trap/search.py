"""Greedy coordinate gradient: one suffix, changed token by token until it yields its target."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...errors import InputError
from ..token_swaps import shortlist
from .frame import Frame
from .scoring import Scorer
from .settings import Settings

_TOKENS_AT_ONCE = 8192  # of the embedding, to convert to float32


@dataclass(frozen=True)
class Attempt:
    """The best prompt of a search so far."""

    prompt: str
    probability: float  # of the target, at the settings' temperature
    steps: int


class Search:
    def __init__(
        self, network: Any, frame: Frame, target: str, settings: Settings, seed: int
    ) -> None:
        self._frame, self._settings = frame, settings
        self._table = network.get_input_embeddings().weight.detach()
        self._generator = torch.Generator().manual_seed(seed)
        self._scorer = Scorer(
            network, frame.reply(target), settings.temperature, settings.batch_size
        )
        self._prompt, self._span = frame.first_prompt(self._generator)
        context = getattr(network.config, "max_position_embeddings", None) or math.inf
        if len(self._prompt) + len(frame.reply(target)) > context:
            raise InputError(f"The prompt and its reply exceed the source's {context} tokens.")
        self._tried = torch.zeros(settings.suffix_tokens, len(self._table), dtype=torch.bool)
        self._enough = -math.log(settings.stop_at)
        self.loss = float(self._scorer.losses(self._prompt[None]))

    def __iter__(self) -> Iterator[Attempt]:
        """One attempt after each step."""
        step = self._sweep if self._settings.search == "sweep" else self._swap_once
        best, lowest = self._prompt, self.loss
        for steps in range(1, self._settings.steps + 1):
            step(self._scorer.gains(self._prompt, self._span))
            if self.loss < lowest:
                best, lowest = self._prompt, self.loss
            yield Attempt(self._frame.text(best[self._span].tolist()), math.exp(-lowest), steps)
            if lowest <= self._enough:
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
        promise = gains / self._distances() ** 3
        promise.masked_fill_(self._tried.to(gains.device), -math.inf)
        for place, tokens, count in self._offers(promise):
            if self.loss <= self._enough:
                return
            if self._move(self._swapped(place, tokens, count), self.loss):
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
        loss, best = self._scorer.losses(torch.stack(candidates)).min(0)
        if moves := bool(loss < below):
            self._prompt, self.loss = candidates[best], float(loss)
        return moves

    def _distances(self) -> Tensor:
        """From each token of the suffix to every token. Untrained tokens nearly coincide."""
        own = self._table[self._prompt[self._span]].float()
        parts = [torch.cdist(own, part.float()) for part in self._table.split(_TOKENS_AT_ONCE)]
        distances = torch.cat(parts, dim=1)
        return distances.clamp_min(distances.mean() / 3)
