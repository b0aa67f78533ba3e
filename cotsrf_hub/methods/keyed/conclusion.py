"""From a p-value to a finding."""

import math
from typing import Any

from ...stats import SMALLEST_P
from ...verdict import Finding, Outcome

ALPHA = 0.001  # the chance of a false accusation that is accepted by default
HINT = 0.01  # a p-value below this is too small to be called "not found"


def score_of(p_value: float) -> float:
    return abs(math.log10(max(p_value, SMALLEST_P)))


def conclude(
    p_value: float,
    alpha: float,
    evidence: str,
    *,
    shortfall: str | None = None,
    sought: str = "The mark",
    **details: Any,
) -> Finding:
    """`evidence` is a clause, such as "7 of 8 triggers gave their targets".

    `shortfall` is a sentence on why these replies could not be expected to show a mark. It turns
    "not found" into inconclusive. `details` are further fields of the finding.
    """
    seen = f"{evidence} (p = {p_value:.2g})."
    if p_value <= alpha:
        outcome, reason = Outcome.MATCH, f"{sought} was found: {seen}"
    elif shortfall:
        outcome, reason = Outcome.INCONCLUSIVE, f"{shortfall} So far, {seen}"
    elif p_value <= HINT:
        outcome = Outcome.INCONCLUSIVE
        reason = f"There is a hint, short of the p = {alpha:.2g} that a match needs: {seen}"
    else:
        outcome, reason = Outcome.NO_MATCH, f"{sought} was not found: {seen}"
    return Finding(
        outcome=outcome,
        reason=reason,
        p_value=p_value,
        score=score_of(p_value),
        threshold=score_of(alpha),
        no_match_below=score_of(max(alpha, HINT)),
        **details,
    )
