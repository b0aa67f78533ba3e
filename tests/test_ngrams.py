"""Hashed n-grams and the sparse shortcuts, against sets and dense arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from cotsrf_hub.records import Reply
from cotsrf_hub.text.ngrams import (
    averager,
    content_ngrams,
    gram,
    row_dots,
    style_ngrams,
    token_ngrams,
    unit_rows,
    weighted_columns,
)
from cotsrf_hub.text.passages import Passages
from cotsrf_hub.text.tokens import Tokens, is_among

quick = settings(derandomize=True, max_examples=40, deadline=None)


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


def test_groups_are_averaged_and_an_empty_one_is_zero(dense):
    means = averager(np.arange(40) % 2 * 2, 3) @ dense
    assert np.allclose(means, [dense[::2].mean(0), np.zeros(60), dense[1::2].mean(0)], atol=1e-6)


@pytest.mark.parametrize("count", [0, 1, 500])
def test_is_among_tells_apart_hashes_with_the_same_top_bits(count):
    hashes = np.random.default_rng(0).integers(2**64, size=1000, dtype=np.uint64)
    hashes = np.concatenate([hashes, hashes ^ np.uint64(1)])
    assert np.flatnonzero(is_among(hashes, hashes[:count])).tolist() == list(range(count))


def shared(ngrams):
    """How many n-grams each text shares with each."""
    return (ngrams.present @ ngrams.present.T).toarray().tolist()


def runs(words, lengths):
    return {tuple(words[i : i + n]) for n in lengths for i in range(len(words) - n + 1)}


@pytest.mark.parametrize("texts", [["a b c a", "", "c d"], ["", ""]])
def test_within_other_keys_keeps_the_shared_ngrams(texts):
    def keys(text):
        return set(token_ngrams(Tokens.of([text]), (1,)).keys) - {start}

    (start,) = token_ngrams(Tokens.of([""]), (1,)).keys
    letters = dict(sorted((*keys(letter), letter) for letter in "aczy"))
    within = token_ngrams(Tokens.of(texts), (1,)).within(np.array(list(letters)))
    assert within.toarray().tolist() == [[x in text for x in letters.values()] for text in texts]


@quick
@given(
    st.lists(st.lists(st.sampled_from(["a", "A", "b", "ab", "7", "81"]), max_size=7), min_size=1)
)
def test_style_ngrams_keep_case_and_the_opening_but_not_numbers(texts):
    passages = Passages.of([Reply("Why?", " ".join(text)) for text in texts])
    sets = [runs(["^", *("0" if w.isdigit() else w for w in text)], (1, 2, 3)) for text in texts]
    assert shared(style_ngrams(passages)) == [[len(a & b) for b in sets] for a in sets]


@quick
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a b why", "b 7 how"]),
            st.lists(st.sampled_from(["a", "A", "b", "c", "7", "81"]), max_size=9),
        ),
        min_size=1,
    )
)
def test_content_ngrams_fold_case_and_belong_to_one_question_but_not_to_its_prompt(replies):
    def expected(prompt, words):
        own = runs([word.lower() for word in words], range(1, 5))
        return {(prompt, run) for run in own - runs(prompt.split(), range(1, 5))}

    passages = Passages.of([Reply(prompt, " ".join(words)) for prompt, words in replies])
    sets = [expected(*reply) for reply in replies]
    assert shared(content_ngrams(passages)) == [[len(a & b) for b in sets] for a in sets]


@quick
@given(st.text(min_size=1), st.text(min_size=1))
def test_any_text_reads_the_same_alone_and_in_company(text, other):
    for read in (style_ngrams, content_ngrams):
        together = read(Passages.of([Reply(other, text), Reply(text, other)]))
        alone = read(Passages.of([Reply(other, text)]))
        assert set(together.keys[together.present[[0]].indices]) == set(
            alone.keys[alone.present.indices]
        )


def test_hashes_stay_as_stored_extractors_expect():
    keys = style_ngrams(Passages.of([Reply("How many?", "Step 1: count the cats, 猫.\n")])).keys
    assert (len(keys), int(np.bitwise_xor.reduce(keys))) == (27, 2633088753984392042)
