"""`measure_stealth`: would a perplexity filter in front of a suspect stop these questions?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from .errors import InputError
from .models.local import load_local
from .questions import generate_questions, load_questions, with_cot_prompt

GPT2 = "openai-community/gpt2"
PAPERS_THRESHOLD = 1204.5  # the highest GPT-2 perplexity among the paper's normal queries
_MOST_CONTEXT = 1024


@dataclass(frozen=True, repr=False)
class Stealth:
    """Each question's perplexity, and a filter that blocks those above `threshold`."""

    perplexities: tuple[float, ...]
    threshold: float

    @property
    def mean(self) -> float:
        return fmean(self.perplexities)

    @property
    def blocked(self) -> int:
        return sum(value > self.threshold for value in self.perplexities)

    def to_dict(self) -> dict[str, float]:
        return {
            "questions": len(self.perplexities),
            "mean": self.mean,
            "min": min(self.perplexities),
            "max": max(self.perplexities),
            "threshold": self.threshold,
            "blocked": self.blocked,
        }

    def __repr__(self) -> str:
        return (
            "Perplexity {mean:.1f} on average, from {min:.1f} to {max:.1f}. "
            "A filter at {threshold:.1f} blocks {blocked} of {questions} questions."
        ).format(**self.to_dict())


def measure_stealth(
    questions: Any,
    *,
    cot_prompt: bool = False,
    normal: Any = None,
    threshold: float | None = None,
    model: str = GPT2,
    seed: int | None = None,
) -> Stealth:
    """The perplexity of `questions`: a list, a file, a data set, or a count to generate.

    The filter lets through everything up to `threshold`, or else every one of the `normal`
    questions, or else everything that the paper's filter does.
    """
    if normal is not None and threshold is not None:
        raise InputError("Give the filter a threshold or normal questions, not both.")
    if threshold is not None and not 0 < threshold < math.inf:
        raise InputError(f"threshold must be above 0, not {threshold}.")
    if normal is None and threshold is None and model != GPT2:
        raise InputError("The paper's threshold is GPT-2's. Give another, or normal questions.")
    asked = _questions(questions, seed)
    usual = [] if normal is None else _questions(normal, seed)
    values = _perplexities((with_cot_prompt(asked) if cot_prompt else asked) + usual, model)
    highest_usual = max(values[len(asked) :], default=PAPERS_THRESHOLD)
    return Stealth(tuple(values[: len(asked)]), threshold or highest_usual)


def _questions(source: Any, seed: int | None) -> list[str]:
    texts = generate_questions(source, seed) if isinstance(source, int) else load_questions(source)
    if not texts:
        raise InputError("There are no questions to measure.")
    return texts


def _perplexities(texts: Sequence[str], model: str) -> list[float]:
    import torch

    network, tokenizer = load_local(model)
    start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    if network.config.is_encoder_decoder or not network.can_generate() or start is None:
        raise InputError(f"Perplexity needs a causal language model, and {model} is not one.")
    context = min(getattr(network.config, "max_position_embeddings", math.inf), _MOST_CONTEXT)

    @torch.inference_mode()
    def perplexity(text: str) -> float:
        own = tokenizer.encode(text, add_special_tokens=False, verbose=False)
        tokens, surprise = torch.tensor([start, *own], device=network.device), 0.0
        for seen, following in zip(
            tokens[:-1].split(context), tokens[1:].split(context), strict=True
        ):
            logits = network(seen[None], use_cache=False).logits[0].float()
            surprise += torch.nn.functional.cross_entropy(logits, following, reduction="sum").item()
        return math.exp(surprise / len(own))

    return list(map(perplexity, texts))
