"""Texts as sets of hashed n-grams. Case, punctuation and line breaks are kept: they carry habits.

Stored extractors hold these hashes, so changing one is a change of format.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Self
from zlib import crc32

import numpy as np
from scipy import sparse

from .passages import Passages
from .tokens import START, Tokens, shingles

STYLE_LENGTHS = (1, 2, 3)
CONTENT_LENGTHS = (1, 2, 3, 4)
QUESTION_BITS = np.uint64(20)  # the low bits of a content key, which hold its question's number

_TOKEN = re.compile(r"[^\W\d_]+|\d+|\n| {2,}|[^\w\s]|_")
_PHRASE = re.compile(r"[^\W\d_]+(?:[ '][^\W\d_]+)*")
_NUMBER = re.compile(r"\d+")
_START, _END = "<start>", "<end>"
_MIX = np.uint64(0x9E3779B97F4A7C15)
# Words that say nothing of the subject, so a reply's use of them is never an echo of its prompt.
_FUNCTION_WORDS = frozenset(
    """a an the this that these those each every some any no all both either neither other another
    such many much more most few less several i me my we us our you your he him his she her it its
    they them their who whom whose which what there here one is are was were be been being am has
    have had having do does did can could may might must shall should will would s t re ve ll d m
    not and or but so yet nor if then else because since as while when where whether although
    though unless until than however therefore thus hence also of in on at by for with from to
    into onto over under about after before between through during without within per up down out
    off like first second third next finally now only just very too how why let""".split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Passage:
    """The part of a reply that is scored. `whole` is false if the reply went on, or was cut off."""

    prompt: str
    text: str
    whole: bool = True


@dataclass(frozen=True)
class Ngrams:
    """Which n-grams occur in which text: a 0/1 matrix with one column for each of `keys`."""

    keys: np.ndarray  # sorted
    present: sparse.csr_array

    @classmethod
    def of(cls, *views: tuple[Sequence[Sequence[str]], Iterable[int]]) -> Self:
        """Each view is the tokens of every text, and the lengths of n-gram to take from them."""
        found = [_hash_ngrams(salt, *view) for salt, view in enumerate(views)]
        rows, hashes = (np.concatenate(part) for part in zip(*chain(*found), strict=True))
        return cls.found(len(views[0][0]), rows, hashes)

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
        places = self.keys.searchsorted(keys)
        theirs = np.flatnonzero(self.keys.searchsorted(keys, "right") > places)
        kept = self.present[:, places[theirs]]
        theirs = theirs.astype(kept.indices.dtype)
        shape = (kept.shape[0], len(keys))
        return sparse.csr_array((kept.data, theirs[kept.indices], kept.indptr), shape=shape)


def style_ngrams(passages: Passages) -> Ngrams:
    """How a model writes: its words and punctuation with their case, and how it opens."""
    tokens = passages.tokens
    firsts, texts = tokens.counts.cumsum() - tokens.counts, np.arange(tokens.count)
    form, row = np.insert(tokens.form, firsts, START), np.insert(tokens.row, firsts, texts)
    return Ngrams.found(tokens.count, *_occurrences(form, row, STYLE_LENGTHS))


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
    quoted = np.sort(keys(prompts, numbers)[1].view(np.int64))
    places = ngrams.keys.searchsorted(quoted)
    is_own = np.ones(len(ngrams.keys) + 1, np.float32)
    is_own[places[ngrams.keys.searchsorted(quoted, "right") > places]] = 0
    ngrams.present.data[:] = is_own[ngrams.present.indices]
    ngrams.present.eliminate_zeros()
    return ngrams


def _occurrences(
    hashes: np.ndarray, row: np.ndarray, lengths: Iterable[int]
) -> tuple[np.ndarray, np.ndarray]:
    starts, found = zip(*(shingles(hashes, row, length) for length in lengths), strict=True)
    return row[np.concatenate(starts)], np.concatenate(found)


def habit_ngrams(passages: Sequence[Passage]) -> Ngrams:
    """How a model writes: its words, its words with the subject blanked out, and its layout."""
    words = [_words(passage) for passage in passages]
    blanked = [_blank_subject(w, p.prompt) for w, p in zip(words, passages, strict=True)]
    layout = [_layout(passage) for passage in passages]
    return Ngrams.of((words, (1, 2, 3)), (blanked, (1, 2, 3)), (layout, (2, 3, 4)))


def word_ngrams(passages: Sequence[Passage], lengths: Iterable[int]) -> Ngrams:
    return Ngrams.of(([_words(passage) for passage in passages], lengths))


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


def _words(passage: Passage) -> list[str]:
    return _framed(_TOKEN.findall(_NUMBER.sub("0", passage.text)), passage)


def _blank_subject(words: list[str], prompt: str) -> list[str]:
    subject = {word for word in _TOKEN.findall(prompt.lower()) if word.isalpha()} - _FUNCTION_WORDS
    return [
        ("<Subject>" if word[0].isupper() else "<subject>") if word.lower() in subject else word
        for word in words
    ]


def _layout(passage: Passage) -> list[str]:
    text = _NUMBER.sub("0", passage.text)
    return _framed(_PHRASE.sub(lambda run: "A" if run[0][0].isupper() else "a", text), passage)


def _framed(tokens: Iterable[str], passage: Passage) -> list[str]:
    return [_START, *tokens, *[_END] * passage.whole]


@lru_cache(maxsize=1 << 17)
def _token_hash(token: str) -> int:
    return crc32(token.encode(errors="replace"))


def _hash_ngrams(
    salt: int, texts: Sequence[Sequence[str]], lengths: Iterable[int]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each length, the row and the hash of every n-gram, over all texts at once."""
    tokens = np.fromiter(map(_token_hash, chain(*texts)), np.uint64)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in texts])
    hashes, found, wanted = tokens + np.uint64((salt + 1) << 40), [], set(lengths)
    for length in range(1, max(wanted) + 1):
        if length > 1:
            hashes = hashes[:-1] * _MIX + tokens[length - 1 :]
        if length in wanted:
            starts = rows[: len(hashes)]
            inside = starts == rows[length - 1 :]
            found.append((starts[inside], hashes[inside]))
    return found
