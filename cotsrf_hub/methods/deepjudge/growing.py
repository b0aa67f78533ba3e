"""Choosing seeds, and growing adversarial and neuron cases from them by swapping tokens."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..token_swaps import shortlist, swap_gains
from .probe import Probe

_FEWEST_TOKENS, _MOST_TOKENS = 8, 32  # of a seed
_ADVERSARIAL_SWAPS, _NEURON_SWAPS = 6, 3
_CANDIDATES = 16  # tried for each swap
_SURE = 0.9  # of a wrong answer, where the search ends


class _Seed(NamedTuple):
    sureness: float
    answer: int
    text: str


class Grower:
    def __init__(self, probe: Probe) -> None:
        self._probe, tokenizer = probe, probe.tokenizer
        self._continues = not probe.labels and not tokenizer.chat_template
        # Special tokens and a chat template surround the text, and are never swapped.
        one, other = probe.encode("a b"), probe.encode("the 1")
        self._before = _shared_start(one, other)
        self._after = _shared_start(one[::-1], other[::-1])
        self._embedding = probe.network.get_input_embeddings()
        known = min(len(tokenizer), self._embedding.num_embeddings)
        texts = tokenizer.batch_decode([[n] for n in range(known)], skip_special_tokens=True)
        self._allowed = torch.zeros(self._embedding.num_embeddings, dtype=torch.bool)
        self._allowed[:known] = torch.tensor(
            [bool(text.strip()) and text.isprintable() and "\ufffd" not in text for text in texts]
        )

    def seeds(self, texts: Sequence[str]) -> list[str]:
        """A seed from each text that has one. Sure ones come first, unless their answer is common.

        Tests with one answer tend to pass or fail together.
        """
        probe, tokenizer = self._probe, self._probe.tokenizer
        cut = tokenizer(list(texts), add_special_tokens=False, verbose=False).input_ids
        openings = [opening for ids in cut if (opening := self._text(ids[:_MOST_TOKENS]))]
        if self._continues:
            found = list(filter(None, map(self._surest_context, openings)))
        else:
            scores = probe.run(probe.scores, list(map(probe.encode, openings)))
            found = list(
                map(_Seed, _sureness(scores).tolist(), scores.argmax(1).tolist(), openings)
            )
        worth, seen = {}, Counter[int]()
        for seed in sorted({seed.text: seed for seed in found}.values(), reverse=True):
            seen[seed.answer] += 1
            worth[seed.text] = seed.sureness / math.sqrt(seen[seed.answer])
        return sorted(worth, key=worth.__getitem__, reverse=True)

    def adversarial(self, seed: str) -> str:
        """`seed`, changed to make the source as sure as can be of another answer."""
        probe = self._probe
        right = probe.run(probe.scores, [probe.encode(seed)]).argmax()

        def loss(**inputs: Tensor) -> Tensor:
            scores = probe.scores(**inputs)
            return -scores.index_fill(1, right.to(scores.device), -math.inf).amax(1)

        return self._descend(seed, loss, _ADVERSARIAL_SWAPS, -math.log(_SURE))

    def exciting(self, seed: str, layer: int, neuron: int) -> str:
        """`seed`, changed to drive one neuron up."""

        def loss(**inputs: Tensor) -> Tensor:
            return -self._probe.neurons(layer, **inputs)[:, neuron]

        return self._descend(seed, loss, _NEURON_SWAPS, -math.inf)

    @torch.no_grad()
    def _surest_context(self, text: str) -> _Seed | None:
        """Among the openings of `text` whose next word the source begins rightly."""
        network, ids = self._probe.network, self._probe.encode(text)
        end = len(ids) - self._after
        logits = network(torch.tensor([ids], device=network.device), use_cache=False).logits[0]
        sureness, guesses = _sureness(logits.float().log_softmax(-1)), logits.argmax(-1).tolist()
        lengths = range(self._before + _FEWEST_TOKENS, end)
        right = [length for length in lengths if guesses[length - 1] == ids[length]]
        for length in sorted(right, key=lambda length: -sureness[length - 1]):
            context = self._text(ids[self._before : length])
            if self._text(ids[self._before : length + 1]).startswith(context + " "):
                return _Seed(sureness[length - 1].item(), ids[length], context)
        return None

    def _descend(self, text: str, loss: Callable[..., Tensor], swaps: int, goal: float) -> str:
        probe = self._probe
        lowest = probe.run(loss, [probe.encode(text)]).item()
        for _ in range(swaps):
            if lowest <= goal or not (candidates := self._candidates(text, loss)):
                break
            value, best = probe.run(loss, list(candidates.values())).min(0)
            if not value < lowest:
                break
            text, lowest = list(candidates)[best], value.item()
        return text

    def _candidates(self, text: str, loss: Callable[..., Tensor]) -> dict[str, list[int]]:
        """The most promising single swaps whose text gives their tokens again."""
        row = self._probe.encode(text)
        start, end = self._before, len(row) - self._after
        ids = torch.tensor([row], device=self._probe.network.device)
        gains = swap_gains(self._embedding, ids, lambda embeds: loss(inputs_embeds=embeds))
        # With another last token, every language model would go on otherwise.
        free = slice(start, end - 1 if self._continues else end)
        gains, tokens = shortlist(gains[:, free], ids[:, free], self._allowed, _CANDIDATES // 2)
        offered = tokens.flatten().tolist()
        candidates: dict[str, list[int]] = {}
        for index in gains.flatten().argsort(descending=True).tolist():
            swapped = row.copy()
            swapped[start + index // tokens.shape[-1]] = offered[index]
            if self._probe.encode(changed := self._text(swapped[start:end])) == swapped:
                candidates[changed] = swapped
            if len(candidates) == _CANDIDATES:
                break
        return candidates

    def _text(self, ids: list[int]) -> str:
        return self._probe.tokenizer.decode(ids, clean_up_tokenization_spaces=False).strip()


def _shared_start(one: list[int], other: list[int]) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)


def _sureness(scores: Tensor) -> Tensor:
    """The sum of squared probabilities."""
    return (2 * scores).exp().sum(-1)
