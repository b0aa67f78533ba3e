"""Our quick formulas against slow, plain ones."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy import stats as scipy_stats
from writers import Writer, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub import stats
from cotsrf_hub.methods.cot.content import FLOOR, Content
from cotsrf_hub.methods.cot.corpus import SOURCE, ReferenceReader
from cotsrf_hub.methods.cot.extractor import StyleExtractor
from cotsrf_hub.methods.cot.features import features
from cotsrf_hub.methods.cot.fusion import fitted
from cotsrf_hub.methods.cot.profile import Profile
from cotsrf_hub.methods.cot.training import info_nce
from cotsrf_hub.references import only
from cotsrf_hub.text.ngrams import QUESTION_BITS
from cotsrf_hub.text.views import View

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


def test_an_earlier_first_look_leaves_the_others_in_place():
    assert stats.looks(48, first=5) == [5, 8, 12, 16, 24, 32, 48]
    assert stats.looks(3, first=5) == [3]


def test_bounds_and_tails_are_scipys():
    bounds = stats.Estimate(2.0, 0.5, count=6).bounds(0.05)
    assert bounds == pytest.approx(scipy_stats.t.interval(0.9, 5, loc=2, scale=0.5))
    tails = [stats.at_least(hits, 9, 0.3) for hits in range(10)]
    assert tails == pytest.approx(scipy_stats.binom.sf(np.arange(10) - 1, 9, 0.3))
    assert stats.at_least(5000, 5000, 0.01) > 0


def test_the_contrastive_loss_and_its_gradient():
    rng = np.random.default_rng(0)
    rows, means = rng.random((12, 6)) * (rng.random((12, 6)) < 0.6), rng.random((3, 6))
    model, log_gains, scale = np.arange(12) % 3, rng.normal(0, 0.5, 6), 1.7

    def plain_loss(log_gains):
        logits = -scale / 2 * np.square((rows[:, None] - means) * np.exp(log_gains)).sum(2)
        return np.mean(np.log(np.exp(logits).sum(1)) - logits[np.arange(12), model])

    loss, gradient = info_nce(log_gains, sparse.csr_array(rows), model, means, scale)
    slopes = [
        (plain_loss(log_gains + h) - plain_loss(log_gains - h)) / 2e-6 for h in np.eye(6) / 1e6
    ]
    assert loss == pytest.approx(plain_loss(log_gains))
    assert gradient == pytest.approx(slopes, abs=1e-6)


WINDOW = 500


@pytest.fixture(scope="module")
def measured(enrolled):
    """An extractor, references with a gap, and a relative's replies: 8 enrolled, then 3 fresh."""
    references = only(enrolled.public, set(enrolled.public.prompts[:12]))
    reader = ReferenceReader.of(references, "response")
    corpus = reader.corpus(View(WINDOW))
    corpus = corpus.rows((corpus.model != 2) | (corpus.question != 1))
    asked = references.prompts[:8] + prompts(3, 5)
    replies = ch.read_replies(recording(Writer("source", drift=0.5), asked))
    sample = reader.sample(reader.unwrapped(replies), View(WINDOW))
    return StyleExtractor.from_tensors(enrolled.extractor.tensors), corpus, sample


