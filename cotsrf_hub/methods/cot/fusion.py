"""From features to a score: the decimal logarithm of a likelihood ratio, the source against others.

A suspect that comes from the source may be the same weights or a relative, so the ratio is the sum
of two log-linear terms. scripts/fit_fusion.py fits the weights in fusion.json.
"""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from ...stats import Estimate, jackknife_error
from ...verdict import Outcome
from .features import CHANCE_OVERLAP, FeatureTable

WEIGHTS_FILE = Path(__file__).with_name("fusion.json")
_USUAL_ALPHA = 0.05
_NEAREST = 0.5  # few trials had a nearer cohort, and beside one lookalikes abound
_FAR = -0.3  # in style nearness; beside a distant cohort, even strangers lie towards the source
_RECOGNISABLE = 1 / 3  # of the way from the cohort's centre to the source
Weights = dict[str, float]  # by feature, with an "intercept"


@dataclass(frozen=True)
class Fusion:
    terms: dict[str, list[Weights]]  # by `setting`
    scales: dict[str, float]  # by `setting`: shrinks scores that were too sure on unseen makers
    same: dict[str, Weights]  # by `relation_setting`: positive for the same weights
    match_above: float = 1.0  # ten to one
    no_match_below: float = -0.6  # four to one against
    has_lookalike: bool = False  # whether a benign model of the cohort could pass for the source

    def score(self, table: FeatureTable) -> Estimate:
        table = table | {"cohort nearness": np.minimum(table.get("cohort nearness", 0), _NEAREST)}
        terms = [linear(weights, table) for weights in self.terms[setting(table)]]
        values = np.logaddexp.reduce(terms) * self.scales[setting(table)] / math.log(10)
        return _estimate(values)

    def relation(self, table: FeatureTable) -> Literal["same", "related"]:
        return "same" if linear(self.same[relation_setting(table)], table)[0] > 0 else "related"

    def outcome(self, score: Estimate, table: FeatureTable, alpha: float) -> Outcome:
        """Each outcome needs the score past its own line, and the interval clear of the other."""
        low, high = score.bounds(alpha)
        sure = score.bounds(_even_odds(alpha))[0]
        if sure > self.match_above and low > self.no_match_below:
            return Outcome.INCONCLUSIVE if self.may_be_benign(table, alpha) else Outcome.MATCH
        if score.value < self.no_match_below and high < self.match_above:
            return Outcome.INCONCLUSIVE if may_be_related(table) else Outcome.NO_MATCH
        return Outcome.INCONCLUSIVE

    def is_futile(self, table: FeatureTable, alpha: float) -> bool:
        """Whether no number of such replies would reach a match."""
        return self.score(table | {"replies": 0}).bounds(alpha)[1] < self.match_above

    def may_be_benign(self, table: FeatureTable, alpha: float) -> bool:
        """Whether the suspect is too like a benign model to accuse, whatever its score."""
        if "cohort" not in table:
            return False

        def leads(name: str, level: float = 0.5) -> bool:
            return name in table and _estimate(np.ravel(table[name])).bounds(level)[0] > 0

        if not self.has_lookalike:
            return not (leads("style lead") or leads("content"))
        # It may be the lookalike itself, which can be nearer the source than its own other samples.
        by_content = leads("content", alpha) and leads("unexplained content")
        return not leads("style lead", _even_odds(alpha) if by_content else alpha)


def may_be_related(table: FeatureTable) -> bool:
    """Whether the suspect is too like the source to clear.

    A thin cohort lowers every score, as it is poor ground for a match. It is no ground for the
    opposite. With none at all, nothing shows whether shared wording is a fine-tune's or anyone's.
    """
    if "cohort" in table:
        shares = [np.ravel(table[name])[0] for name in ("style", "content share") if name in table]
        return np.mean(shares) > _RECOGNISABLE and np.ravel(table["style nearness"])[0] > _FAR
    return bool(np.ravel(table.get("overlap", 0))[0] > CHANCE_OVERLAP)


@cache
def fitted() -> Fusion:
    return Fusion(**json.loads(WEIGHTS_FILE.read_bytes()))


def setting(table: FeatureTable) -> str:
    """Which features there are. Each setting has its own weights."""
    if "cohort" not in table:
        return "no cohort"
    return "content and style" if "content" in table else "style"


def relation_setting(table: FeatureTable) -> str:
    """The same weights show best beside the overlap of the source's own samples."""
    return "own level" if "overlap shortfall" in table else setting(table)


def linear(weights: Weights, table: FeatureTable) -> np.ndarray:
    inputs = table | {"intercept": 1.0}
    return np.asarray(sum(weight * inputs[name] for name, weight in weights.items()))


def _even_odds(alpha: float) -> float:
    """The level at which a bound is the estimate, or a little less if noise has several looks."""
    return min(0.5 * math.sqrt(alpha / _USUAL_ALPHA), 0.5)


def _estimate(values: np.ndarray) -> Estimate:
    return Estimate(float(values[0]), jackknife_error(values), len(values) - 1)
