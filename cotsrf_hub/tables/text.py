"""Text files, and lists of one item a line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..errors import InputError
from .fields import PlacedRow
from .limits import check_rows_ahead


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError:
        with path.open("rb") as data:
            sound = (line.decode(errors="ignore").encode() == line for line in data)
            line = next(number for number, is_sound in enumerate(sound, 1) if not is_sound)
        raise InputError(
            f'{path}, line {line}: the file is not UTF-8. Save it as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None


def read_lines(path: Path) -> Iterator[PlacedRow]:
    with open_text(path) as file:
        check_rows_ahead(path, (line for line in file if line.strip()))
        file.seek(0)
        for number, line in enumerate(file, 1):
            if line.strip():
                yield f"{path}, line {number}", line.strip()
