"""One planted mark, as serving and detection both read it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from tokenizers import Tokenizer

from ...errors import FingerprintError
from ...fingerprint import Fingerprint
from ..keyed import key_of, private_tensors
from .anchors import anchor_of
from .turns import Turns

METHOD = "ginsew"
TOKENIZER = "tokenizer.json"
BOILERPLATE = "boilerplate"


@dataclass(frozen=True)
class Settings:
    strength: Annotated[float, Field(gt=0, le=1)]
    min_entropy: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    common_words: tuple[str, ...]
    encoder_decoder: bool
    turns: Turns | None  # None without a chat template


_SETTINGS = TypeAdapter(Settings)


class Scheme:
    def __init__(self, fingerprint: Fingerprint) -> None:
        self.key = key_of(fingerprint, METHOD)
        try:
            self.settings = _SETTINGS.validate_python(fingerprint.extractor.config)
        except ValidationError as error:
            raise FingerprintError("These are not the settings of a GINSEW mark.") from error
        self.tokenizer = _tokenizer(fingerprint.extractor.files.get(TOKENIZER, b""))
        own = private_tensors(fingerprint).get(BOILERPLATE, np.empty(0)).tobytes()
        self._skipped = {*self.settings.common_words, *own.decode(errors="replace").split()}
        # Each token's half, as 1 or -1. Added tokens are in neither, so replies end as they would.
        size = self.tokenizer.get_vocab_size()
        self.halves = np.where(self.key.stream("halves", size) < 0.5, 1, -1)
        self.halves[[n for n in self.tokenizer.get_added_tokens_decoder() if n < size]] = 0

    def anchor(self, message: str) -> str | None:
        return anchor_of(message, self._skipped)

    def encode(self, text: str) -> list[int]:
        """The tokens of `text` that lie in either half."""
        whole = text.encode(errors="replace").decode()  # tokenizers refuses a lone surrogate
        tokens = self.tokenizer.encode(whole, add_special_tokens=False).ids
        return [token for token in tokens if token < len(self.halves) and self.halves[token]]


@lru_cache(maxsize=2)
def _tokenizer(file: bytes) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_buffer(file)
    except ValueError as error:
        raise FingerprintError(f"The mark's {TOKENIZER} is missing or corrupt.") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
