"""Batched sampling from a local model.

`generate` is not used: it computes finished rows to the end, reads a prompt once for each of its
samples, takes one temperature a batch, and mixes in the checkpoint's own sampling settings.
"""

import random
import sys
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import torch

from ..errors import ModelError
from .decoding import CausalBatch, Seq2SeqBatch, cache_bytes_per_token

_MOST_ROWS = 128
_CPU_CACHE_BYTES = 3 << 30  # a CPU that runs out of memory kills the process, so stay well below


@dataclass(frozen=True)
class Row:
    prompt: tuple[int, ...]
    temperature: float
    max_tokens: int
    seed: int


Finished = tuple[Row, list[int], str]  # with its tokens and why it ended


class Sampler:
    def __init__(
        self, network: Any, stop_tokens: Set[int], top_k: int | None, batch_size: int | None
    ) -> None:
        self._network = network
        self._stop_tokens = stop_tokens
        self._top_k = top_k
        self.batch_size = batch_size

    def room_after(self, prompt_length: int) -> int:
        """How many tokens of reply fit in the model's context."""
        config = self._network.config
        context = getattr(config.get_text_config(), "max_position_embeddings", None) or sys.maxsize
        if config.is_encoder_decoder:
            return context if prompt_length <= context else 0
        return context - prompt_length

    def sample(self, rows: list[Row]) -> Iterator[Finished]:
        """Yield each row as it ends. Running out of memory halves the batch."""
        # Rows of a batch share max_tokens, so that padding never pushes one past the context.
        order = sorted(rows, key=lambda row: (row.max_tokens, -len(row.prompt), row.prompt))
        waiting = dict.fromkeys(order)
        while waiting:
            batch = self._next_batch(list(waiting))
            try:
                for finished in self._sample_batch(batch):
                    del waiting[finished[0]]
                    yield finished
            except RuntimeError as error:
                if "out of memory" not in str(error) and "allocate memory" not in str(error):
                    raise
                if len(batch) == 1:
                    raise ModelError(
                        "Out of memory on a single prompt. Lower max_tokens, or choose another "
                        "device or dtype with LocalModel."
                    ) from error
                self.batch_size = len(batch) // 2

    def _next_batch(self, waiting: list[Row]) -> list[Row]:
        longest = waiting[0]
        alike = list(takewhile(lambda row: row.max_tokens == longest.max_tokens, waiting))
        most = self.batch_size or _MOST_ROWS
        if self.batch_size is None and self._network.device.type == "cpu":
            length = len(longest.prompt) + longest.max_tokens
            most = min(most, _CPU_CACHE_BYTES // (length * cache_bytes_per_token(self._network)))
        batches = -(-len(alike) // max(most, 1))
        return alike[: -(-len(alike) // batches)]  # even sizes: a small last batch is slow

    @torch.inference_mode()
    def _sample_batch(self, rows: list[Row]) -> Iterator[Finished]:
        device, max_tokens = self._network.device, rows[0].max_tokens
        prompts = list(dict.fromkeys(row.prompt for row in rows))
        kind = Seq2SeqBatch if self._network.config.is_encoder_decoder else CausalBatch
        batch = kind(self._network, prompts, max_tokens)
        batch.keep([prompts.index(row.prompt) for row in rows])
        # A row has random numbers of its own, so its reply does not depend on its batch.
        dice = {row: random.Random(row.seed) for row in rows}
        unfinished: dict[Row, list[int]] = {row: [] for row in rows}
        while True:
            temperatures = torch.tensor([row.temperature for row in rows], device=device)
            throws = torch.tensor([dice[row].random() for row in rows], device=device)
            tokens = draw_tokens(batch.logits, temperatures, throws, self._top_k)
            for row, token in zip(rows, tokens.tolist(), strict=True):
                if row not in unfinished:
                    continue
                if token in self._stop_tokens:
                    yield row, unfinished.pop(row), "stop"
                    continue
                unfinished[row].append(token)
                if len(unfinished[row]) == max_tokens:
                    yield row, unfinished.pop(row), "length"
            if not unfinished:
                return
            if len(unfinished) < len(rows):
                kept = _gaps_filled([row in unfinished for row in rows])
                rows, tokens = [rows[index] for index in kept], tokens[kept]
                batch.keep(kept)
            batch.advance(tokens)


def _gaps_filled(stays: list[bool]) -> list[int]:
    """The indices that stay, with the last ones moved into the gaps so that few rows move."""
    count = sum(stays)
    movers = (index for index in range(count, len(stays)) if stays[index])
    return [index if stays[index] else next(movers) for index in range(count)]


def draw_tokens(
    logits: torch.Tensor, temperatures: torch.Tensor, throws: torch.Tensor, top_k: int | None
) -> torch.Tensor:
    """One token a row: where its throw, uniform in [0, 1), falls among the likeliest tokens."""
    best, tokens = logits.float().topk(min(top_k or sys.maxsize, logits.shape[-1]))
    if not best[:, 0].isfinite().all():
        raise ModelError('The model overflowed. Try LocalModel(..., dtype="float32").')
    chances = ((best - best[:, :1]) / temperatures[:, None].clamp(min=1e-9)).softmax(-1).cumsum(-1)
    ranks = (chances < throws[:, None] * chances[:, -1:]).sum(-1, keepdim=True)
    return tokens.gather(-1, ranks)[:, 0]


def free_device_memory() -> None:
    torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
