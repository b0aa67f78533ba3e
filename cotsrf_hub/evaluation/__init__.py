"""Error rates on a suite of recorded replies."""

from .cases import LABELS, Case
from .rates import FalseMatches, Rates, TrialResult
from .report import Evaluation
from .running import evaluate
from .suite import Suite, load_suite

__all__ = [
    "LABELS",
    "Case",
    "Evaluation",
    "FalseMatches",
    "Rates",
    "Suite",
    "TrialResult",
    "evaluate",
    "load_suite",
]
