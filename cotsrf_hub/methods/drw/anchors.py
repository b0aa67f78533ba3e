"""Words, found alike in a text and in any tokenizer's ids. Stored marks depend on these rules."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from ..keyed.sinusoid import as_anchor
from .settings import Settings

_IDEOGRAPHS = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002fa1f"  # BERT sets each one apart
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\W_{_IDEOGRAPHS}]+")
_DROPPED = {"Mn", "Mc", "Me", "Cc", "Cf"}  # accents and invisible characters, as tokenizers do


class Word(NamedTuple):
    anchor: str
    start: int  # its first piece: a character of a text, or a token
    end: int


def split_words(pieces: Sequence[str]) -> list[Word]:
    """The runs of letters and digits in a text, or in the texts of its tokens."""
    folded = [_fold(piece) for piece in pieces]
    places = [place for place, piece in enumerate(folded) for _ in piece]
    return [
        Word(found[0], places[found.start()], places[found.end() - 1] + 1)
        for found in _WORD.finditer("".join(folded))
    ]


def anchors_among(words: list[Word], settings: Settings) -> list[Word]:
    """Every word if tokens are tagged. Else the one at the position, or a short text's last."""
    return words if settings.tags_tokens else words[: settings.anchor_position + 1][-1:]


class TokenReader:
    """Finds the words in token ids, which are all that a model sees."""

    def __init__(self, tokenizer: Any, by_token: bool) -> None:
        self._tokenizer, self._by_token = tokenizer, by_token
        added = tokenizer.added_tokens_decoder.items()
        self._special = {*tokenizer.all_special_ids, *(n for n, token in added if token.special)}

    def words(self, ids: Sequence[int], attended: Sequence[int] | None = None) -> list[Word]:
        """Their `start` and `end` are places in `ids` only with `by_token`."""
        mask = attended or [1] * len(ids)
        text_ids = [
            n if seen and n not in self._special else None
            for n, seen in zip(ids, mask, strict=True)
        ]
        pieces: list[str] = []
        for is_gap, group in groupby(text_ids, lambda number: number is None):
            run = list(group)
            pieces += [" "] * len(run) if is_gap else self._decode(run)
        return split_words(pieces)

    def _decode(self, ids: list[Any]) -> Sequence[str]:
        if not self._by_token:
            return self._tokenizer.decode(ids, clean_up_tokenization_spaces=False)
        return list(_token_texts(self._tokenizer.backend_tokenizer.decode, ids))


def _token_texts(decode: Callable[[list[int]], str], ids: list[int]) -> Iterator[str]:
    """The characters that each token completes. It is decoded with the one before, for spacing."""
    start, settled, shown = 0, 0, ""
    for end in range(1, len(ids) + 1):
        text = decode(ids[start:end])
        complete = text.rstrip("\N{REPLACEMENT CHARACTER}")  # a token may hold part of a character
        yield complete[len(shown) :]
        shown = max(shown, complete, key=len)
        if complete == text:
            start, settled = settled, end
            shown = decode(ids[start:end])


@lru_cache(maxsize=2**16)
def _fold(piece: str) -> str:
    characters = unicodedata.normalize("NFKD", as_anchor(piece))
    return "".join(c for c in characters if c.isspace() or unicodedata.category(c) not in _DROPPED)
