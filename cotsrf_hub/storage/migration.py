"""From format 1 to format 2, in memory. docs/format.md describes it.

Only the default method's extractor changed. It is trained again from the stored replies.
"""

import logging
import re
from dataclasses import replace

from ..errors import CotsrfError, FingerprintError
from ..fingerprint import Fingerprint, Manifest, Migration, References
from ..report.identity import fingerprint_hash, tensor_digests

logger = logging.getLogger("cotsrf_hub")

NOTE = (
    "it was migrated from format 1 by retraining and recalibrating on its public replies; the "
    "earlier scorer's figures, cautions and stress results no longer apply, and are kept under "
    "manifest.migration"
)
_RETIRED_TYPE = "cotsrf-habits"
_RETIRED_WEAKNESS = re.compile(
    r"with a panel of only \d+, the threshold is set more cautiously"
    r"|the panel writes very unlike the source, so the threshold is much stricter"
    r"|by habits alone, most of the source's own held-out replies fell short of a match; .*"
    r"|.* scores like the source, so the two are hard to tell apart; if it is the source .*",
    re.DOTALL,
)


def from_format_1(fp: Fingerprint, label: str) -> Fingerprint:
    """`fp`, retrained if its scorer is gone. `label` stands for it in messages."""
    manifest = fp.manifest
    if manifest.method != "cot" or fp.extractor.config.get("model_type") != _RETIRED_TYPE:
        return fp
    from ..fitting import train
    from ..methods import LearnedMethod, get_method

    method = get_method(manifest.method)
    assert isinstance(method, LearnedMethod)
    record = manifest.migration or record_of(fp)  # a retired one has it in place of its tensors
    # No reserve, and a seed from the content, so that the owner's copy and the Hub's agree.
    try:
        seed = int(record.fingerprint_hash, 16)
        extractor, calibration = train(method, fp.public, References((), {}), seed, {})
    except (CotsrfError, ArithmeticError, LookupError, ValueError) as error:
        raise FingerprintError(
            f"{label} is in format 1, and its public replies are too few or too damaged to "
            "retrain it. Enrol its model again."
        ) from error
    notes = (
        *(note for note in manifest.notes if note not in record.weaknesses),
        NOTE,
        *method.weaknesses(extractor, calibration, len(manifest.benign)),
    )
    logger.info("Retrained %s, which is in format 1. Save or push it to keep the result.", label)
    manifest = replace(manifest, calibration=calibration, notes=notes, stress=(), migration=record)
    return replace(fp, manifest=manifest, extractor=extractor)


def record_of(fp: Fingerprint) -> Migration:
    """What retraining is about to replace."""
    manifest = fp.manifest
    return Migration(
        fingerprint_hash=fingerprint_hash(fp),
        calibration=manifest.calibration,
        config=fp.extractor.config,
        tensors=tensor_digests(fp.extractor),
        weaknesses=tuple(filter(_RETIRED_WEAKNESS.fullmatch, manifest.notes)),
        stress=manifest.stress,
    )


def without_migration(manifest: Manifest) -> Manifest:
    """For a new fingerprint that is made from a migrated one."""
    return replace(manifest, notes=tuple(n for n in manifest.notes if n != NOTE), migration=None)
