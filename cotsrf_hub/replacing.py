"""Replacing a file whole or not at all, and learning beforehand whether that will work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from .errors import InputError


def check_writable(file: Path) -> None:
    """Call it before queries are paid for. It leaves nothing behind, not even a folder."""
    with _explained(file):
        if file.exists() and not file.is_file():
            raise InputError(f"Cannot write {file}: it exists, and is not a file.")
        TemporaryFile(dir=next(folder for folder in file.parents if folder.exists())).close()


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A path to write to, which becomes `file` once the block has succeeded."""
    with _explained(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".cotsrf-", dir=file.parent) as folder:
            yield (draft := Path(folder, file.name))
            with draft.open("ab") as stream:  # the journal, the only other copy, is deleted next
                os.fsync(stream.fileno())
            draft.replace(file)


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror or error}.") from error