def test_content_is_a_cosine_weighted_by_rarity(measured):
    _, corpus, sample = measured

    def ngram_sets(rows):
        ngrams = rows.content.keys >> int(QUESTION_BITS)
        return [set(ngrams[row.nonzero()]) for row in rows.content.present.toarray()]

    cells = {}
    for question, model, found in zip(
        corpus.question, corpus.model, ngram_sets(corpus), strict=True
    ):
        cells.setdefault((question, model), []).append(found)
    users = [{} for _ in corpus.prompts]  # by question and n-gram: how many models use it
    for (question, _), samples in cells.items():
        for ngram in itertools.chain(*samples):
            users[question][ngram] = users[question].get(ngram, 0) + 1 / len(samples)

    def unit(ngrams, question):
        weights = {}
        for ngram in ngrams:
            elsewhere = sum(ngram in used for q, used in enumerate(users) if q != question)
            rarity = np.log((len(users) + 1) / (elsewhere + 1))
            weights[ngram] = rarity / max(users[question].get(ngram, 0), 1) ** 0.5
        length = np.linalg.norm(list(weights.values()))
        return {ngram: weight / length for ngram, weight in weights.items()}

    def overlap(pairs, question):
        units = [(unit(a, question), unit(b, question)) for a, b in pairs]
        cosines = [sum(a[ngram] * b[ngram] for ngram in a.keys() & b) for a, b in units]
        return np.log(np.mean(cosines) + FLOOR) if cosines else np.nan

    content = Content(corpus)
    expected = [
        [overlap(itertools.product([own], cells.get((q, m), [])), q) for m in corpus.models]
        for q, own in zip(sample.question, ngram_sets(sample), strict=True)
    ]
    assert np.isnan(expected).sum() == 1 + 3 * len(corpus.models)
    np.testing.assert_allclose(content.overlaps(sample), expected, atol=1e-4)
    own, benign = cells[0, SOURCE], cells[0, 1]
    expected = [
        overlap(itertools.combinations(own, 2), 0),
        overlap(itertools.product(own, benign), 0),
    ]
    np.testing.assert_allclose(content.between[0, SOURCE, :2], expected, atol=1e-4)


def test_style_takes_products_between_different_questions_only(measured):
    extractor, corpus, sample = measured

    def by_question(rows):
        found = extractor(rows.style)
        # An imaginary part makes the plain product subtract the noise.
        vectors = np.hstack([found.ngrams.toarray(), 1j * found.noise])
        return {q: vectors[rows.question == q].mean(0) for q in set(rows.question)}

    def product(left, right):
        return np.mean([(a @ b).real for q, a in left.items() for r, b in right.items() if q != r])

    masks = [corpus.model == model for model in corpus.models] + corpus.temperature_bands()
    groups, suspect = [by_question(corpus.rows(mask)) for mask in masks], by_question(sample)
    found = Profile(extractor, corpus, WINDOW).measure(sample)
    between = [[product(left, right) for right in groups] for left in groups]
    np.testing.assert_allclose(found.reference_products, between, atol=1e-5)
    products = [[product({q: suspect[q]}, group) for group in groups] for q in sorted(suspect)]
    np.testing.assert_allclose(found.products, products, atol=1e-5)

    distances = product(suspect, suspect) + np.diag(between) - 2 * np.mean(products, 0)
    cohort = distances[1 : len(corpus.models)]
    own = [distances[SOURCE], *distances[len(corpus.models) :]]
    table = features(found)
    assert table["style lead"][0] == pytest.approx(
        (min(cohort) - min(own)) / found.spread, abs=1e-3
    )
    assert table["style nearness"][0] == pytest.approx(
        -np.log(min(own) / found.spread + 0.3), abs=1e-3
    )


def test_the_jackknife_equals_scoring_again_without_each_question(measured):
    extractor, corpus, sample = measured
    profile, count = Profile(extractor, corpus, WINDOW), len(sample.question)
    table = features(profile.measure(sample))
    without = [features(profile.measure(sample.rows(np.arange(count) != n))) for n in range(count)]
    assert {"content", "style"} <= table.keys()
    for name, values in table.items():
        if np.ndim(values):
            expected = [other[name][0] for other in without]
            np.testing.assert_allclose(values[1:], expected, atol=1e-4, err_msg=name)

    scores = [fitted().score(other | {"replies": table["replies"]}).value for other in without]
    error = np.sqrt((count - 1) / count * np.square(scores - np.mean(scores)).sum())
    assert fitted().score(table).error == pytest.approx(error, rel=1e-3)
