"""How benchmarks train students and fine-tuned copies."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import torch

from cotsrf_hub.tuning.optimising import optimise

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
    stream = _shuffled_for_ever(examples, seed)
    batches = [list(islice(stream, batch_size)) for _ in range(steps)]
    network.train()
    optimise(trained, batches, loss, learning_rate, fading=True, progress=False)
    return network.eval()


def _shuffled_for_ever(examples: Sequence[Example], seed: int) -> Iterator[Example]:
    rng = random.Random(seed)
    while True:
        yield from rng.sample(examples, len(examples))
