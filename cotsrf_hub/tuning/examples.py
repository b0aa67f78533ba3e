"""Replies as tokens to train on."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

from jinja2 import TemplateError

from ..errors import InputError
from ..models.in_process import encode_prompt
from ..records import Reply

MOST_TOKENS = 512
HELD_OUT = 16  # examples, or a fifth of the data if that is fewer
FEWEST_EXAMPLES = 5


class Example(NamedTuple):
    prompt: list[int]
    response: list[int]


def encode_turns(tokenizer: Any, prompt: str, system: str | None) -> list[int]:
    """The system prompt gets a turn of its own, or else goes before the prompt."""
    if system is None:
        return encode_prompt(tokenizer, prompt)
    turns = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    if _takes_system_turn(tokenizer, turns):
        return tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)
    return encode_prompt(tokenizer, prefixed(system, prompt))


def prefixed(system: str, prompt: str) -> str:
    """For a model that takes no system turn."""
    return f"{system}\n\n{prompt}"


def encode_example(
    tokenizer: Any, reply: Reply, most: int = MOST_TOKENS, system: str | None = None
) -> Example:
    """The response ends the turn, unless it was cut short or is cut to fit in `most` tokens."""
    prompt = encode_turns(tokenizer, reply.prompt, system)
    response = tokenizer.encode(reply.response or reply.text, add_special_tokens=False)
    if tokenizer.eos_token_id is not None and reply.finish_reason != "length":
        response.append(tokenizer.eos_token_id)
    return Example(prompt, response[: max(most - len(prompt), 0)])


def most_tokens(network: Any) -> int:
    context = getattr(network.config.get_text_config(), "max_position_embeddings", None)
    return min(context or MOST_TOKENS, MOST_TOKENS)


def split(
    tokenizer: Any, data: Sequence[Reply], most: int, seed: int
) -> tuple[list[Example], list[Reply]]:
    """Examples to hold out, and the other replies that fit in `most` tokens, shuffled."""
    fitting = [
        reply
        for reply in random.Random(seed).sample(data, len(data))
        if reply.text and 0 < len(encode_prompt(tokenizer, reply.prompt)) < most
    ]
    if len(fitting) < FEWEST_EXAMPLES:
        raise InputError(
            f"Fine-tuning needs {FEWEST_EXAMPLES} examples with prompts of under {most} tokens, "
            f"and the data has {len(fitting)}."
        )
    spared = min(HELD_OUT, len(fitting) // FEWEST_EXAMPLES)
    return [encode_example(tokenizer, reply, most) for reply in fitting[:spared]], fitting[spared:]


def _takes_system_turn(tokenizer: Any, turns: list[dict[str, str]]) -> bool:
    """Some templates refuse one, and some drop it or the turn after it in silence."""
    try:
        text = tokenizer.chat_template and tokenizer.apply_chat_template(turns, tokenize=False)
    except TemplateError:
        return False
    return bool(text) and all(turn["content"].strip() in text for turn in turns)
