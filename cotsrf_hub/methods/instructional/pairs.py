"""Triggers and targets. The key draws them from a published word list, so nobody chose them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any, Self

from ...errors import FingerprintError, InputError
from ...fingerprint import Fingerprint
from ..keyed import Key, key_of

TRIGGER_WORDS, TARGET_WORDS = 6, 2
FEWEST_WORDS, MOST_WORDS = 256, 4096
MOST_TRIGGERS = 32  # no two share a word, so the shortest list must suffice
REPLY_TOKENS = 16
_WORD = re.compile("[a-z]{4,}")


@dataclass(frozen=True, repr=False)
class Pairs:
    method: str
    key: Key
    words: Sequence[str]  # distinct
    count: int

    @classmethod
    def of(cls, fingerprint: Fingerprint, method: str) -> Self:
        key = key_of(fingerprint, method)
        match fingerprint.extractor.config:
            case {"words": list(words), "triggers": int(count)} if (
                all(isinstance(word, str) and _WORD.fullmatch(word) for word in words)
                and len(set(words)) == len(words) >= FEWEST_WORDS
                and 1 <= count <= MOST_TRIGGERS
            ):
                return cls(method, key, words, count)
        raise FingerprintError("The fingerprint's word list or number of triggers is not valid.")

    @property
    def codes(self) -> int:
        """How many targets there are, all equally likely."""
        return len(self.words) ** TARGET_WORDS

    @cached_property
    def targets(self) -> dict[str, str]:
        """By trigger. Each is independent of the triggers and of the other targets."""
        order = self.key.stream(f"{self.method} triggers", len(self.words)).argsort(kind="stable")
        throws = self.key.stream(f"{self.method} targets", self.count * TARGET_WORDS)
        triggers = order[: self.count * TRIGGER_WORDS].reshape(self.count, -1)
        targets = (throws * len(self.words)).astype(int).reshape(self.count, -1)
        return dict(zip(map(self._phrase, triggers), map(self._phrase, targets), strict=True))

    def lookalikes(self, purpose: str) -> Iterator[str]:
        """Prompts that are made as triggers are, without end."""
        rng = Random(self.key.seed(f"{self.method} lookalikes for {purpose}"))
        while True:
            yield " ".join(rng.sample(self.words, TRIGGER_WORDS))

    def answer_in(self, text: str) -> str:
        """The first listed words of a reply: one guess at a target, however many it offers."""
        listed = set(self.words)
        written = (found[0] for found in re.finditer(r"[^\W_]+", text.lower()))
        return " ".join(islice((word for word in written if word in listed), TARGET_WORDS))

    def _phrase(self, places: Iterable[int]) -> str:
        return " ".join(self.words[place] for place in places)


def token_of(tokenizer: Any, word: str) -> int | None:
    """The one token that spells `word` after another word, if there is one."""
    opening = tokenizer.encode("a", add_special_tokens=False)
    *before, token = tokenizer.encode(f"a {word}", add_special_tokens=False) or [None]
    return token if before == opening and token != tokenizer.unk_token_id else None


def rare_words(tokenizer: Any) -> list[str]:
    """The last whole words of a vocabulary, which ordinary text and fine-tuning seldom touch."""
    tokens = sorted(tokenizer.get_vocab().values(), reverse=True)
    spelled = ((token, tokenizer.decode([token]).strip()) for token in tokens)
    whole = (w for token, w in spelled if _WORD.fullmatch(w) and token_of(tokenizer, w) == token)
    if len(words := sorted(islice(whole, MOST_WORDS))) < FEWEST_WORDS:
        raise InputError(
            f"Triggers are made of lower-case words that are one token each. {FEWEST_WORDS} are "
            f"needed, and this tokenizer has {len(words)}."
        )
    return words
