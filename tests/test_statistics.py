"""Our quick formulas against slow, plain ones."""

import itertools

import numpy as np
import pytest
from cotsrf_hub.methods.cot.habits import Habits
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as scipy_stats
from writers import Writer, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub import stats
from cotsrf_hub.methods.cot.corpus import Corpus
from cotsrf_hub.methods.cot.extractor import HabitExtractor
from cotsrf_hub.text.ngrams import Ngrams, Passage, habit_ngrams
from cotsrf_hub.text.screening import passages

quick = settings(derandomize=True, max_examples=40, deadline=None)


def mean_over_pairs(left, right):
    return np.mean([a @ b for i, a in enumerate(left) for j, b in enumerate(right) if i != j])


@quick
@given(st.integers(0, 10**6), st.integers(4, 12))
def test_leaving_out_equals_recomputing(seed, size):
    rows = np.random.default_rng(seed).normal(size=(size, 3))
    subsets = [rows, *(np.delete(rows, i, axis=0) for i in range(size))]
    means = stats.with_each_left_out(rows[:, 0])
    np.testing.assert_allclose(means, [subset[:, 0].mean() for subset in subsets], atol=1e-12)
    assert stats.jackknife_error(means) == pytest.approx(scipy_stats.sem(rows[:, 0]))
    pairs = stats.pairs_with_each_left_out(rows @ rows.sum(0) - (rows * rows).sum(1))
    np.testing.assert_allclose(pairs, [mean_over_pairs(s, s) for s in subsets], atol=1e-12)


def test_pair_variance_is_unbiased_whatever_the_mean():
    rng = np.random.default_rng(0)
    samples = rng.normal(loc=3, scale=2, size=(3000, 8, 5))
    estimates = [stats.pair_variance(rows @ rows.T) for rows in samples]
    assert np.mean(estimates) == pytest.approx(5 * 2**4, rel=0.04)


@quick
@given(st.integers(1, 5000))
def test_looks_rise_to_the_cap(most):
    sizes = stats.looks(most)
    assert sizes == sorted(set(sizes))
    assert (sizes[0], sizes[-1]) == (min(most, 8), most)
    assert all(later <= 1.5 * size for size, later in itertools.pairwise(sizes))


@quick
@given(st.integers(1, 60), st.floats(0, 1))
def test_error_rates_have_the_exact_interval(count, share):
    errors = round(share * count)
    rate = stats.error_rate("false_match", errors, count, "models")
    assert (rate.low, rate.high) == pytest.approx(
        scipy_stats.binomtest(errors, count).proportion_ci()
    )


@quick
@given(st.lists(st.lists(st.sampled_from("abc"), max_size=7), min_size=1, max_size=5))
def test_shared_ngrams_are_counted_exactly(texts):
    present = Ngrams.of((texts, (1, 3))).present
    sets = [
        {tuple(text[i : i + n]) for n in (1, 3) for i in range(len(text) - n + 1)} for text in texts
    ]
    assert (present @ present.T).toarray().tolist() == [[len(a & b) for b in sets] for a in sets]


@quick
@given(st.text(), st.text())
def test_any_text_reads_the_same_alone_and_in_company(text, other):
    together = habit_ngrams([Passage(other, text), Passage(text, other)])
    alone = habit_ngrams([Passage(other, text)])
    assert set(together.keys[together.present[[0]].indices]) == set(alone.keys)


def test_hashes_stay_as_stored_extractors_expect():
    keys = habit_ngrams([Passage("How many cats?", "Step 1: count the cats.\n")]).keys
    assert (len(keys), int(np.bitwise_xor.reduce(keys))) == (78, 4843143931317032330)


@pytest.mark.parametrize("fresh", [False, True])
def test_the_habit_score_is_the_cosine_over_different_questions(fp, fresh):
    extractor = HabitExtractor.from_tensors(fp.extractor.tensors)
    references, enrolled = fp.public, fp.public.prompts
    asked = prompts(12, 5) if fresh else enrolled[:12]
    replies = ch.read_replies(recording(Writer("source", drift=0.6), asked))

    def vectors(replies):
        features = extractor(habit_ngrams(passages(replies, 2000)))
        # An imaginary part makes the plain product subtract the noise.
        return np.hstack([features.ngrams.toarray(), 1j * features.noise])

    def by_question(replies):
        rows, of = vectors(replies), np.array([reply.prompt for reply in replies])
        return np.array([rows[of == prompt].mean(0) for prompt in enrolled])

    crowd = np.mean([by_question(side) for side in references.benign.values()], axis=0)
    habit, theirs = by_question(references.source) - crowd, vectors(replies)
    if fresh:
        along = theirs.mean(0) @ habit.mean(0) - mean_over_pairs(crowd, habit)
        spread = mean_over_pairs(theirs, theirs) - 2 * theirs.mean(0) @ crowd.mean(0)
        spread += mean_over_pairs(crowd, crowd)
    else:
        along = mean_over_pairs(theirs - crowd[:12], habit)
        spread = mean_over_pairs(theirs - crowd[:12], theirs - crowd[:12])
    strength = mean_over_pairs(habit, habit).real
    expected = along.real / np.sqrt(strength * max(spread.real, 0.8 * strength))

    habits = Habits(extractor, Corpus.of(references, 2000, habit_ngrams))
    score = habits.score(habit_ngrams(passages(replies, 2000)), asked)
    assert score.values[0] == pytest.approx(expected, abs=1e-4)
