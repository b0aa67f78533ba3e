"""Are these prompts of the same kind as those? A model's style changes with what it is asked."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from .questions import COT_PROMPT, generate_questions
from .questions.generator import KINDS, Kind
from .stats import Estimate, jackknife_error, pairs_with_each_left_out, with_each_left_out
from .text.ngrams import Ngrams, row_dots, token_ngrams, weighted_columns
from .text.tokens import Tokens

FARTHEST = 0.3
_ENOUGH = 256
_TEMPLATE_RATE = 0.9
_ALPHA = 0.02


def prompt_distance(enrolled: Sequence[str], asked: Sequence[str]) -> Estimate:
    """A chi-square distance between the rates of words and word pairs: about 0 within one kind.

    It is relative to the wording outside any template, so a shared template hides no difference.
    """
    ours, theirs = _read_enrolled(tuple(enrolled)), _read(asked)
    keys = np.union1d(ours.keys, theirs.keys)
    count, rates, rows = ours.present.shape[0], ours.within(keys).mean(axis=0), theirs.within(keys)
    weights = 1 / (rates + 0.05)
    squares = weights * (rates**2 - rates * (1 - rates) / (count - 1))  # free of sampling noise
    weighted = weighted_columns(rows, weights)
    among_theirs = pairs_with_each_left_out(weighted @ rows.sum(axis=0) - row_dots(weighted, rows))
    distances = among_theirs - 2 * with_each_left_out(weighted @ rates) + squares.sum()
    distances /= max(squares[rates < _TEMPLATE_RATE].sum(), 1)
    return Estimate(float(distances[0]), jackknife_error(distances), rows.shape[0])


def of_another_kind(enrolled: Sequence[str], asked: Sequence[str]) -> bool:
    asked = list(set(asked))
    if len(asked) < 4 or set(asked) <= set(enrolled):
        return False
    return prompt_distance(enrolled, asked).bounds(_ALPHA)[0] > FARTHEST


def nearest_kind(prompts: Sequence[str]) -> Kind:
    """The kind of generated question most like `prompts`, however far off; "mixed" for none."""
    if not prompts:
        return "mixed"
    keys, rates = _rates_of_kinds()
    own = _read([prompt.replace(COT_PROMPT, "") for prompt in prompts]).within(keys).mean(axis=0)
    # Not `prompt_distance`: its weights come from the prompts, and mislead where those are few.
    distances = ((rates - own) ** 2 / (rates.mean(axis=0) + 0.05)).sum(axis=1)
    return KINDS[distances.argmin()]


@cache
def _rates_of_kinds() -> tuple[np.ndarray, np.ndarray]:
    """The n-grams of generated questions, and their rates in each of `KINDS`."""
    samples = [_read(generate_questions(_ENOUGH, 0, kind=kind)) for kind in KINDS]
    keys = np.unique(np.concatenate([sample.keys for sample in samples]))
    return keys, np.stack([sample.within(keys).mean(axis=0) for sample in samples])


def _read(prompts: Sequence[str]) -> Ngrams:
    sample = sorted(prompts)[:: -(-len(prompts) // _ENOUGH)]
    return token_ngrams(Tokens.of([prompt.lower()[-2000:] for prompt in sample]), (1, 2))


_read_enrolled = lru_cache(maxsize=64)(_read)
