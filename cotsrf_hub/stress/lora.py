"""The fine-tuning attack: LoRA with PEFT, merged into the weights."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, NamedTuple

from tqdm.auto import tqdm

from ..errors import InputError, ModelError
from ..models.in_process import encode_prompt
from ..records import Reply

MOST_DEFAULT_STEPS = 4800  # the paper's longest run
MOST_TOKENS = 512
HELD_OUT = 16  # examples, or a fifth of the data if that is fewer
FEWEST_EXAMPLES = 5
_IGNORED = -100


@dataclass(frozen=True)
class Lora:
    """A step is one example. By default there is one pass over the data."""

    rank: int
    steps: int | None = None
    learning_rate: float = 2e-4


class Example(NamedTuple):
    prompt: list[int]
    response: list[int]


def fine_tune(
    network: Any, tokenizer: Any, lora: Lora, data: Sequence[Reply], seed: int, progress: bool
) -> str:
    """Train `network` in place on the responses of `data`, and say how that went."""
    import torch
    from peft import LoraConfig, get_peft_model

    examples = _examples(network, tokenizer, data, seed)
    spared = min(HELD_OUT, len(examples) // FEWEST_EXAMPLES)
    held_out, training = examples[:spared], examples[spared:]
    lessons = list(islice(cycle(training), lora.steps or min(len(training), MOST_DEFAULT_STEPS)))
    before = _mean_loss(network, held_out)
    with torch.random.fork_rng():
        torch.manual_seed(seed % 2**63)
        config = LoraConfig(r=lora.rank, lora_alpha=2 * lora.rank, target_modules="all-linear")
        adapted = get_peft_model(network, config).train()
        trained = [parameter for parameter in adapted.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(trained, lr=lora.learning_rate)
        shown = None if progress else True  # None: only on a terminal
        for example in tqdm(lessons, "Fine-tuning", unit="step", leave=False, disable=shown):
            _loss(network, example).backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimizer.step()
            optimizer.zero_grad()
    adapted.merge_and_unload().eval()
    if not math.isfinite(after := _mean_loss(network, held_out)):
        raise ModelError("Fine-tuning diverged. Lower its learning rate: lora:RANK:STEPS:RATE.")
    tokens = sum(len(example.response) for example in lessons)
    return (
        f"{len(lessons):,} steps, {tokens:,} reply tokens, "
        f"held-out loss {before:.2f} to {after:.2f}"
    )


def _examples(network: Any, tokenizer: Any, data: Sequence[Reply], seed: int) -> list[Example]:
    context = getattr(network.config.get_text_config(), "max_position_embeddings", None)
    most = min(context or MOST_TOKENS, MOST_TOKENS)
    end = [] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id]
    examples = []
    for reply in random.Random(seed).sample(data, len(data)):
        if len(prompt := encode_prompt(tokenizer, reply.prompt)) < most:
            response = tokenizer.encode(reply.text, add_special_tokens=False) + end
            examples.append(Example(prompt, response[: most - len(prompt)]))
    if len(examples) < FEWEST_EXAMPLES:
        raise InputError(
            f"Fine-tuning needs {FEWEST_EXAMPLES} examples with prompts of under {most} tokens, "
            f"and the data has {len(examples)}."
        )
    return examples


def _loss(network: Any, example: Example) -> Any:
    import torch

    tokens, labels = example
    if not network.config.is_encoder_decoder:
        tokens, labels = tokens + labels, [_IGNORED] * len(tokens) + labels
    tensors = (torch.tensor([row], device=network.device) for row in (tokens, labels))
    return network(input_ids=next(tensors), labels=next(tensors), use_cache=False).loss


def _mean_loss(network: Any, examples: Sequence[Example]) -> float:
    import torch

    with torch.no_grad():
        total = sum(_loss(network, example).item() * len(example.response) for example in examples)
    return total / sum(len(example.response) for example in examples)
