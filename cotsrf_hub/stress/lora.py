"""The fine-tuning attack: LoRA with PEFT, merged into the weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

from ..errors import ModelError
from ..records import Reply
from ..tuning.examples import encode_example, most_tokens, split

MOST_DEFAULT_STEPS = 4800  # the paper's longest run


@dataclass(frozen=True)
class Lora:
    """A step is one example. By default there is one pass over the data."""

    rank: int
    steps: int | None = None
    learning_rate: float = 2e-4


def fine_tune(
    network: Any, tokenizer: Any, lora: Lora, data: Sequence[Reply], seed: int, progress: bool
) -> str:
    """Train `network` in place on the responses of `data`, and say how that went."""
    from ..tuning.optimising import lora_weights, optimise
    from ..tuning.reading import Reader

    reader, most = Reader(network), most_tokens(network)
    held_out, training = split(tokenizer, data, most, seed)
    chosen = islice(cycle(training), lora.steps or min(len(training), MOST_DEFAULT_STEPS))
    lessons = [encode_example(tokenizer, reply, most) for reply in chosen]
    before = reader.mean_loss(held_out)
    with lora_weights(network, lora.rank, seed) as trained:
        network.train()
        batches = [[example] for example in lessons]
        optimise(trained, batches, reader.loss, lora.learning_rate, progress=progress)
    network.eval()
    if not math.isfinite(after := reader.mean_loss(held_out)):
        raise ModelError("Fine-tuning diverged. Lower its learning rate: lora:RANK:STEPS:RATE.")
    tokens = sum(len(example.response) for example in lessons)
    return (
        f"{len(lessons):,} steps, {tokens:,} reply tokens, "
        f"held-out loss {before:.2f} to {after:.2f}"
    )
