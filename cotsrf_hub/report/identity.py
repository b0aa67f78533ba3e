"""One name for a fingerprint, wherever it lies."""

from dataclasses import replace

from ..fingerprint import Fingerprint
from ..hub.format import content_revision
from ..hub.privacy import public_copy
from ..hub.reserve import commitment


def without_reserve(fp: Fingerprint) -> Fingerprint:
    return replace(fp, reserve=None, reserve_hash=commitment(fp))


def fingerprint_hash(fp: Fingerprint) -> str:
    """A hash of what is published, so the owner's folder and the Hub's copy have the same one."""
    return content_revision(public_copy(without_reserve(fp)))
