"""Writes that never replace a file."""

import errno
import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path


def write_file(path: Path, data: bytes, *, private: bool = False, append: bool = False) -> None:
    """Write through to the disk. A private file is its owner's alone from the first byte."""

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags, 0o600 if private else 0o666)

    with open(path, "ab" if append else "xb", opener=opener) as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Rename each source to its target in order, and undo them all if one fails."""
    with ExitStack() as undo:
        for source, target in moves:
            if os.path.lexists(target):
                raise FileExistsError(errno.EEXIST, f"{target.name} appeared meanwhile")
            source.rename(target)
            undo.callback(target.rename, source)
        undo.pop_all()
