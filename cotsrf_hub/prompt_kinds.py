"""Are these prompts of the same kind as those? A model's habits change with what it is asked."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .ngrams import Passage, row_dots, word_ngrams
from .stats import Estimate, jackknife_error, pairs_with_each_left_out, with_each_left_out

FARTHEST = 0.25
_ENOUGH = 256
_TEMPLATE_RATE = 0.9
_ALPHA = 0.005


def prompt_distance(enrolled: Sequence[str], asked: Sequence[str]) -> Estimate:
    """A chi-square distance between the rates of words and word pairs: about 0 within one kind.

    It is relative to the wording outside any template, so a shared template hides no difference.
    """
    ours, theirs = (sorted(side)[:: -(-len(side) // _ENOUGH)] for side in (enrolled, asked))
    texts = [Passage("", prompt.lower()[-2000:]) for prompt in [*ours, *theirs]]
    present = word_ngrams(texts, (1, 2)).present
    count, rates = len(ours), present[: len(ours)].mean(axis=0)
    weights = 1 / (present.mean(axis=0) + 0.05)
    squares = weights * (rates**2 - rates * (1 - rates) / (count - 1))  # free of sampling noise
    rows = present[count:]
    weighted = rows @ sparse.diags_array(weights)
    among_theirs = pairs_with_each_left_out(weighted @ rows.sum(axis=0) - row_dots(weighted, rows))
    distances = among_theirs - 2 * with_each_left_out(weighted @ rates) + squares.sum()
    distances /= max(squares[rates < _TEMPLATE_RATE].sum(), 1)
    return Estimate(float(distances[0]), jackknife_error(distances), len(theirs))


def of_another_kind(enrolled: Sequence[str], asked: Sequence[str]) -> bool:
    asked = list(set(asked))
    if len(asked) < 4 or set(asked) <= set(enrolled):
        return False
    return prompt_distance(enrolled, asked).bounds(_ALPHA)[0] > FARTHEST
