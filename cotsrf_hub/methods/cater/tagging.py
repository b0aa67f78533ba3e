"""Taggers, by the name that a fingerprint records. A name is never imported or run."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import Any, TypeAlias

from ...errors import InputError
from ...extras import require
from .words import word_class

# It gets the words and signs of a text, with line breaks among them, and gives each a tag.
Tagger: TypeAlias = Callable[[list[str]], Sequence[str]]


def _lookup(words: list[str]) -> list[str]:
    return [word_class(word) for word in words]


def _hanta(words: list[str]) -> list[str]:
    tags: list[str] = []
    for is_break, run in groupby(words, str.isspace):
        line = list(run)
        tags += _lookup(line) if is_break else _hanta_model().tag_sent(line, taglevel=0)
    return tags


@cache
def _hanta_model() -> Any:
    require("HanTa", "The hanta tagger")
    from HanTa.HanoverTagger import HanoverTagger

    # Given a bare name, it would unpickle a file of that name in the working directory.
    return HanoverTagger(str(files("HanTa") / "morphmodel_en.pgz"))


_TAGGERS: dict[str, Tagger] = {"lookup": _lookup, "hanta": _hanta}


def register_tagger(name: str, tagger: Tagger) -> None:
    """Make your own tagger known. Do so in every process that plants, serves or verifies."""
    _TAGGERS[name] = tagger


def tag(name: str, words: list[str]) -> Sequence[str]:
    if not isinstance(name, str) or name not in _TAGGERS:
        raise InputError(
            f"Unknown tagger {name!r:.80}. This process has: {', '.join(_TAGGERS)}. Name your own "
            "with cotsrf_hub.methods.cater.register_tagger."
        )
    if len(tags := _TAGGERS[name](words)) != len(words):
        raise InputError(f"The {name} tagger gave {len(tags)} tags for {len(words)} words.")
    return tags
