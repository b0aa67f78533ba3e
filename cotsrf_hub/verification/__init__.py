"""Testing a suspect against fingerprints, in rounds."""

from .identifying import Identification, identify
from .verifying import FingerprintLike, check_limits, verify, verify_in_rounds

__all__ = [
    "FingerprintLike",
    "Identification",
    "check_limits",
    "identify",
    "verify",
    "verify_in_rounds",
]
