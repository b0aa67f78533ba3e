"""The training loop with which benchmarks make students and fine-tuned copies."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import torch

Example = TypeVar("Example")


def train(
    network: Any,
    examples: Sequence[Example],
    loss: Callable[[list[Example]], Any],
    *,
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
) -> Any:
    """AdamW on `loss` of shuffled batches, at a rate that falls to nothing. It trains in place."""
    torch.manual_seed(seed)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    stream = _shuffled_for_ever(examples, seed)
    network.train()
    for _ in range(steps):
        loss(list(islice(stream, batch_size))).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    return network.eval()


def _shuffled_for_ever(examples: Sequence[Example], seed: int) -> Iterator[Example]:
    rng = random.Random(seed)
    while True:
        yield from rng.sample(examples, len(examples))
