"""The training loop, and the choice of weights for it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from tqdm.auto import tqdm

Batch = TypeVar("Batch")


def optimise(
    parameters: Sequence[torch.Tensor],
    batches: Sequence[Batch],
    loss: Callable[[Batch], torch.Tensor],
    learning_rate: float,
    *,
    fading: bool = False,
    progress: bool,
) -> None:
    """A step of AdamW for each batch, at a rate that is steady or, if `fading`, falls to zero."""
    optimizer = torch.optim.AdamW(parameters, lr=learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0 if fading else 1, len(batches))
    shown = None if progress else True  # None: only on a terminal
    for batch in tqdm(batches, "Fine-tuning", unit="step", leave=False, disable=shown):
        loss(batch).backward(inputs=parameters)
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


@contextmanager
def lora_weights(network: Any, rank: int, seed: int) -> Iterator[list[torch.Tensor]]:
    """LoRA's weights on every linear layer, to train. They are merged into `network` at the end."""
    from peft import LoraConfig, get_peft_model

    with torch.random.fork_rng(), _trainable_as_before(network):
        torch.manual_seed(seed % 2**63)
        config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        adapted = get_peft_model(network, config)
        try:
            yield [parameter for parameter in adapted.parameters() if parameter.requires_grad]
        finally:
            adapted.merge_and_unload()


@contextmanager
def all_weights(network: Any) -> Iterator[list[torch.Tensor]]:
    """Every weight, to train. They have 32 bits meanwhile, as 16 would round small steps away."""
    dtypes = {parameter: parameter.dtype for parameter in network.parameters()}
    with _trainable_as_before(network):
        for parameter in dtypes:
            parameter.requires_grad_().data = parameter.data.float()
        try:
            yield list(dtypes)
        finally:
            for parameter, dtype in dtypes.items():
                parameter.data = parameter.data.to(dtype)


@contextmanager
def precision_kept(network: Any) -> Iterator[None]:
    """Weights from a 16-bit checkpoint are rounded as it was, however they are held in memory.

    Otherwise their further digits would show anyone which of them were changed, and by how much.
    """

    def fits(dtype: torch.dtype) -> bool:
        return all(torch.equal(p, p.to(dtype).to(p.dtype)) for p in network.parameters())

    stored = next(filter(fits, (torch.bfloat16, torch.float16)), None)
    yield
    for parameter in network.parameters() if stored else ():
        parameter.data.copy_(parameter.data.to(stored))


@contextmanager
def _trainable_as_before(network: Any) -> Iterator[None]:
    before = {parameter: parameter.requires_grad for parameter in network.parameters()}
    try:
        yield
    finally:
        for parameter, trainable in before.items():
            parameter.requires_grad_(trainable)
