"""The distances between models. Each metric is a matrix over all of them, NaN where unknown."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from .casebook import Profile

OUTSIDE = ("RobD", "JSD")
NEURON_WISE = ("LOD", "LAD", "NOD", "NAD")
CKA = "1-CKA"


def distances(profiles: Sequence[Profile], taken: list[int]) -> dict[str, np.ndarray]:
    """Over the tests that were `taken`. The source is the first of `profiles`."""
    prompts = [prompt for test in taken for prompt in (2 * test, 2 * test + 1)]
    targets = (slice(None), range(len(taken)), taken)  # each case's own neuron
    answers = [p.answers and [p.answers[n] for n in prompts] for p in profiles]
    scores = [p.scores and [p.scores[n] for n in prompts] for p in profiles]
    if any(said and not scored for said, scored in zip(answers, scores, strict=True)):
        scores = [[{answer: 1.0} for answer in said] if said else None for said in answers]
    neurons = [None if p.neurons is None else p.neurons[taken].astype(float) for p in profiles]
    grams = [None if p.gram is None else p.gram[np.ix_(taken, taken)] for p in profiles]
    return {
        "RobD": _between(answers, lambda a: pdist(_fooled(a)[:, None])),
        "JSD": _between(scores, lambda s: np.mean([_jsd(each) for each in s.T], 0)),
        "LOD": _between(neurons, lambda h: _mean_over_tests(h, "euclidean")),
        "LAD": _between(neurons, lambda h: _mean_over_tests(_active(h), "cityblock")),
        "NOD": _between(neurons, lambda h: pdist(h[targets], "cityblock") / len(taken)),
        "NAD": _between(neurons, lambda h: pdist(_active(h)[targets], "hamming") * h.shape[-1]),
        CKA: _between(grams, _cka_distance),
    }


def _between(values: Sequence[Any], pairs: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`pairs` of the models that have a value. Without the source's, none is of use."""
    matrix = np.full((len(values), len(values)), np.nan)
    known = [number for number, value in enumerate(values) if value is not None]
    if len(known) > 1 and known[0] == 0:
        matrix[np.ix_(known, known)] = squareform(pairs(np.array([values[n] for n in known])))
    return matrix


def _fooled(answers: np.ndarray) -> np.ndarray:
    """Each model's share of wrong adversarial answers, where it is right on the seed.

    Over all tests, a model that is always wrong would look like the source. For the same reason
    the share is never of fewer than half of them.
    """
    labels = answers[0, ::2]
    right = answers[:, ::2] == labels
    return (right & (answers[:, 1::2] != labels)).sum(1) / right.sum(1).clip(len(labels) / 2)


def _jsd(scores: Sequence[dict[str, float]]) -> np.ndarray:
    """On one prompt. What a model leaves unlisted is one further outcome."""
    names = list(dict.fromkeys(name for row in scores for name in row))
    listed = np.array([[row.get(name, 0.0) for name in names] for row in scores])
    unlisted = (1 - listed.sum(1)).clip(0)
    roots = pdist(np.column_stack([listed, unlisted]), "jensenshannon")
    return np.nan_to_num(roots) ** 2  # rounding can take the root of a tiny negative number


def _mean_over_tests(outputs: np.ndarray, metric: str) -> np.ndarray:
    return np.mean([pdist(test, metric) for test in outputs.swapaxes(0, 1)], 0)


def _active(outputs: np.ndarray) -> np.ndarray:
    """The neurons in the upper half of their layer's range."""
    return outputs > (outputs.min(-1, keepdims=True) + outputs.max(-1, keepdims=True)) / 2


def _cka_distance(grams: np.ndarray) -> np.ndarray:
    """One less linear CKA (Kornblith et al., 2019), the cosine of two centred Gram matrices."""
    centring = np.eye(grams.shape[1]) - 1 / grams.shape[1]
    cosine_distances = pdist((centring @ grams @ centring).reshape(len(grams), -1), "cosine")
    return np.nan_to_num(cosine_distances, nan=1)  # a dead layer is like no other
