"""Where the lines lie, from replies and benign models that the extractor never saw.

More queries cure sampling noise. They do not cure an unrelated model that writes alike: only the
height of the match line guards against that.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...fingerprint import Calibration
from ...stats import Estimate, error_rate
from .corpus import SOURCE, Corpus, numbered
from .habits import Habits
from .training import train_extractor

# How far below 1 a match may lie, for a source of unit variation, by the size of the panel.
# benchmarks/panels.py measures how near unrelated models come.
ALLOWANCE = {1: 0.10, 2: 0.16, 3: 0.17, 4: 0.18}
LOWEST_LINE, HIGHEST_LINE = 0.74, 0.99
NO_MATCH_SHARE = 0.55  # of what the source's own held-out replies score
FOLDS = 3
BATCH = 24
_ALPHA = 0.05
_MOST_BATCHES = 16
_FEWEST_QUESTIONS = 4
_MOST_RAISED_BY_HELD_OUT = 0.9


def match_line(variation: float, panel_size: int, panel_trust: float) -> float:
    """The steadier the source, and the thinner or feebler the panel, the nearer a match must be."""
    allowance = ALLOWANCE[min(panel_size, max(ALLOWANCE))] * panel_trust * variation**0.5
    return float(np.clip(1 - allowance, LOWEST_LINE, HIGHEST_LINE))


def calibrate(
    habits: Habits,
    panel_trust: float,
    corpus: Corpus,
    public: np.ndarray,
    names: list[str],
    rng: np.random.Generator,
) -> Calibration:
    """`public` marks the rows that `habits` was made from."""
    reserve = corpus.rows(~public)
    answers = {model: reserve.rows(reserve.model == model) for model in range(len(names) + 1)}
    overall = {
        model: _score(habits, rows)
        for model, rows in answers.items()
        if len(set(rows.prompt)) >= _FEWEST_QUESTIONS
    }
    own = overall.pop(SOURCE)
    base = match_line(habits.variation, len(names), panel_trust)

    unseen, benign_scores = [], {}
    for model, without in _held_out(corpus, public, len(names), rng):
        rows = corpus.rows(corpus.model == model)
        unseen.append(_score(without, rows))
        overall.setdefault(model, unseen[-1])  # one that never answered the reserve
        benign_scores[names[model - 1]] = _rounded([_score(without, b) for b in _batches(rows)])

    # No benign model may match, and one that came near unseen shows how near others can come.
    nearest = max((score.value + score.error for score in overall.values()), default=0.0)
    raised = [min(score.value - score.error, _MOST_RAISED_BY_HELD_OUT) for score in unseen]
    line = max([base, nearest, *raised])

    copies = [_score(habits, batch) for batch in _batches(answers[SOURCE])]
    missed = sum(score.bounds(_ALPHA)[0] <= line for score in copies)
    rates = [error_rate("missed_copy", missed, len(copies), "held-out batches, by habits alone")]
    if unseen:
        accused = sum(  # each against the line that it had no part in
            score.bounds(_ALPHA)[0] > max([base, *raised[:index], *raised[index + 1 :]])
            for index, score in enumerate(unseen)
        )
        rates.insert(0, error_rate("false_match", accused, len(unseen), "held-out benign models"))
    return Calibration(
        match_above=round(line, 3),
        no_match_below=round(NO_MATCH_SHARE * float(np.clip(own.value, 0, 1)), 3),
        error_rates=tuple(rates),
        source_scores=_rounded(copies),
        benign_scores={name: benign_scores[name] for name in names if name in benign_scores},
        nearest_benign=round(nearest, 3),
    )


def _held_out(
    corpus: Corpus, public: np.ndarray, panel_size: int, rng: np.random.Generator
) -> Iterator[tuple[int, Habits]]:
    """Each benign model, with a fingerprint trained from scratch without it."""
    for fold in range(min(FOLDS, panel_size) if panel_size > 1 else 0):
        left_out = range(fold + 1, panel_size + 1, FOLDS)
        kept = ~np.isin(corpus.model, left_out)
        habits = Habits(train_extractor(corpus.rows(kept & public), rng), corpus.rows(kept))
        yield from ((model, habits) for model in left_out)


def _score(habits: Habits, rows: Corpus) -> Estimate:
    return habits.score(rows.ngrams, rows.prompt).estimate()


def _batches(rows: Corpus) -> list[Corpus]:
    """One model's replies in batches that share none, each with one reply a question."""
    _, question = numbered(rows.prompt)
    left = np.arange(len(question))
    batches: list[np.ndarray] = []
    while len(batches) < _MOST_BATCHES:
        firsts = left[np.unique(question[left], return_index=True)[1]]
        if len(firsts) < (question.max() + 1) * 0.75:
            break
        ends = np.linspace(0, len(firsts), max(1, len(firsts) // BATCH) + 1).astype(int)
        batches += [firsts[start:end] for start, end in pairwise(ends)]
        left = np.setdiff1d(left, firsts)
    return [rows.rows(b) for b in batches[:_MOST_BATCHES] if len(b) >= _FEWEST_QUESTIONS]


def _rounded(scores: list[Estimate]) -> tuple[float, ...]:
    return tuple(round(score.value, 3) for score in scores)
