"""Text files, and lists of one item a line."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from ..errors import InputError
from .fields import PlacedRow


def open_text(path: Path) -> TextIO:
    data = path.read_bytes()
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'{path}, line {line}: the file is not UTF-8. Save it as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None
    # Where no line ends in a bare LF, saving converted the line breaks inside the cells as well.
    converted = data.count(b"\n") == data.count(b"\r\n")
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline=None if converted else "")


def read_lines(path: Path) -> Iterator[PlacedRow]:
    for number, line in enumerate(open_text(path), 1):
        if line.strip():
            yield f"{path}, line {number}", line.strip()
