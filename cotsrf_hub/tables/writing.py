"""Writing replies to a file: all of it or nothing."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..records import Reply
from ..replacing import check_writable, replacing
from .csv_file import write_csv
from .fields import REPLY_FIELDS
from .json_file import write_json, write_json_lines


def check_destination(path: str | os.PathLike[str]) -> None:
    """Refuse a name that `write_replies` would refuse, before replies are paid for."""
    _writer(file := Path(path).expanduser())
    check_writable(file)


def write_replies(replies: Iterable[Reply], path: str | os.PathLike[str]) -> None:
    """Write, or replace, a .jsonl, .json, .csv, .tsv or .parquet file that `read_replies` reads."""
    path = Path(path).expanduser()
    write = _writer(path)
    rows = [{name: getattr(reply, name) for name in REPLY_FIELDS} for reply in replies]
    try:
        with replacing(path) as draft:
            write(rows, draft)
    except UnicodeEncodeError:
        raise InputError(
            f"Cannot write {path}: a reply holds broken Unicode, which only .jsonl and .json keep."
        ) from None


def _writer(path: Path) -> Callable[[list[dict[str, Any]], Path], None]:
    match path.suffix.lower():
        case ".jsonl" | ".ndjson":
            return write_json_lines
        case ".json":
            return write_json
        case ".csv" | ".tsv":
            return write_csv
        case ".parquet":
            from .parquet_file import write_parquet

            return write_parquet
    raise InputError(f"Cannot write {path}: end it in .jsonl, .json, .csv, .tsv or .parquet.")
