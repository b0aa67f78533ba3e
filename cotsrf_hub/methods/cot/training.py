"""Training the extractor, so that replies of one model lie together and others lie apart."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.optim.adam import adam

from ...errors import InputError
from ...text.ngrams import averager, unit_rows, weighted_columns
from .corpus import Corpus, numbered
from .extractor import HabitExtractor

FEWEST_QUESTIONS = 4  # an n-gram seen on fewer is about a question, not a habit
MOST_NGRAMS = 32_768
NOISE_DIRECTIONS = 96
STEPS = 25
PENALTY = 1.0
COMMON_RATE = 0.25


def train_extractor(corpus: Corpus, rng: np.random.Generator) -> HabitExtractor:
    counts = corpus.question_counts()
    commonest = np.argsort(-counts, kind="stable")[:MOST_NGRAMS]
    columns = np.sort(commonest[counts[commonest] >= FEWEST_QUESTIONS])
    if not len(columns):
        raise InputError("The replies have no wording in common, so there is nothing to learn.")
    present = corpus.ngrams.present[:, columns]
    _, model = np.unique(corpus.model, return_inverse=True)

    def weighted(weights: np.ndarray) -> sparse.csr_array:
        return unit_rows(weighted_columns(present, weights))

    weights = _first_weights(present, model)
    weights *= _contrastive_gains(weighted(weights), model, numbered(corpus.prompt)[1], rng)
    noise = _noise_directions(weighted(weights), model, rng)
    # Through the stored form, so that what is calibrated is exactly what will be loaded.
    return HabitExtractor.from_tensors(
        HabitExtractor(corpus.ngrams.keys[columns], weights, noise).tensors()
    )


def _means(rows: sparse.csr_array, model: np.ndarray, models: int) -> np.ndarray:
    return (averager(model, models) @ rows).toarray()


def _first_weights(present: sparse.csr_array, model: np.ndarray) -> np.ndarray:
    """Even out the n-grams' noise, and damp those that all but name a model.

    One choice of format brings dozens of the latter, and unrelated models often share it.
    """
    rates = _means(present, model, model.max() + 1)
    overall = rates.mean(0)
    telling = rates.var(0, ddof=1) / ((rates * (1 - rates)).mean(0) + 1e-3)
    return (overall * (1 - overall) + 0.02) ** -0.5 * (1 + telling / 0.05) ** -0.3


def _contrastive_gains(
    rows: sparse.csr_array, model: np.ndarray, question: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A factor for each n-gram's weight, learned with the InfoNCE loss.

    A reply's positive is the mean of its own model on other questions, and its negatives are the
    other models' means. Easy pairs soon cost nothing, so the gains go to telling lookalikes apart.
    """
    rates = np.bincount(rows.indices, minlength=rows.shape[1]) / rows.shape[0]
    with torch.inference_mode(False), torch.enable_grad():
        # Rare n-grams move little, or the gains would learn the accidents of these very replies.
        freedom = torch.from_numpy(np.minimum(rates / COMMON_RATE, 1).astype(np.float32))
        log_gains = torch.zeros(rows.shape[1], dtype=torch.float32, requires_grad=True)
        log_sharpness = torch.zeros((), dtype=torch.float32, requires_grad=True)
        steppers = _adam(log_gains, 0.05), _adam(log_sharpness, 0.15)
        scale = None
        for _ in range(STEPS):
            anchors = rng.permutation(question.max() + 1)[question] % 3 == 0
            means = torch.from_numpy(_means(rows[~anchors], model[~anchors], model.max() + 1))
            scaled = means * (2 * freedom * log_gains).exp()
            nearness = _SparseProduct.apply(rows[anchors], scaled.T) - (scaled * means).sum(1) / 2
            scale = scale or 2 / ((nearness - nearness.mean(1, keepdim=True)).std().item() + 1e-6)
            loss = torch.nn.functional.cross_entropy(
                nearness * scale * log_sharpness.exp(), torch.from_numpy(model[anchors])
            )
            (loss + PENALTY * log_gains.square().mean()).backward()
            for step in steppers:
                step()
        return (freedom * log_gains).detach().exp().numpy()


def _adam(parameter: torch.Tensor, rate: float) -> Callable[[], None]:
    """Takes a step of Adam. `torch.optim.Adam` would first import the compiler, for a second."""
    mean, square, steps = torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros(())
    usual = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
    usual |= {"amsgrad": False, "maximize": False}

    @torch.no_grad()
    def step() -> None:
        gradient, parameter.grad = parameter.grad, None
        adam([parameter], [gradient], [mean], [square], [], [steps], lr=rate, **usual)

    return step


class _SparseProduct(torch.autograd.Function):
    """SciPy's sparse product, which is several times faster than torch's on a CPU."""

    @staticmethod
    def forward(context: Any, rows: sparse.csr_array, dense: torch.Tensor) -> torch.Tensor:
        context.rows = rows
        return torch.from_numpy(rows @ dense.detach().numpy())

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, torch.from_numpy(context.rows.T @ gradient.numpy())


def _noise_directions(
    rows: sparse.csr_array, model: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The main ways in which one model's replies differ: subject, length, lists or prose.

    Each is scaled so that taking it out leaves it as weak as the weakest one found.
    """
    average = averager(model, model.max() + 1)
    wanted = max(1, min(NOISE_DIRECTIONS, len(model) // 8, rows.shape[1] // 2))

    def centred(by_row: np.ndarray) -> np.ndarray:
        return by_row - (average @ by_row)[model]

    probes = rng.standard_normal((len(model), wanted + 8), dtype=np.float32)
    for _ in range(2):  # randomised subspace iteration
        probes = np.linalg.qr(centred(rows @ (rows.T @ centred(probes))))[0]
    sketch = rows.T @ centred(probes)
    variances, turns = np.linalg.eigh(sketch.T @ sketch)
    variances, turns = variances[-wanted:].clip(min=1e-3), turns[:, -wanted:]
    return sketch @ turns * np.sqrt((1 - variances[0] / variances) / variances)
