"""Training the extractor, so that replies of one model lie together and others lie apart."""

import numpy as np
from scipy import optimize, sparse, special

from ...errors import InputError
from ...text.ngrams import averager, unit_rows, weighted_columns
from .corpus import Corpus
from .extractor import StyleExtractor

FEWEST_QUESTIONS = 3  # an n-gram seen on fewer is about a question, not a style
MOST_NGRAMS = 16_384
NUISANCE_DIRECTIONS = 64
STEPS = 8
PENALTY = 0.02
MOST_LOG_GAIN = 1.0


def train_extractor(corpus: Corpus, rng: np.random.Generator) -> StyleExtractor:
    by_question = averager(corpus.question, len(corpus.prompts)) @ corpus.style.present
    counts = np.bincount(by_question.indices, minlength=len(corpus.style.keys))
    commonest = np.argsort(-counts, kind="stable")[:MOST_NGRAMS]
    columns = np.sort(commonest[counts[commonest] >= FEWEST_QUESTIONS])
    if not len(columns):
        raise InputError("The replies have no wording in common, so there is nothing to learn.")
    present = corpus.style.present[:, columns]
    model = corpus.models.searchsorted(corpus.model)

    def weighted(weights: np.ndarray) -> sparse.csr_array:
        return unit_rows(weighted_columns(present, weights))

    weights = _first_weights(present, model)
    half = rng.permutation(len(corpus.prompts))[corpus.question] % 2
    weights *= _contrastive_gains(weighted(weights), model, half)
    noise = _nuisance_directions(weighted(weights), model, rng)
    # Through the stored form, so that what is calibrated is exactly what will be loaded.
    return StyleExtractor.from_tensors(
        StyleExtractor(corpus.style.keys[columns], weights, noise).tensors()
    )


def _means(rows: sparse.csr_array, model: np.ndarray, models: int) -> np.ndarray:
    return (averager(model, models) @ rows).toarray()


def _first_weights(present: sparse.csr_array, model: np.ndarray) -> np.ndarray:
    """Even out the n-grams' noise, and damp those that all but name a model.

    One stock phrase brings dozens of the latter, and unrelated models often share it.
    """
    rates = _means(present, model, model.max() + 1)
    overall = rates.mean(0)
    between = rates.var(0) * len(rates) / max(len(rates) - 1, 1)
    telling = between / ((rates * (1 - rates)).mean(0) + 1e-3)
    return (overall * (1 - overall) + 0.02) ** -0.5 * (1 + telling / 0.05) ** -0.3


def _contrastive_gains(rows: sparse.csr_array, model: np.ndarray, half: np.ndarray) -> np.ndarray:
    """A factor for each n-gram's weight, learned with the InfoNCE loss."""
    sides = [(rows[half == side], model[half == side]) for side in (0, 1)]
    means = [_means(*side, model.max() + 1) for side in sides]
    tasks = [(*sides[0], means[1]), (*sides[1], means[0])]
    logits = tasks[0][0] @ means[1].T - np.square(means[1]).sum(1) / 2
    scale = 2 / (float((logits - logits.mean(1, keepdims=True)).std()) + 1e-6)

    def objective(log_gains: np.ndarray) -> tuple[float, np.ndarray]:
        losses, gradients = zip(*(info_nce(log_gains, *task, scale) for task in tasks), strict=True)
        penalty = PENALTY * log_gains
        return sum(losses) + penalty @ log_gains / 2, sum(gradients) + penalty

    start, options = np.zeros(rows.shape[1]), {"maxiter": STEPS}
    limits = optimize.Bounds(-MOST_LOG_GAIN, MOST_LOG_GAIN)
    found = optimize.minimize(objective, start, jac=True, bounds=limits, options=options)
    return np.exp(found.x).astype(np.float32)


def info_nce(
    log_gains: np.ndarray,
    rows: sparse.csr_array,
    model: np.ndarray,
    means: np.ndarray,
    scale: float,
) -> tuple[float, np.ndarray]:
    """The loss and its gradient.

    A reply's positive is the mean of its own model on other questions, and its negatives are the
    other models' means. Easy pairs soon cost nothing, so the gains go to telling lookalikes apart.
    """
    scaled = means * (scale * np.exp(2 * log_gains)).astype(means.dtype)
    log_shares = special.log_softmax(rows @ scaled.T - (scaled * means).sum(1) / 2, axis=1)
    own = np.arange(len(model)), model
    errors = np.exp(log_shares)
    errors[own] -= 1
    by_mean = (rows.T @ errors).T - errors.sum(0)[:, None] * means / 2
    return -float(log_shares[own].mean()), 2 * (by_mean * scaled).sum(0, float) / len(model)


def _nuisance_directions(
    rows: sparse.csr_array, model: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The main ways in which one model's replies differ, such as subject and length.

    Each is scaled so that taking it out leaves it as weak as the weakest one found.
    """
    average = averager(model, model.max() + 1)
    wanted = max(1, min(NUISANCE_DIRECTIONS, len(model) // 8, rows.shape[1] // 2))

    def centred(by_row: np.ndarray) -> np.ndarray:
        return by_row - (average @ by_row)[model]

    probes = rng.standard_normal((len(model), wanted + 8), dtype=np.float32)
    for _ in range(2):  # randomised subspace iteration
        probes = np.linalg.qr(centred(rows @ (rows.T @ centred(probes))))[0]
    sketch = rows.T @ centred(probes)
    variances, turns = np.linalg.eigh(sketch.T @ sketch)
    variances, turns = variances[-wanted:].clip(min=1e-3), turns[:, -wanted:]
    return sketch @ turns * np.sqrt((1 - variances[0] / variances) / variances)
