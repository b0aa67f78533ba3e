"""CSV and TSV files, as spreadsheets read and save them."""

import csv
import logging
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from ..errors import InputError
from .fields import KNOWN_FIELDS, REPLY_FIELDS, RESPONSE_FIELDS, PlacedRow, at, fold, refuse_repeats
from .limits import MAX_BYTES, check_rows_ahead
from .text import open_text

logger = logging.getLogger("cotsrf_hub")

_HEADER_WITHIN = 30  # lines
_LONGEST_NAME = 100  # characters
_AROUND_NAME = '\ufeff"'  # a second file's byte-order mark, and the quotes that it hides

# Names the cells of its row that we gave a leading apostrophe, so that no other cell loses one.
_ESCAPED = "cotsrf_escaped"
_NOT_KEPT_AS_TEXT = re.compile(
    r"""\s*[=+\-@'] | [\t\r]                                   # a formula
    | [\s$€£(.]*\d[\d\s.,/:%)e+-]*+([ap]m)?\s*$                # a number, a date or a time
    | \s*(true|false|\d*[ -]?[a-z]{3,9}[ -]\d[\d ,]*+)\s*$     # a truth value, or May 5
    """,
    re.VERBOSE | re.IGNORECASE,
)


def read_csv(path: Path, prompt_fields: Collection[str]) -> Iterator[PlacedRow]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))  # a long reply exceeds the default
    with path.open("rb") as data:
        # Where no line ends in a bare LF, saving converted the line breaks inside cells as well.
        converted = all(text.endswith(b"\r\n") for text in data if text.endswith(b"\n"))
    with open_text(path, newline=None if converted else "") as file:
        line, text, delimiter = _find_header(file, path, prompt_fields)
        above = line - 1

        def records() -> Any:
            file.seek(0)
            return csv.reader(
                islice(file, above, None),
                # With one column, a spreadsheet that uses semicolons leaves commas bare.
                delimiter=delimiter if delimiter in text else "\x1f",
                skipinitialspace=0 < text.count(delimiter) == text.count(f"{delimiter} "),
                strict=True,
            )

        with suppress(csv.Error):  # it is met again below, where its line is known
            check_rows_ahead(path, islice(records(), 1, None))
        reader = records()
        try:
            header = next(reader)
            with at(f"{path}, line {line}"):
                refuse_repeats(header)
            names = _names(header)
            while True:
                line = above + reader.line_num + 1
                if (cells := next(reader, None)) is None:
                    return
                if len(cells) > len(header) and any(map(str.strip, cells[len(header) :])):
                    raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
                if _is_header(cells, names):
                    header = [cell.strip(_AROUND_NAME) for cell in cells]
                    continue
                row = dict(zip(header, cells, strict=False))
                yield f"{path}, line {line}", _unescaped(row) if _ESCAPED in names else row
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: {error}. Text that holds {delimiter!r}, a quote or a line "
                "break goes in double quotes, with its own quotes doubled."
            ) from None


def _find_header(file: TextIO, path: Path, prompt_fields: Collection[str]) -> tuple[int, str, str]:
    """Number, text and delimiter of the first line that names a prompt's and a response's field.

    Failing that, of the line with most field names, a prompt's among them.
    """
    best, most, is_whole, quotes = None, 0, False, 0
    lines = list(islice(file, _HEADER_WITHIN))
    for number, line in enumerate(lines, 1):
        in_cell = quotes % 2  # where a Markdown table, say, is only text
        for delimiter in "" if in_cell else dict.fromkeys(_delimiter(path) + ",;\t|"):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = set(map(fold, cells))
            known = len(names & KNOWN_FIELDS.union(prompt_fields))
            if known > most and not names.isdisjoint(prompt_fields):
                best, most = (number, line, delimiter), known
                is_whole = not names.isdisjoint(RESPONSE_FIELDS)
        if is_whole:
            break
        quotes += line.count('"') if best else 0
    if best is None:
        raise InputError(
            f"{path} has no header with a column such as {next(iter(prompt_fields))!r} in its "
            f"first {_HEADER_WITHIN} lines. If it has another name, add #prompt=FIELD to the "
            "file's name."
        )
    if any(re.search(r"\w", line) for line in lines[: best[0] - 1]):
        logger.warning("%s: line %d is the header; what is above it is left out.", path, best[0])
    return best


def _is_header(cells: list[str], names: list[str]) -> bool:
    """True where files were joined, even if the second has its columns in another order."""
    short = len(cells) == len(names) and max(map(len, cells)) < _LONGEST_NAME
    return short and _names(cells) == names


def _names(header: list[str]) -> list[str]:
    return sorted(fold(cell.strip(_AROUND_NAME)) for cell in header)


def _unescaped(row: dict[str, str]) -> dict[str, str]:
    escaped = (
        next((cell for name, cell in row.items() if fold(name) == _ESCAPED), "").lower().split()
    )
    return {
        name: cell.removeprefix("'") if fold(name) in escaped else cell
        for name, cell in row.items()
    }


def write_csv(rows: list[dict[str, Any]], path: Path) -> None:
    # Excel needs the byte-order mark to read UTF-8. A bare LF keeps a cell's CRLF: see read_csv.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(
            file,
            [*REPLY_FIELDS, _ESCAPED],
            delimiter=_delimiter(path),
            quoting=csv.QUOTE_NONNUMERIC,
            lineterminator="\n",
        )
        writer.writeheader()
        for row in rows:
            escaped = {
                name: f"'{cell}"
                for name, cell in row.items()
                if isinstance(cell, str) and _NOT_KEPT_AS_TEXT.match(cell)
            }
            writer.writerow({**row, **escaped, _ESCAPED: " ".join(escaped)})


def _delimiter(path: Path) -> str:
    return "\t" if path.suffix.lower() == ".tsv" else ","
