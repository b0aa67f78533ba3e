"""Error rates on a suite of recorded replies."""

from .cases import LABELS, Case
from .suite import Suite, load_suite

__all__ = ["LABELS", "Case", "Suite", "load_suite"]
