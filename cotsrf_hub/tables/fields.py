"""What people call the fields of a table, and the text in its cells."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import lru_cache
from numbers import Number
from typing import Any, TypeAlias

from ..errors import InputError
from ..records import Reply

# A row of a table, after the words that say where it is, such as "replies.csv, line 3".
PlacedRow: TypeAlias = tuple[str, Any]

# In order of preference. `answer` is last, as beside another of these it is the correct answer.
CHAT_FIELDS = ("messages", "conversations", "conversation")
PROMPT_FIELDS = ("prompt", "instruction", "question", "problem", "query", "input", *CHAT_FIELDS)
RESPONSE_FIELDS = ("response", "output", "completion", "reply", *CHAT_FIELDS, "answer")
MODEL_FIELDS = ("model", "model_name", "model_id", "generator")
REPLY_FIELDS = tuple(field.name for field in fields(Reply))
KNOWN_FIELDS = frozenset(
    (*PROMPT_FIELDS, *RESPONSE_FIELDS, *MODEL_FIELDS, *REPLY_FIELDS, "body", "options")
)


@lru_cache(maxsize=1024)
def fold(name: object) -> str:
    """One spelling for `Max Tokens`, `max-tokens` and `max_tokens`."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def folded(row: Any) -> dict[str, Any]:
    """`row` under folded names."""
    if not isinstance(row, dict | Mapping):  # dict first, as the check for Mapping is slow
        raise InputError(f"expected a row with named fields, not a {type(row).__name__}.")
    cells = {fold(name): value for name, value in row.items()}
    if len(cells) < len(row):
        refuse_repeats(row)
    return cells


def refuse_repeats(names: Iterable[object]) -> None:
    known = [fold(name) for name in names if fold(name) in KNOWN_FIELDS]
    for name in known:
        if known.count(name) > 1:
            raise InputError(f"there are two fields named {name!r}. Remove or rename one.")


def choose_field(row: dict[str, Any], usual: tuple[str, ...], chosen: str | None) -> str:
    """The field that the user has `chosen`, or else the first of the `usual` ones."""
    for name in (fold(chosen),) if chosen else usual:
        if name in row:
            return name
    raise InputError(
        f"there is no {chosen or usual[0]!r} field, only {listed(row)}. If it has another name, "
        f"add #{usual[0]}=FIELD to the file's name."
    )


def listed(names: Iterable[object], most: int = 8) -> str:
    shown = [f"{name!r:.80}" for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" * (len(shown) > most))


def is_null(value: Any) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def is_blank(row: dict[str, Any]) -> bool:
    return all(
        is_null(cell) or (isinstance(cell, str) and not cell.strip()) for cell in row.values()
    )


def cell_text(value: Any, field: str) -> str:
    if isinstance(value, str):
        return value
    if is_null(value):
        return ""
    if isinstance(value, Number):
        return str(value)
    raise InputError(f"{field!r} holds a {type(value).__name__}, not text.")


@contextmanager
def at(place: str) -> Iterator[None]:
    """Says where a complaint about a row arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
