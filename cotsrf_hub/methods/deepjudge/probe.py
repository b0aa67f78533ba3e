"""A language model or a sequence classifier, opened for reading its scores and its neurons."""

import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from transformers.pytorch_utils import Conv1D

from ...models.classifying import SEQUENCES, classifier_kind, encode_texts
from ...models.in_process import encode_prompt

_BATCH = 32
_NOT_AN_MLP = re.compile(r"att(n|ention)|expert|embed", re.IGNORECASE)


class _LayerReachedError(Exception):
    """Ends a forward pass that has nothing more to give."""


class Probe:
    """`scores` and `neurons` take `input_ids` or `inputs_embeds`, in rows of one length."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network, self.tokenizer = network, tokenizer
        self.config = network.config.get_text_config()
        self.labels: list[str] = []
        if classifier_kind(type(network).__name__) == SEQUENCES:
            self.labels = [network.config.id2label[n] for n in range(network.config.num_labels)]
        self.mlps = _mlp_exits(network, self.config.hidden_size)
        accepted = inspect.signature(network.forward).parameters
        savings = {"logits_to_keep": 1, "use_cache": False}
        self._savings = {name: value for name, value in savings.items() if name in accepted}

    def encode(self, text: str) -> list[int]:
        """The tokens that the model sees when it is asked `text`."""
        if self.labels:
            return encode_texts(self.network, self.tokenizer, [text]).input_ids[0].tolist()
        return encode_prompt(self.tokenizer, text)

    def scores(self, **inputs: Tensor) -> Tensor:
        """Log-probabilities of the labels, or of the next token."""
        logits = self.network(**inputs, **self._savings).logits
        return (logits if self.labels else logits[:, -1]).float().log_softmax(-1)

    def neurons(self, layer: int, **inputs: Tensor) -> Tensor:
        """The activations of one MLP, or of the last if it has fewer, averaged over positions."""
        seen = []

        def keep(_: Any, arguments: tuple[Tensor, ...]) -> None:
            seen.append(arguments[0])
            raise _LayerReachedError

        mlp = self.mlps[min(layer, len(self.mlps) - 1)]
        with mlp.register_forward_pre_hook(keep), suppress(_LayerReachedError):
            self.network(**inputs, **self._savings)
        (rows,) = map(len, inputs.values())
        return seen[0].reshape(rows, -1, seen[0].shape[-1]).float().mean(1)

    @torch.no_grad()
    def run(self, read: Callable[..., Tensor], rows: Sequence[list[int]]) -> Tensor:
        """`read` of every row. Rows of one length go together, so that nothing is padded."""
        # A decoder with a classification head refuses a batch unless it has a padding token.
        size = 1 if self.labels and self.config.pad_token_id is None else _BATCH
        results: dict[int, Tensor] = {}
        for length in set(map(len, rows)):
            alike = [number for number, row in enumerate(rows) if len(row) == length]
            for start in range(0, len(alike), size):
                numbers = alike[start : start + size]
                ids = torch.tensor([rows[n] for n in numbers], device=self.network.device)
                results |= zip(numbers, read(input_ids=ids).cpu(), strict=True)
        return torch.stack([results[number] for number in range(len(rows))])


def _mlp_exits(network: Any, hidden_size: int) -> list[Any]:
    """The projections that take each MLP's neurons back to the model's own width."""

    def narrows(module: Any) -> bool:
        if isinstance(module, Conv1D):
            return module.nx > module.nf == hidden_size
        is_linear = isinstance(module, torch.nn.Linear)
        return is_linear and module.in_features > module.out_features == hidden_size

    return [m for name, m in network.named_modules() if narrows(m) and not _NOT_AN_MLP.search(name)]
