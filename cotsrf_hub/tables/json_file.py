"""JSON Lines and JSON arrays. Either may hide behind the other's suffix."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from .fields import PlacedRow, fold
from .limits import check_rows_ahead, check_size
from .text import open_text

# Numbers stay as they are spelled, since a response of 1.50 is text.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")  # files that were joined may each bring a byte-order mark


def read_json(path: Path, prompt_fields: Collection[str]) -> Iterator[PlacedRow]:
    for line, value in _values_in_file(path):
        if isinstance(rows := _unwrapped(value, prompt_fields), list):
            check_size(str(path), rows=len(rows))
            yield from ((f"{path}, item {number}", row) for number, row in enumerate(rows, 1))
        else:
            yield f"{path}, line {line}", value


def _values_in_file(path: Path) -> Iterator[tuple[int, Any]]:
    with open_text(path) as file:
        check_rows_ahead(path, (text for text in file if text.startswith('{"')))
        file.seek(0)
        for line, text in enumerate(file, 1):
            try:
                values = list(_values(text, line, path))
            except InputError:  # a value of several lines, or else the same error again
                yield from _values(text + file.read(), line, path)
            else:
                yield from values


def _values(text: str, first_line: int, path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value in `text`, after the number of the line that it begins on."""
    line, start, end = first_line, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            broken = first_line + error.lineno - 1
            begun = f", in the value that begins on line {line}" * (broken != line)
            raise InputError(
                f"{path}, line {broken}: invalid JSON ({error.msg}: column {error.colno}){begun}."
            ) from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: the JSON is nested too deeply.") from None
        yield line, value


def _unwrapped(value: Any, prompt_fields: Collection[str]) -> Any:
    """The rows inside an envelope such as `{"data": [...]}`, or of a table kept by column."""
    if not isinstance(value, dict):
        return value
    for name, prompts in value.items():
        if fold(name) in prompt_fields:
            return value if isinstance(prompts, str) else _rows_of_columns(value, prompts) or value
    match [(name, item) for name, item in value.items() if isinstance(item, list) and item]:
        case [(name, rows)] if fold(name).removesuffix("s") in prompt_fields:
            return rows
        case [(_, rows)] if all(isinstance(row, dict) for row in rows):
            return rows
    return value


def _rows_of_columns(table: dict[str, Any], prompts: Any) -> list[dict[str, Any]]:
    """Columns are lists, or objects by row number as pandas writes them. A chat is neither."""
    keys = _row_keys(prompts)
    if any(_row_keys(cells) != keys for cells in table.values()):
        return []
    if any(isinstance(prompts[key], dict) for key in keys):
        return []
    return [{name: cells[key] for name, cells in table.items()} for key in keys]


def _row_keys(column: Any) -> Collection[Any]:
    if isinstance(column, dict):
        return column.keys() if all(map(str.isdigit, column)) else ()
    return range(len(column)) if isinstance(column, list) else ()


def write_json(rows: list[dict[str, Any]], path: Path) -> None:
    _write(path, "[\n" + ",\n".join(json_lines(rows)) + "\n]\n")


def write_json_lines(rows: list[dict[str, Any]], path: Path) -> None:
    _write(path, "".join(f"{line}\n" for line in json_lines(rows)))


def json_lines(rows: list[dict[str, Any]]) -> Iterator[str]:
    return (json.dumps(row, ensure_ascii=False) for row in rows)


def _write(path: Path, text: str) -> None:
    # Half a surrogate pair, which a reply cut short can end in, becomes its JSON escape.
    path.write_bytes(text.encode(errors="backslashreplace"))
