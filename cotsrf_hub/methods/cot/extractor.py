"""The trained extractor: a weight for each n-gram, and the nuisance directions to shrink."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ...errors import FingerprintError
from ...text.ngrams import Ngrams, gram, row_dots, unit_rows, weighted_columns

_LARGEST = 1e4  # far above any trained value, and far below an overflow


@dataclass(frozen=True)
class Features:
    """Rows whose inner product is that of `ngrams` less that of `noise`.

    That equals shrinking the nuisance directions, without making the n-grams dense.
    """

    ngrams: sparse.csr_array
    noise: np.ndarray

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.ngrams - other.ngrams, self.noise - other.noise)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.ngrams[rows], self.noise[rows])

    def mixed(self, weights: sparse.csr_array) -> Self:
        """Weighted sums of rows."""
        return type(self)(sparse.csr_array(weights @ self.ngrams), weights @ self.noise)

    def row_dots(self, other: Self) -> np.ndarray:
        return row_dots(self.ngrams, other.ngrams) - (self.noise * other.noise).sum(1)

    def dots_with(self, other: Self, each: int) -> np.ndarray:
        """`row_dots`, with each row of `other` standing for `each` rows in a row."""
        ours, theirs = self.ngrams, other.ngrams.toarray()
        row = np.repeat(np.arange(ours.shape[0]) // each, np.diff(ours.indptr))
        products = sparse.csr_array(
            (ours.data * theirs[row, ours.indices], ours.indices, ours.indptr), ours.shape
        )
        return products.sum(axis=1) - (self.noise * other.noise.repeat(each, 0)).sum(1)

    def gram(self) -> np.ndarray:
        return gram(self.ngrams) - self.noise @ self.noise.T


@dataclass(frozen=True)
class StyleExtractor:
    keys: np.ndarray  # the hashes of its n-grams, sorted
    weights: np.ndarray
    noise: np.ndarray  # n-grams by directions

    def __call__(self, ngrams: Ngrams) -> Features:
        weighted = unit_rows(weighted_columns(ngrams.within(self.keys), self.weights))
        return Features(weighted, weighted @ self.noise)

    def tensors(self) -> dict[str, np.ndarray]:
        return {"keys": self.keys, "weights": self.weights, "noise": self.noise.astype(np.float16)}

    @classmethod
    def from_tensors(cls, tensors: dict[str, np.ndarray]) -> Self:
        keys, weights, noise = (tensors.get(n, np.empty(())) for n in ("keys", "weights", "noise"))
        if not (
            (keys.ndim, weights.ndim, noise.ndim, keys.dtype) == (1, 1, 2, np.int64)
            and 0 < len(keys) == len(weights) == len(noise)
            and (keys[1:] > keys[:-1]).all()
            and all((abs(values) < _LARGEST).all() for values in (weights, noise))
        ):
            raise FingerprintError("This fingerprint is corrupt: its tensors are no cot extractor.")
        return cls(keys, weights.astype(np.float32), noise.astype(np.float32))
