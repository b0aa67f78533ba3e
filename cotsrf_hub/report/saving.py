"""Writing the report and the evidence, over nothing but an earlier one."""

import logging
import os
import re
from pathlib import Path

from ..errors import InputError
from ..replacing import check_writable, replacing
from ..verdict import Verdict
from .evidence import FORMAT, encode, evidence_of
from .rendering import report_html

logger = logging.getLogger("cotsrf_hub")

_OUR_OPENING = re.compile(
    rf'\{{\s*"format": "{FORMAT}"|<!doctype html>\s*<!-- cotsrf-report -->'.encode()
)


def check_report_path(path: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
    """The report's file and the evidence's. Call it before spending queries, to fail early."""
    report = Path(path).expanduser()
    if report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {path}: a report's name ends in .html.")
    return [_checked(file, overwrite) for file in (report, report.with_suffix(".json"))]


def save_report(verdict: Verdict, path: str | os.PathLike[str], overwrite: bool) -> Path:
    report, beside = check_report_path(path, overwrite=overwrite)
    save_evidence(verdict, beside, overwrite)  # first, as a report can be made again from it
    return _replace(report, report_html(verdict).encode())


def save_evidence(verdict: Verdict, path: str | os.PathLike[str], overwrite: bool) -> Path:
    file = _replace(_checked(Path(path).expanduser(), overwrite), encode(evidence_of(verdict)))
    if count := sum(verdict.questions.get(kind, 0) for kind in ("reserve", "spent reserve")):
        logger.warning("Whoever gets %s learns the %d reserve questions asked.", file.name, count)
    return file


def _checked(file: Path, overwrite: bool) -> Path:
    check_writable(file)
    if file.exists() and not overwrite:
        with file.open("rb") as stream:
            if not _OUR_OPENING.match(stream.read(100)):
                raise InputError(f"{file} exists and is no earlier report. Use another name.")
    return file


def _replace(file: Path, data: bytes) -> Path:
    with replacing(file) as draft:
        draft.write_bytes(data)
    return file
