"""What a model expects of the responses of some examples."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from .examples import Example

_READ_TOGETHER = 4


class Reader:
    """Runs a model on examples with no padding, and reads an opening that they share only once."""

    def __init__(self, network: Any) -> None:
        self._network = network

    def logits(self, examples: Sequence[Example]) -> torch.Tensor:
        """A row for each response token, in order: what the model expected there."""
        if len(examples) > 1 and self._can_pack:
            return self._packed(examples).float()
        return torch.cat([self._alone(example) for example in examples]).float()

    def labels(self, examples: Sequence[Example]) -> torch.Tensor:
        return self._tensor([token for example in examples for token in example.response])

    def loss(self, examples: Sequence[Example]) -> torch.Tensor:
        return cross_entropy(self.logits(examples), self.labels(examples))

    @torch.no_grad()
    def mean_loss(self, examples: Sequence[Example]) -> float:
        """Nats a response token, over any number of examples."""
        batches = (
            examples[i : i + _READ_TOGETHER] for i in range(0, len(examples), _READ_TOGETHER)
        )
        total = sum(self.loss(batch).item() * len(self.labels(batch)) for batch in batches)
        return total / len(self.labels(examples))

    def _alone(self, example: Example) -> torch.Tensor:
        prompt, response = example
        if self._network.config.is_encoder_decoder:
            inputs = {"input_ids": self._tensor([prompt]), "labels": self._tensor([response])}
        else:
            inputs = {"input_ids": self._tensor([prompt + response[:-1]])}
        return self._network(**inputs, use_cache=False).logits[0, -len(response) :]

    def _packed(self, examples: Sequence[Example]) -> torch.Tensor:
        """One sequence holds the tree of all their tokens, and each attends to its ancestors."""
        nodes: dict[tuple[int, int], int] = {}  # by parent and token
        paths, wanted = [], []
        for prompt, response in examples:
            path = [-1]
            for token in prompt + response[:-1]:
                path.append(nodes.setdefault((path[-1], token), len(nodes)))
            paths.append(torch.tensor(path[1:]))
            wanted += path[-len(response) :]
        sees = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
        for line in paths:
            sees[line[:, None], line] = line[:, None] >= line
        device, dtype = self._network.device, self._network.dtype
        mask = torch.where(sees, 0, torch.finfo(dtype).min).to(device, dtype)
        return self._network(
            input_ids=self._tensor([[token for _, token in nodes]]),
            position_ids=(sees.sum(1) - 1)[None].to(device),
            attention_mask=mask[None, None],
            logits_to_keep=self._tensor(wanted),
            use_cache=False,
        ).logits[0]

    @cached_property
    @torch.no_grad()
    def _can_pack(self) -> bool:
        """Recurrent layers, ALiBi and encoder-decoders do not follow such a mask, so try it."""
        trial = [Example([1, 2, 3, 4], [5, 6]), Example([1, 7], [8, 9])]
        alone = torch.cat([self._alone(example) for example in trial]).float()
        try:
            error = (self._packed(trial) - alone).norm() / alone.norm()
        except Exception:  # each architecture objects in its own way
            return False
        return bool(error < torch.finfo(self._network.dtype).eps ** 0.5)

    def _tensor(self, tokens: list[Any]) -> torch.Tensor:
        return torch.tensor(tokens, device=self._network.device)
