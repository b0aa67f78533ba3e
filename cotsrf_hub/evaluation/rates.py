"""Trials, and the rates that sum them up."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from ..fingerprint import ErrorRate
from ..stats import error_rate
from ..verdict import Outcome
from .cases import Label
from .planning import Budget


@dataclass(frozen=True)
class TrialResult:
    """One verdict on one suspect. The defaults are those of a case that was not enrolled."""

    case: int  # its place in cases.json, from 1
    source: str
    suspect: str
    label: Label
    budget: Budget
    draw: int
    outcome: Outcome = Outcome.INCONCLUSIVE
    relation: Literal["same", "related"] | None = None
    score: float = math.nan
    threshold: float | None = None
    queries: int | None = None  # None if it was never run
    unanswered: int = 0  # live queries to which the recording has no reply


@dataclass(frozen=True)
class Rates:
    """The trials of one label at one budget. Each share is of those trials."""

    budget: Budget
    label: Label
    pairs: int  # of a source and a suspect
    trials: int
    match: float
    no_match: float
    inconclusive: float
    same: float  # the share whose relation is "same"
    queries: float | None  # the mean, over the trials that were run


@dataclass(frozen=True)
class MatchedPair:
    source: str
    suspect: str
    matches: int
    trials: int


@dataclass(frozen=True)
class FalseMatches:
    """The unrelated pairs that match in most of their trials, at one budget."""

    budget: Budget
    pairs: tuple[MatchedPair, ...]
    rate: ErrorRate  # over pairs, as a pair's trials reuse the same replies


def rates_of(trials: Sequence[TrialResult]) -> Rates:
    """`trials` share a budget and a label."""
    queries = [trial.queries for trial in trials if trial.queries is not None]
    shares = {outcome: fmean(t.outcome == outcome for t in trials) for outcome in Outcome}
    return Rates(
        budget=trials[0].budget,
        label=trials[0].label,
        pairs=len({(trial.source, trial.suspect) for trial in trials}),
        trials=len(trials),
        match=shares[Outcome.MATCH],
        no_match=shares[Outcome.NO_MATCH],
        inconclusive=shares[Outcome.INCONCLUSIVE],
        same=fmean(trial.relation == "same" for trial in trials),
        queries=fmean(queries) if queries else None,
    )


def false_matches_of(unrelated: Sequence[TrialResult]) -> FalseMatches | None:
    """`unrelated` share a budget. Those never run are left out: they would narrow the interval."""
    matched = defaultdict(list)
    for trial in unrelated:
        if trial.queries is not None:
            matched[trial.source, trial.suspect].append(trial.outcome == Outcome.MATCH)
    if not matched:
        return None
    pairs = tuple(
        MatchedPair(source, suspect, sum(hits), len(hits))
        for (source, suspect), hits in matched.items()
        if 2 * sum(hits) > len(hits)
    )
    rate = error_rate("false_match", len(pairs), len(matched), "unrelated pairs")
    return FalseMatches(unrelated[0].budget, pairs, rate)
