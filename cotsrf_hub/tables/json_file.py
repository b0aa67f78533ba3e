"""JSON Lines and JSON arrays. Either may hide behind the other's suffix."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from .fields import PlacedRow, fold
from .text import open_text

# Numbers stay as they are spelled, since a response of 1.50 is text.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")  # files that were joined may each bring a byte-order mark


def read_json(path: Path, prompt_fields: Collection[str]) -> Iterator[PlacedRow]:
    text = open_text(path).read()
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            begun = f", in the value that begins on line {line}" * (error.lineno != line)
            raise InputError(
                f"{path}, line {error.lineno}: invalid JSON ({error.msg}: column {error.colno})"
                f"{begun}."
            ) from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: the JSON is nested too deeply.") from None
        if isinstance(rows := _unwrapped(value, prompt_fields), list):
            yield from ((f"{path}, item {number}", row) for number, row in enumerate(rows, 1))
        else:
            yield f"{path}, line {line}", value


def _unwrapped(value: Any, prompt_fields: Collection[str]) -> Any:
    """The list inside an envelope such as `{"data": [...]}`."""
    if isinstance(value, dict) and not any(fold(name) in prompt_fields for name in value):
        lists = [item for item in value.values() if isinstance(item, list)]
        if len(lists) == 1 and all(isinstance(item, dict) for item in lists[0]):
            return lists[0]
    return value


def write_json(rows: list[dict[str, Any]], path: Path) -> None:
    _write(path, "[\n" + ",\n".join(json_lines(rows)) + "\n]\n")


def write_json_lines(rows: list[dict[str, Any]], path: Path) -> None:
    _write(path, "".join(f"{line}\n" for line in json_lines(rows)))


def json_lines(rows: list[dict[str, Any]]) -> Iterator[str]:
    return (json.dumps(row, ensure_ascii=False) for row in rows)


def _write(path: Path, text: str) -> None:
    # Half a surrogate pair, which a reply cut short can end in, becomes its JSON escape.
    path.write_bytes(text.encode(errors="backslashreplace"))
