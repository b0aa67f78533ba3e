"""The sparse shortcuts, against plain dense arithmetic."""

import numpy as np
import pytest
import torch
from scipy import sparse

from cotsrf_hub.methods.cot.training import _adam
from cotsrf_hub.text.ngrams import Ngrams, gram, row_dots, unit_rows, weighted_columns


@pytest.fixture
def dense():
    """Its columns go from unused to full, and one row is empty."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 60)) * (rng.random((40, 60)) < np.linspace(0, 1, 60) ** 3)
    values[3] = 0
    return values


def test_products_equal_dense_ones(dense):
    matrix, weights = sparse.csr_array(dense), np.arange(60.0)
    assert np.allclose(gram(matrix), dense @ dense.T)
    assert np.allclose(row_dots(matrix, matrix), (dense**2).sum(1))
    assert np.allclose(weighted_columns(matrix, weights).toarray(), dense * weights)
    lengths = np.linalg.norm(dense, axis=1, keepdims=True).clip(min=1e-9)
    assert np.allclose(unit_rows(matrix).toarray(), dense / lengths)


def test_sorting_a_result_leaves_its_source_alone():
    unsorted = sparse.csr_array(([1.0, 2.0], [1, 0], [0, 2]), shape=(1, 2))
    weighted_columns(unsorted, np.ones(2)).sort_indices()
    assert unsorted.toarray().tolist() == [[2, 1]]


@pytest.mark.parametrize("texts", [["abca", "", "cd"], ["", ""]])
def test_within_other_keys_keeps_the_shared_ngrams(texts):
    ours, keys = Ngrams.of((texts, (1,))), Ngrams.of((["aczy"], (1,))).keys
    letters = {Ngrams.of(([letter], (1,))).keys[0]: letter for letter in "aczy"}
    expected = [[letters[key] in text for key in keys] for text in texts]
    assert ours.within(keys).toarray().tolist() == expected


def test_the_training_steps_are_those_of_torchs_optimiser():
    ours, theirs = (torch.tensor([1.0, -2.0], requires_grad=True) for _ in range(2))
    step, optimiser = _adam(ours, 0.05), torch.optim.Adam([theirs], lr=0.05)
    for _ in range(5):
        optimiser.zero_grad()
        (ours.sin().sum() + theirs.sin().sum()).backward()
        step()
        optimiser.step()
    assert torch.equal(ours, theirs)
