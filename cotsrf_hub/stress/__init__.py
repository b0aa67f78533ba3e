"""Attack copies of your own model, to learn what its fingerprint survives."""

from .attacks import DEFAULT_ATTACKS
from .report import StressReport
from .running import stress_test

__all__ = ["DEFAULT_ATTACKS", "StressReport", "stress_test"]
