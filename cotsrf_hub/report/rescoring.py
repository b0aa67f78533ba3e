"""`rescore`: redo a verdict from its evidence, asking no model."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..comparison import compare
from ..demo import BUNDLED
from ..errors import FingerprintError, InputError
from ..fingerprint import Fingerprint
from ..hub import load_fingerprint
from ..hub.reserve import with_revealed
from ..records import Reply
from ..verdict import Verdict
from ..verification import FingerprintLike, check_limits, verify
from .evidence import read_evidence
from .identity import fingerprint_hash, without_reserve

logger = logging.getLogger("cotsrf_hub")

_ROUNDING = 1e-4  # processors and library versions add floats in different orders
_CIRCUMSTANCES = ("suspect", "queries", "alpha", "looks", "weights", "replies", "time")
_LACKS_RESERVE = (
    " The recorded score also used the owner's reserve as references, which this copy lacks: "
    "redoing it exactly needs the owner's folder or the revealed reserve."
)


def rescore(
    evidence_file: str | os.PathLike[str],
    fingerprint: FingerprintLike | None = None,
    *,
    reserve: str | os.PathLike[str] | None = None,
) -> Verdict:
    """Check the evidence's hashes and score its replies again. See the result's `reproduced`.

    `fingerprint` must be the one that the evidence names, and can be left out if that is bundled
    or on the Hub. `reserve` is the file in which its owner revealed the reserve.
    """
    recorded = read_evidence(Path(evidence_file))
    check_limits(recorded.alpha, None)
    if recorded.looks < 1 or not recorded.replies:
        raise InputError(f"{evidence_file} records no scoring to redo.")
    alpha, suspect = recorded.alpha / recorded.looks, _as_recording(recorded.replies)
    if recorded.method == "compare":
        if fingerprint is not None or reserve is not None:
            raise InputError("This is the evidence of a comparison, which uses no fingerprint.")
        redone = compare(_as_recording(recorded.source_replies), suspect, alpha=alpha)
        kept = [*_CIRCUMSTANCES, "source", "source_replies"]
    else:
        redone = verify(_scoring_copy(recorded, fingerprint, reserve), suspect, alpha=alpha)
        kept = [*_CIRCUMSTANCES, "questions"]
    reproduced = _agree(recorded, redone)
    note = "Rescored from the evidence: the hashes are intact, and the result is as recorded."
    if not reproduced:
        note = (
            f"Rescored from the evidence, and the figures differ: {redone.outcome} with score "
            f"{redone.score:.4g}, where {recorded.outcome} with score {recorded.score:.4g} was "
            "recorded." + _LACKS_RESERVE * (recorded.used_reserve and not redone.used_reserve)
        )
        logger.warning("%s", note)
    circumstances = {name: getattr(recorded, name) for name in kept}
    return replace(redone, **circumstances, notes=(*recorded.notes, note), reproduced=reproduced)


def _as_recording(replies: Sequence[Reply]) -> list[Reply]:
    """A router answers under several names, which would read as several models."""
    return [replace(reply, model=None) for reply in replies]


def _scoring_copy(
    recorded: Verdict, given: FingerprintLike | None, reserve: str | os.PathLike[str] | None
) -> Fingerprint:
    """The fingerprint, with the reserve only if the recorded score used it."""
    wanted = recorded.fingerprint_hash
    named = f"{recorded.fingerprint or 'a folder'}, revision {recorded.revision}"
    if given is None and not recorded.fingerprint:
        bundled = (load_fingerprint(index.parent) for index in BUNDLED.glob("*/fingerprint.json"))
        given = next((fp for fp in bundled if fingerprint_hash(fp) == wanted), None)
    if not (source := given or recorded.fingerprint):
        raise InputError(f"Give the fingerprint that this evidence was scored with: {named!r}.")
    pinned = recorded.revision if source == recorded.fingerprint else None
    fp = load_fingerprint(source, revision=pinned)
    if fingerprint_hash(fp) != wanted:
        raise FingerprintError(f"This evidence was scored with another fingerprint: {named!r}.")
    if reserve is not None:
        fp = with_revealed(fp, reserve)
    return fp if recorded.used_reserve else without_reserve(fp)


def _agree(recorded: Verdict, redone: Verdict) -> bool:
    ours, theirs = (
        np.array([v.score, v.threshold, v.no_match_below, *(v.interval or (None, None))], float)
        for v in (recorded, redone)
    )
    close = np.allclose(ours, theirs, rtol=_ROUNDING, atol=_ROUNDING, equal_nan=True)
    rates = [v.calibration and v.calibration.error_rates for v in (recorded, redone)]
    return recorded.outcome == redone.outcome and close and rates[0] == rates[1]
