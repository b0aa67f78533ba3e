"""CSV and TSV files, as spreadsheets read and save them."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from ..errors import InputError
from .fields import KNOWN_FIELDS, REPLY_FIELDS, PlacedRow, at, fold, refuse_repeats
from .limits import MAX_BYTES
from .text import open_text

_HEADER_WITHIN = 30  # lines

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
    file = open_text(path)
    line, text, delimiter = _find_header(file, path, prompt_fields)
    file.seek(0)
    reader = csv.reader(
        islice(file, line - 1, None),
        # With one column, a spreadsheet that parts cells with semicolons leaves commas bare.
        delimiter=delimiter if delimiter in text else "\x1f",
        skipinitialspace=0 < text.count(delimiter) == text.count(f"{delimiter} "),
        strict=True,
    )
    above = line - 1
    try:
        header = next(reader)
        with at(f"{path}, line {line}"):
            refuse_repeats(header)
        while True:
            line = above + reader.line_num + 1
            if (cells := next(reader, None)) is None:
                return
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
            if not _repeats_header(cells, header):
                yield f"{path}, line {line}", _unescaped(dict(zip(header, cells, strict=False)))
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. Text that holds {delimiter!r}, a quote or a line break "
            "goes in double quotes, with its own quotes doubled."
        ) from None


def _find_header(file: TextIO, path: Path, prompt_fields: Collection[str]) -> tuple[int, str, str]:
    """Number, text and delimiter of the line with most field names, a prompt's among them."""
    best, most = None, 0
    for number, line in enumerate(islice(file, _HEADER_WITHIN), 1):
        for delimiter in dict.fromkeys(_delimiter(path) + ",;\t|"):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = set(map(fold, cells))
            known = len(names & KNOWN_FIELDS.union(prompt_fields))
            if known > most and not names.isdisjoint(prompt_fields):
                best, most = (number, line, delimiter), known
    if best is None:
        raise InputError(
            f"{path} has no header with a column such as {next(iter(prompt_fields))!r} in its "
            f"first {_HEADER_WITHIN} lines. If it has another name, add #prompt=FIELD to the "
            "file's name."
        )
    return best


def _repeats_header(cells: list[str], header: list[str]) -> bool:
    """True where files were joined. The second one may bring its byte-order mark along."""
    return bool(cells) and cells[1:] == header[1:] and cells[0].strip('\ufeff"') == header[0]


def _unescaped(row: dict[str, str]) -> dict[str, str]:
    escaped = (
        next((cell for name, cell in row.items() if fold(name) == _ESCAPED), "").lower().split()
    )
    return {
        name: cell.removeprefix("'") if fold(name) in escaped else cell
        for name, cell in row.items()
    }


def write_csv(rows: list[dict[str, Any]], path: Path) -> None:
    # Excel needs the byte-order mark to read UTF-8. A bare LF keeps a cell's CRLF: see open_text.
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
