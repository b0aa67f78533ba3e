"""How large a table may be."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from ..errors import InputError

MAX_ROWS = 2_000_000
MAX_BYTES = 2**30


def check_size(name: str, *, rows: int = 0, size: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has over {MAX_ROWS:,} rows, which is the limit. Use a part.")
    if size > MAX_BYTES:
        raise InputError(f"{name} holds over {MAX_BYTES:,} bytes, which is the limit. Use a part.")


def check_rows_ahead(path: Path, rows: Iterable[object]) -> None:
    """Refuses a text file before its rows are built, counting them only if its lines are many."""
    with path.open("rb") as file:
        lines = 1 + sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))
    if lines > MAX_ROWS:
        check_size(str(path), rows=sum(1 for _ in islice(rows, MAX_ROWS + 1)))
