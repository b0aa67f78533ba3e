"""A batch of prompts, advanced one token at a time with as little copying as possible."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers.cache_utils import DynamicLayer

from ..errors import ModelError

Prompts = Sequence[Sequence[int]]


class CausalBatch:
    """`logits` holds each row's scores for its next token."""

    logits: torch.Tensor
    _cache: Any

    def __init__(self, network: Any, prompts: Prompts, max_tokens: int) -> None:
        self._network = network
        self._accepted = inspect.signature(network.forward).parameters
        if "cache" not in self._accepted:
            raise ModelError(
                f"{type(network).__name__} cannot run here. Serve it and give its URL."
            )
        self._cache = None
        tokens, self._mask = _padded(prompts, "left", network.device)
        self._forward(tokens)
        layers = self._cache.layers
        for index, layer in enumerate(layers):
            if type(layer) is DynamicLayer and layer.is_initialized:
                layers[index] = _RoomyLayer(layer, tokens.shape[1] + max_tokens)

    def keep(self, rows: list[int]) -> None:
        """Drop or repeat rows. Dropping is cheapest if the others keep their places."""
        self._cache.reorder_cache(torch.tensor(rows, device=self._network.device))
        self._mask, self.logits = self._mask[rows], self.logits[rows]

    def advance(self, tokens: torch.Tensor) -> None:
        self._mask = pad(self._mask, (0, 1), value=1)
        self._forward(tokens[:, None])

    def _forward(self, tokens: torch.Tensor) -> None:
        positions = (self._mask.cumsum(-1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        optional = {"position_ids": positions, "logits_to_keep": 1}
        output = self._network(
            input_ids=tokens,
            attention_mask=self._mask,
            cache=self._cache,
            use_cache=True,
            **{name: value for name, value in optional.items() if name in self._accepted},
        )
        self._cache = output.cache
        self.logits = output.logits[:, -1]


class Seq2SeqBatch:
    """The same, for a model with an encoder."""

    logits: torch.Tensor
    _cache: Any

    def __init__(self, network: Any, prompts: Prompts, max_tokens: int) -> None:
        self._network = network
        self._cache = None
        tokens, self._mask = _padded(prompts, "right", network.device)
        self._encoded = network.get_encoder()(input_ids=tokens, attention_mask=self._mask)[0]
        start = network.generation_config.decoder_start_token_id
        self.advance(torch.full((len(prompts),), start, device=network.device))

    def keep(self, rows: list[int]) -> None:
        self._cache.reorder_cache(torch.tensor(rows, device=self._network.device))
        self._mask, self._encoded = self._mask[rows], self._encoded[rows]
        self.logits = self.logits[rows]

    def advance(self, tokens: torch.Tensor) -> None:
        output = self._network(
            encoder_outputs=(self._encoded,),
            attention_mask=self._mask,
            decoder_input_ids=tokens[:, None],
            cache=self._cache,
            use_cache=True,
        )
        self._cache, self.logits = output.cache, output.logits[:, -1]


def _padded(prompts: Prompts, side: str, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    rows = [torch.tensor(prompt, device=device) for prompt in prompts]
    tokens = pad_sequence(rows, batch_first=True, padding_value=-1, padding_side=side)
    return tokens.clamp(min=0), (tokens >= 0).long()


def cache_bytes_per_token(network: Any) -> int:
    config = network.config.get_text_config(decoder=True)
    heads = config.num_attention_heads
    key_heads = getattr(config, "num_key_value_heads", None) or heads
    head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
    return 2 * config.num_hidden_layers * key_heads * head_size * network.dtype.itemsize


class _RoomyLayer(DynamicLayer):
    """A cache layer with room to grow. The stock one copies itself whole for every token."""

    def __init__(self, layer: DynamicLayer, capacity: int) -> None:
        super().__init__()
        self.lazy_initialization(layer.keys, layer.values)
        self.keys, self.values = layer.keys, layer.values
        self._capacity = capacity
        self._stores: list[torch.Tensor] = []

    def reorder_cache(self, rows: torch.Tensor) -> None:
        length = self.get_seq_length()
        if self._stores and len(rows) <= len(self.keys):  # in place, copying only rows that move
            moved = (rows != torch.arange(len(rows), device=rows.device)).nonzero()[:, 0]
            for store in self._stores:
                store[moved, :, :length] = store[rows[moved], :, :length]
            self._stores = [store[: len(rows)] for store in self._stores]
        else:
            self._stores = []
            for old in (self.keys, self.values):
                store = old.new_empty(len(rows), old.shape[1], self._capacity, old.shape[3])
                store[:, :, :length] = old[rows]
                self._stores.append(store)
        self._expose(length)

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.get_seq_length()
        end = start + keys.shape[2]
        for store, states in zip(self._stores, (keys, values), strict=True):
            store[:, :, start:end] = states
        self._expose(end)
        return self.keys, self.values

    def _expose(self, length: int) -> None:
        self.keys, self.values = (store[:, :, :length] for store in self._stores)
