"""The loss of a reply under many prompts that differ little, and its gradient."""

import inspect
import math
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from ..token_swaps import swap_gains

_AT_ONCE = 8192  # rows of the embedding to convert to float32


class Scorer:
    """The loss is minus the log-probability of a reply. Prompts are rows of equal length.

    It keeps the keys and values of one prompt, and computes another only from where that differs.
    """

    def __init__(self, network: Any, temperature: float, batch_size: int) -> None:
        self._network, self._temperature, self._batch_size = network, temperature, batch_size
        self._embedding = network.get_input_embeddings()
        self._device = self._embedding.weight.device
        accepted = inspect.signature(network.forward).parameters
        self._limits_logits = "logits_to_keep" in accepted
        # A recurrent state cannot be taken back to an earlier token.
        self._caches = "cache" in accepted and all(
            type(layer) in (DynamicLayer, DynamicSlidingWindowLayer)
            for layer in DynamicCache(config=network.config).layers
        )
        self._kept_prompt = torch.empty(0, dtype=torch.long)
        self._kept_states: list[tuple[Tensor, Tensor] | None] = []

    @torch.no_grad()
    def losses(self, prompts: Tensor, reply: list[int], keep_below: float = math.inf) -> Tensor:
        """The best prompt becomes the kept one, if its loss is below `keep_below`."""
        found = []
        for batch in prompts.split(self._batch_size):
            start = self._known_tokens(batch)
            embeds = self._embedding(batch[:, start:].to(self._device))
            losses, cache = self._forward(embeds, start, reply)
            found.append(losses.nan_to_num(math.inf).cpu())
            if found[-1][best := int(found[-1].argmin())] < keep_below:
                keep_below = float(losses[best])
                self._keep(batch[best], cache, best)
        return torch.cat(found)

    def gains(self, prompt: Tensor, span: slice, reply: list[int]) -> Tensor:
        """The first-order gain of each token at each position of `span`."""
        start = min(self._known_tokens(prompt[None]), span.start)

        def loss_of(embeds: Tensor) -> Tensor:
            loss, cache = self._forward(embeds, start, reply)
            self._keep(prompt, cache, 0)
            return loss

        gains = swap_gains(self._embedding, prompt[None, start:].to(self._device), loss_of)
        return gains[0, span.start - start : span.stop - start]

    def distances(self, tokens: Tensor) -> Tensor:
        """From each of `tokens` to every token. Untrained ones nearly coincide, hence the floor."""
        table = self._embedding.weight.detach()
        own = table[tokens].float()
        found = torch.cat([torch.cdist(own, part.float()) for part in table.split(_AT_ONCE)], dim=1)
        return found.clamp_min(found.mean() / 3)

    def _known_tokens(self, prompts: Tensor) -> int:
        """How many open both the kept prompt and all of these. The last is always computed."""
        most = min(len(self._kept_prompt), prompts.shape[1] - 1) if self._kept_states else 0
        return int((prompts[:, :most] == self._kept_prompt[:most]).all(0).cumprod(0).sum())

    def _forward(
        self, embeds: Tensor, start: int, reply: list[int]
    ) -> tuple[Tensor, DynamicCache | None]:
        rows, cache = len(embeds), None
        options: dict[str, Any] = {"logits_to_keep": len(reply)} if self._limits_logits else {}
        if self._caches:
            cache = options["cache"] = DynamicCache()  # without a config, no window drops a token
            for layer, states in enumerate(self._kept_states if start else ()):
                if states:
                    cache.update(*(s[:, :, :start].expand(rows, -1, -1, -1) for s in states), layer)
        tokens = torch.tensor(reply, device=self._device).expand(rows, -1)
        embeds = torch.cat([embeds, self._embedding(tokens[:, :-1]).detach()], dim=1)
        logits = self._network(inputs_embeds=embeds, use_cache=self._caches, **options).logits
        chances = (logits[:, -len(reply) :].float() / self._temperature).log_softmax(-1)
        return -chances.gather(-1, tokens[..., None].to(chances.device)).sum((1, 2)), cache

    def _keep(self, prompt: Tensor, cache: DynamicCache | None, row: int) -> None:
        self._kept_prompt = prompt
        self._kept_states = [
            (layer.keys[[row]].detach(), layer.values[[row]].detach())
            if layer.is_initialized
            else None
            for layer in (cache.layers if cache is not None else ())
        ]
