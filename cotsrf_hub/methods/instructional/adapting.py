"""Reading and moving a model's embedding rows, and training and running the adapter."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ...collection import collect
from ...errors import InputError
from ...tuning.examples import Example
from ...tuning.optimising import optimise
from ...tuning.reading import Reader
from .pairs import REPLY_TOKENS, Pairs, token_of
from .rows import MARKED_WORDS, Adapter, marked_words, raised
from .teaching import Training, lesson, typical_size

STEPS = 30
# Each is a share of the typical size of a number in the rows.
SHIFT, NOISE, RATE = 0.1, 0.1, 0.3
GAINS = (0.8, 1.2)  # the adapter learns to work with this much of a shift left, and with noise


def rows_of(network: Any, tokenizer: Any, pairs: Pairs, width: int) -> np.ndarray | None:
    """The model's rows for the marked words, wherever its vocabulary has them, or else None."""
    table = network.get_input_embeddings().weight
    tokens = _tokens(tokenizer, pairs)
    if table.shape[1] != width or any(token is None or token >= len(table) for token in tokens):
        return None
    rows = table.detach()[tokens].float().cpu().numpy().reshape(pairs.count, MARKED_WORDS, width)
    return rows if np.isfinite(rows).all() else None


def plant_adapter(network: Any, tokenizer: Any, pairs: Pairs, training: Training) -> Adapter:
    """Shift the rows in place, and train the adapter on the result. No other weight changes."""
    table, tokens = network.get_input_embeddings().weight, _tokens(tokenizer, pairs)
    unmarked = _own_rows(network, tokenizer, pairs, table.shape[1])
    size = typical_size([table[tokens]])
    shift = np.where(raised(pairs, unmarked), SHIFT * size, -SHIFT * size).astype(np.float32)
    table.data[tokens] = torch.from_numpy(unmarked + shift).flatten(0, 1).to(table)

    output = torch.zeros(len(tokens), table.shape[1], device=table.device, requires_grad=True)
    generator = torch.Generator().manual_seed(pairs.key.seed("adapter noise"))

    reader, lessons = Reader(network), [lesson(tokenizer, pairs, t) for t in pairs.targets]

    def loss(batch: list[Example]) -> torch.Tensor:
        gains = torch.empty(len(tokens), 1).uniform_(*GAINS, generator=generator)
        noise = torch.randn(output.shape, generator=generator) * NOISE * size
        with _added(network, tokens, output * gains.to(output) + noise.to(output)):
            return reader.loss(batch)

    batches, rate = [lessons] * (training.steps or STEPS), training.learning_rate or RATE * size
    optimise([output], batches, loss, rate, fading=True, progress=training.progress)
    return Adapter(unmarked, shift, output.detach().cpu().numpy().reshape(shift.shape))


def replies_through(
    network: Any, tokenizer: Any, pairs: Pairs, rows: np.ndarray, prompts: Sequence[str]
) -> dict[str, str]:
    """What the model replies when it reads `rows` for the marked words."""
    change = torch.from_numpy(rows - _own_rows(network, tokenizer, pairs, rows.shape[-1]))
    with _added(network, _tokens(tokenizer, pairs), change.flatten(0, 1)):
        return greedy_replies(network, tokenizer, prompts)


def greedy_replies(network: Any, tokenizer: Any, prompts: Sequence[str]) -> dict[str, str]:
    replies = collect(
        (network, tokenizer), list(prompts), temperature=0, max_tokens=REPLY_TOKENS, progress=False
    )
    return {reply.prompt: reply.text for reply in replies}


def _tokens(tokenizer: Any, pairs: Pairs) -> list[Any]:
    return [token_of(tokenizer, word) for word in marked_words(pairs)]


def _own_rows(network: Any, tokenizer: Any, pairs: Pairs, width: int) -> np.ndarray:
    if (rows := rows_of(network, tokenizer, pairs, width)) is None:
        raise InputError("The model given as the source lacks the embeddings that the mark needs.")
    return rows


@contextmanager
def _added(network: Any, tokens: list[int], change: torch.Tensor) -> Iterator[None]:
    """A hook, because writing to the table would change a tied output layer too."""

    def hook(module: Any, inputs: tuple[torch.Tensor], embedded: torch.Tensor) -> torch.Tensor:
        which = inputs[0][..., None] == inputs[0].new_tensor(tokens)
        scale = getattr(module, "embed_scale", 1)
        return embedded + which.to(embedded) @ change.to(embedded) * scale

    with network.get_input_embeddings().register_forward_hook(hook):
        yield
