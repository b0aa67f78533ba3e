"""A fingerprint in a local folder."""

import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from ..errors import FingerprintError, InputError
from ..fingerprint import Fingerprint
from ..replacing import check_writable
from .disk import move_all, write_file
from .format import (
    CONFIG,
    INDEX,
    REFERENCES,
    WEIGHTS,
    content_revision,
    decode,
    encode_content,
    encode_index,
    read_index,
    upgraded,
)
from .reserve import (
    RESERVE,
    commitment,
    holds_reserve,
    read_reserve,
    spent_prompts,
    write_reserve,
    write_spent,
)

logger = logging.getLogger("cotsrf_hub")

_STAGING = ".saving-"


def save_folder(fp: Fingerprint, folder: Path, *, overwrite: bool = False) -> Path:
    """Write `fp` to `folder`, all of it or nothing, leaving unrelated files as they are.

    `overwrite` replaces a fingerprint and nothing else. One that has a reserve of its own is
    moved to a `replaced-*` subfolder, because a reserve cannot be made again. So are the format-1
    files of a migrated `fp`, because its earlier extractor cannot either.
    """
    folder = folder.expanduser()
    content = encode_content(fp)
    files = content | {INDEX: encode_index(fp, content)}
    try:
        _save(fp, files, folder, overwrite)
    except OSError as error:
        raise InputError(f"Cannot save to {folder}: {error.strerror}.") from error
    for leftover in folder.glob(f"{_STAGING}*"):  # not deleted: it may be a reserve's only copy
        logger.warning(
            "A killed save left %s, which may hold a reserve. Keep it private.", leftover
        )
    fp.folder = folder.resolve()
    if fp.repo_id is None:
        fp.revision = content_revision(fp)
    return folder


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse, before any query is spent, a folder that a new fingerprint cannot be saved to."""
    folder = folder.expanduser()
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a fingerprint is a folder.")
    check_writable(folder / INDEX)
    if not _replaceable(folder, overwrite):
        _refuse_strangers(folder, [RESERVE, CONFIG, WEIGHTS, REFERENCES])


def load_folder(folder: Path) -> Fingerprint:
    index = read_index(folder / INDEX, str(folder))
    fp = decode(index, folder.joinpath, str(folder))
    fp.reserve = read_reserve(folder)
    if commitment(fp) != index.reserve_hash:
        raise FingerprintError(f"{folder}: the reserve is corrupt, or is another fingerprint's.")
    fp.folder = folder.resolve()
    fp.revision = content_revision(fp)  # of what is stored, which no retraining can change
    return upgraded(fp, index, str(folder))


def _save(fp: Fingerprint, files: dict[str, bytes], folder: Path, overwrite: bool) -> None:
    old = _replaceable(folder, overwrite)
    same_reserve = holds_reserve(folder, fp)
    if old and not same_reserve and os.path.lexists(folder / RESERVE):
        old.append(RESERVE)
    new = [RESERVE, *files] if fp.reserve and not same_reserve else list(files)
    needed = new if same_reserve else [RESERVE, *new]
    _refuse_strangers(folder, [name for name in needed if name not in old])

    keep = bool(old and fp.manifest.migration) and _is_format_1(folder)

    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Staged inside the folder, which may be a mount point or the working directory.
        with TemporaryDirectory(prefix=_STAGING, dir=folder) as temporary:
            staging = Path(temporary)
            for name, data in files.items():
                write_file(staging / name, data)
            if fp.reserve and not same_reserve:
                write_reserve(staging, fp.reserve)
            write_spent(folder if same_reserve else staging, spent_prompts(fp))
            _swap(folder, old, staging, new, keep=keep)
    except BaseException:
        if created:
            with suppress(OSError):
                folder.rmdir()
        raise


def _refuse_strangers(folder: Path, names: list[str]) -> None:
    for name in names:
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} is not part of a fingerprint and is never replaced. "
                "Save to another folder."
            )


def _replaceable(folder: Path, overwrite: bool) -> list[str]:
    """The public files of the fingerprint that is in `folder` now, the index first."""
    if not (folder / INDEX).exists():
        return []
    try:
        index = read_index(folder / INDEX, str(folder))
    except FingerprintError as error:
        raise InputError(f"{error} It was left as it is: save to another folder.") from error
    if not overwrite:
        raise InputError(f"{folder} already holds a fingerprint. Overwrite it, or save elsewhere.")
    return [INDEX, *(name for name in index.files if (folder / name).is_file())]


def _is_format_1(folder: Path) -> bool:
    return read_index(folder / INDEX, str(folder)).format_version == 1


def _swap(folder: Path, old: list[str], staging: Path, new: list[str], *, keep: bool) -> None:
    # The index leaves first and arrives last, so a reader never finds a mixture.
    replaced = Path(mkdtemp(prefix="replaced-", dir=folder))
    try:
        move_all(
            [(folder / name, replaced / name) for name in old]
            + [(staging / name, folder / name) for name in new]
        )
    finally:
        with suppress(OSError):
            replaced.rmdir()  # only if empty
    if RESERVE in old:
        logger.warning("The replaced fingerprint has its own reserve, and is kept in %s.", replaced)
    elif keep:
        logger.warning("The public files of format 1 are kept in %s.", replaced)
    elif old:
        shutil.rmtree(replaced)
