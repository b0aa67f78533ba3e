"""The buyer's test: is this the same model as the official one, asked the same way?"""

from .judging import judge_comparison
from .rounds import compare, compare_in_rounds

__all__ = ["compare", "compare_in_rounds", "judge_comparison"]
