"""Where a suffix stands among the tokens that the model really reads."""

from contextlib import suppress
from random import Random
from typing import Any

import torch
from torch import Tensor

from ...errors import InputError
from ...models.in_process import encode_prompt
from .settings import Settings
from .token_filter import allowed_tokens, is_allowed, texts_of

_ATTEMPTS = 20


class Frame:
    """A prompt is a row of tokens: the chat template around the instruction and the suffix."""

    def __init__(self, tokenizer: Any, vocabulary_size: int, settings: Settings) -> None:
        self._tokenizer, self._settings = tokenizer, settings
        texts = {t: text for t, text in allowed_tokens(tokenizer) if t < vocabulary_size}
        self.allowed = torch.zeros(vocabulary_size, dtype=torch.bool)
        self.allowed[list(texts)] = True
        if settings.filler:
            self._starters = [t for t, text in texts.items() if text == f" {settings.filler}"]
        else:
            self._starters = [
                t for t, text in texts.items() if text[0] == " " and text[1:].isalpha()
            ]

    def first_suffix(self, seed: int) -> list[int]:
        rng = Random(seed)
        for _ in range(_ATTEMPTS if self._starters else 0):
            suffix = rng.choices(self._starters, k=self._settings.suffix_tokens)
            with suppress(ValueError):
                self.prompt(suffix)
                return suffix
        raise InputError(
            f"filler must be one token that the filter allows, not {self._settings.filler!r}."
            if self._settings.filler
            else "The source's tokenizer has no words that survive being written out and read back."
        )

    def prompt(self, suffix: list[int]) -> tuple[Tensor, slice]:
        """With the place of the suffix. Raises ValueError if its text gives other tokens."""
        tokens = encode_prompt(self._tokenizer, self.text(suffix))
        start = max(n for n in range(len(tokens)) if tokens[n : n + len(suffix)] == suffix)
        return torch.tensor(tokens), slice(start, start + len(suffix))

    def text(self, suffix: list[int]) -> str:
        """What is sent to a suspect."""
        return self._settings.request + texts_of(self._tokenizer, [suffix])[0]

    def accepts(self, prompt: Tensor, span: slice) -> bool:
        """Whether its text gives these very tokens. Allowed tokens can also spell a number."""
        text = self.text(prompt[span].tolist())
        return (
            is_allowed(text.removeprefix(self._settings.request))
            and encode_prompt(self._tokenizer, text) == prompt.tolist()
        )

    def reply(self, target: str) -> list[int]:
        return self._tokenizer.encode(self._settings.opening + target, add_special_tokens=False)
