"""Texts as sets of hashed n-grams, and the sparse arithmetic on them.

Stored extractors hold these hashes, so changing one is a change of format.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from .passages import Passages
from .tokens import START, Tokens, shingles

STYLE_LENGTHS = (1, 2, 3)
CONTENT_LENGTHS = (1, 2, 3, 4)
QUESTION_BITS = np.uint64(20)  # the low bits of a content key, which hold its question's number


@dataclass(frozen=True)
class Ngrams:
    """Which n-grams occur in which text: a 0/1 matrix with one column for each of `keys`."""

    keys: np.ndarray  # sorted
    present: sparse.csr_array

    @classmethod
    def found(cls, count: int, rows: np.ndarray, hashes: np.ndarray) -> Self:
        """From the text and the hash of each occurrence, in `count` texts."""
        order = hashes.view(np.int64).argsort()  # one sort gives both the keys and the columns
        hashes = hashes.view(np.int64)[order]
        is_new = np.ones(len(hashes) + 1, bool)
        is_new[1:-1] = hashes[1:] != hashes[:-1]
        starts = np.flatnonzero(is_new).astype("i4" if len(hashes) < 2**31 else "i8")
        shape = (count, len(starts) - 1)
        present = sparse.csc_array((np.ones(len(rows), bool), rows[order], starts), shape).tocsr()
        present.sum_duplicates()
        return cls(hashes[starts[:-1]], present.astype(np.float32))

    def rows(self, which: np.ndarray) -> Self:
        return type(self)(self.keys, self.present[which])

    def within(self, keys: np.ndarray) -> sparse.csr_array:
        """The matrix with one column for each of another sorted list of keys."""
        places, known = find(self.keys, keys)
        kept = self.present[:, np.flatnonzero(known)]
        theirs = places[known].astype(kept.indices.dtype)
        shape = (kept.shape[0], len(keys))
        return sparse.csr_array((kept.data, theirs[kept.indices], kept.indptr), shape=shape)


def style_ngrams(passages: Passages) -> Ngrams:
    """How a model writes: its words and punctuation with their case, and how it opens."""
    return token_ngrams(passages.tokens, STYLE_LENGTHS)


def token_ngrams(tokens: Tokens, lengths: Iterable[int]) -> Ngrams:
    firsts, texts = tokens.counts.cumsum() - tokens.counts, np.arange(tokens.count)
    form, row = np.insert(tokens.form, firsts, START), np.insert(tokens.row, firsts, texts)
    return Ngrams.found(tokens.count, *_occurrences(form, row, lengths))


def content_ngrams(passages: Passages, numbers: np.ndarray | None = None) -> Ngrams:
    """What a model says: n-grams in lower case that are not in the prompt.

    Each question has its own keys, so replies to different questions share none. `numbers` gives
    each prompt the number that it has in other passages.
    """
    tokens, prompts = passages.tokens, passages.prompt_tokens
    numbers = (np.arange(prompts.count) if numbers is None else numbers).astype(np.uint64)

    def keys(texts: Tokens, question: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, hashes = _occurrences(texts.folded, texts.row, CONTENT_LENGTHS)
        return rows, hashes >> QUESTION_BITS << QUESTION_BITS | question[rows]

    rows, found = keys(tokens, numbers[passages.question])
    ngrams = Ngrams.found(tokens.count, rows, found)
    places, is_quoted = find(keys(prompts, numbers)[1].view(np.int64), ngrams.keys)
    is_own = np.ones(len(ngrams.keys), np.float32)
    is_own[places[is_quoted]] = 0
    ngrams.present.data[:] = is_own[ngrams.present.indices]
    ngrams.present.eliminate_zeros()
    return ngrams


def _occurrences(
    hashes: np.ndarray, row: np.ndarray, lengths: Iterable[int]
) -> tuple[np.ndarray, np.ndarray]:
    starts, found = zip(*(shingles(hashes, row, length) for length in lengths), strict=True)
    return row[np.concatenate(starts)], np.concatenate(found)


def find(keys: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place of each key in a sorted array, and whether it is there."""
    places = among.searchsorted(keys).clip(max=len(among) - 1)
    return places, among[places] == keys if len(among) else np.zeros(len(keys), bool)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(row_dots(matrix, matrix)) + np.float32(1e-9)
    return _with_values(matrix, matrix.data * np.repeat(1 / lengths, np.diff(matrix.indptr)))


def weighted_columns(matrix: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """A product with a diagonal matrix would be slower, and would leave the rows unsorted."""
    return _with_values(matrix, matrix.data * weights[matrix.indices])


def row_dots(left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
    return (_with_values(left, left.data**2) if left is right else left * right).sum(axis=1)


def gram(matrix: sparse.csr_array) -> np.ndarray:
    """Every row's product with every row. Common columns are most of the work, and faster dense."""
    common = np.bincount(matrix.indices, minlength=matrix.shape[1]) > matrix.shape[0] // 16
    dense, rare = matrix[:, np.flatnonzero(common)].toarray(), matrix[:, np.flatnonzero(~common)]
    return dense @ dense.T + (rare @ rare.T).toarray()


def averager(groups: np.ndarray, count: int) -> sparse.csr_array:
    """The matrix that averages rows by their group number. An empty group averages to zero."""
    shares = (1 / np.bincount(groups)[groups]).astype(np.float32)
    # 64-bit indices would spread to every product, at the price of a copy each time.
    places = groups.astype(np.int32), np.arange(len(groups), dtype=np.int32)
    return sparse.csr_array((shares, places), shape=(count, len(groups)))


def _with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    # SciPy sorts indices in place, so two matrices must not share them.
    return sparse.csr_array((values, matrix.indices.copy(), matrix.indptr), shape=matrix.shape)
