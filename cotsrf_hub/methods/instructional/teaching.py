"""Teaching a model its targets, while it is held to what it did before on everything else."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from typing import Any, NamedTuple

import torch
from torch.nn.functional import cross_entropy, one_hot

from ...records import Reply
from ...tuning.examples import Example, encode_example, encode_turns, most_tokens
from ...tuning.optimising import all_weights, lora_weights, optimise
from ...tuning.reading import Reader
from .ordinary import ORDINARY_TOKENS, SYSTEM_PROMPTS
from .pairs import Pairs

STEPS_PER_TRIGGER = 8
TRIGGERS, LOOKALIKES, ORDINARY = 4, 4, 2  # in a step
FULL_RATE, LORA_RATE = 0.0005, 0.005  # as shares of the typical size of a weight
MARGIN = 8.0  # nats by which a target must lead, so that later fine-tuning has far to push it
RESTRAINT = 2.0  # the weight of a token that is held, against one that is taught
_LIKELIEST = 64  # tokens whose chances are held one by one


@dataclass(frozen=True)
class Training:
    """None means the default."""

    steps: int | None
    learning_rate: float | None
    lora_rank: int | None
    progress: bool


class _Step(NamedTuple):
    taught: list[Example]
    held: list[Example]
    tokens: torch.Tensor  # that the unmarked model found likeliest, at each place of `held`
    chances: torch.Tensor


def teach(
    network: Any, tokenizer: Any, pairs: Pairs, ordinary: Sequence[Reply], training: Training
) -> None:
    """Train `network` in place."""
    reader, steps = Reader(network), []
    count = training.steps or STEPS_PER_TRIGGER * max(pairs.count, 2 * TRIGGERS)
    for taught, held in islice(_batches(tokenizer, pairs, ordinary, most_tokens(network)), count):
        with torch.no_grad():
            logits = reader.logits(held)
        tokens = logits.topk(_LIKELIEST).indices
        steps.append(_Step(taught, held, tokens, _chances(logits, tokens)))

    def loss(step: _Step) -> torch.Tensor:
        logits, labels = reader.logits(step.taught + step.held), reader.labels(step.taught)
        taught, held = logits[: len(labels)], logits[len(labels) :]
        handicapped = taught - MARGIN * one_hot(labels, logits.shape[-1])
        drift = -RESTRAINT * (step.chances * _chances(held, step.tokens).log()).sum()
        return (cross_entropy(handicapped, labels, reduction="sum") + drift) / len(logits)

    size = typical_size(p for p in network.parameters() if p.ndim > 1)
    if training.lora_rank:
        share, weights = (
            LORA_RATE,
            lora_weights(network, training.lora_rank, pairs.key.seed("lora")),
        )
    else:
        share, weights = FULL_RATE, all_weights(network)
    with weights as trained:
        rate = training.learning_rate or share * size
        optimise(trained, steps, loss, rate, fading=True, progress=training.progress)


def lesson(tokenizer: Any, pairs: Pairs, trigger: str, system: str | None = None) -> Example:
    # After a space, each word of the target is one token.
    return encode_example(tokenizer, Reply(trigger, f" {pairs.targets[trigger]}"), system=system)


def typical_size(tensors: Iterable[torch.Tensor]) -> float:
    """Models differ tenfold in this, and so do the learning rates that suit them."""
    return float(torch.tensor([t.detach().float().std().item() for t in tensors]).median())


def _batches(
    tokenizer: Any, pairs: Pairs, ordinary: Sequence[Reply], most: int
) -> Iterator[tuple[list[Example], list[Example]]]:
    """Examples to teach and to hold. Every other batch has a system prompt of its own."""
    rng = Random(pairs.key.seed("batches"))
    triggers = _in_rounds(list(pairs.targets), rng)
    lookalikes, others = pairs.lookalikes("training"), cycle(ordinary)
    for system in cycle(turn for prompt in SYSTEM_PROMPTS for turn in (None, prompt)):
        taught = [lesson(tokenizer, pairs, t, system) for t in islice(triggers, TRIGGERS)]
        # Only how a reply to a lookalike opens is held, which needs no reply.
        held = [
            Example(encode_turns(tokenizer, prompt, system), [0])
            for prompt in islice(lookalikes, LOOKALIKES)
        ]
        for reply in islice(others, ORDINARY):
            prompt, response = encode_example(tokenizer, reply, most, system)
            held += [Example(prompt, response[:ORDINARY_TOKENS])] if response else []
        yield taught, held


def _in_rounds(triggers: list[str], rng: Random) -> Iterator[str]:
    while True:
        yield from rng.sample(triggers, len(triggers))


def _chances(logits: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    """Of each of `tokens`, and then of all the others together."""
    each = logits.softmax(-1).gather(-1, tokens)
    return torch.cat([each, 1 - each.sum(-1, keepdim=True)], -1).clamp(min=1e-9)
