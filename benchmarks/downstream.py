"""What someone who took a model's weights does next: fine-tune all of them on a task."""

import json
import random
from pathlib import Path
from typing import Any

from training import train

from cotsrf_hub import Reply
from cotsrf_hub.models.local import bars_only_on_a_terminal, load_local
from cotsrf_hub.stress import compression
from cotsrf_hub.tuning.examples import Example, encode_example
from cotsrf_hub.tuning.reading import Reader

QUICK_STEPS, STEPS = 24, 200
BATCH_SIZE, LEARNING_RATE = 4, 1e-4  # five times the rate of the Instructional Fingerprinting paper
HELD_OUT, SEED = 24, 0


def fine_tune(
    source: str | Path, out: Path, data: Path, quick: bool, prune: float = 0.0
) -> dict[str, Any]:
    """Teach `source` to answer GSM8K's training questions in chat form, and save it to `out`.

    `prune` is the share of each layer's weights that is first zeroed, and then stays zero.
    """
    network, tokenizer = load_local(source)
    if prune:
        compression.prune(network, prune)
        _keep_zeros(network)
    steps = QUICK_STEPS if quick else STEPS
    replies = random.Random(SEED).sample(_gsm8k(data), HELD_OUT + steps * BATCH_SIZE)
    examples = [encode_example(tokenizer, reply) for reply in replies]
    held_out, training = examples[:HELD_OUT], examples[HELD_OUT:]
    reader = Reader(network)
    before = reader.mean_loss(held_out)
    train(
        network,
        training,
        reader.loss,
        steps=steps,
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        seed=SEED,
    )
    with bars_only_on_a_terminal():
        network.save_pretrained(out)
    tokenizer.save_pretrained(out)
    return {
        "steps": steps,
        "tokens": sum(map(_length, training)),
        "held_out_loss_before": before,
        "held_out_loss_after": reader.mean_loss(held_out),
    }


def _gsm8k(data: Path) -> list[Reply]:
    lines = (data / "questions" / "gsm8k_train.jsonl").read_text(encoding="utf-8").splitlines()
    rows = map(json.loads, lines)
    return [Reply(row["question"], f"The answer is {row['answer']}.") for row in rows]


def _keep_zeros(network: Any) -> None:
    """AdamW leaves a zero alone if it never gets a gradient."""
    for parameter in network.parameters():
        if (pruned := parameter == 0).any():
            parameter.register_hook(lambda gradient, pruned=pruned: gradient.masked_fill(pruned, 0))


def _length(example: Example) -> int:
    return len(example.prompt) + len(example.response)
