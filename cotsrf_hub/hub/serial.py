"""JSON to and from the dataclasses."""

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ..errors import FingerprintError

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def to_json(value: Any, *, indent: int | None = None) -> bytes:
    """Standard JSON. Half a surrogate pair, which a server can send, becomes a question mark."""
    try:
        text = json.dumps(value, default=_plain, ensure_ascii=False, allow_nan=False, indent=indent)
    except (TypeError, ValueError) as error:
        raise FingerprintError(f"The fingerprint cannot be stored as JSON: {error}.") from error
    return text.encode(errors="replace")


def parse(kind: type[T], data: bytes, name: str) -> T:
    """Validate `data`, which `name` stands for in errors. They never quote it: it may be secret."""
    try:
        return _adapter(kind).validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100]
        where = f" at {place!r}" if place else ""
        raise FingerprintError(f"{name} is corrupt{where}: {first['msg']}.") from None


def as_loaded(value: T) -> T:
    """`value` as it comes back from disk (1 as 1.0, say), so that hashes survive the trip."""
    return parse(type(value), to_json(value), f"The fingerprint's {type(value).__name__}")


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")
