"""DeepJudge's metrics and verdicts, on made-up models. None of it needs torch."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import rel_entr

from cotsrf_hub.methods.deepjudge.casebook import Case, Casebook, Profile, Suite
from cotsrf_hub.methods.deepjudge.judging import Standing, judge, peers_of, standing_of
from cotsrf_hub.methods.deepjudge.metrics import distances
from cotsrf_hub.methods.keyed import measurement
from cotsrf_hub.records import Reply

TESTS = 32
CASES = [Case(f"seed {n}", f"adversarial {n}", f"exciting {n}", n) for n in range(TESTS)]
BUILD = {"family": "gpt2", "size": "1 layers of 16", "tokenizer": "abc"}
RIGHT = np.resize(["yes", "yes", "no", "no"], 2 * TESTS)
ALL = list(range(TESTS))


def answers(rng, fooled, slips=0.0):
    """Wrong on a share `slips` of the seeds, and a share `fooled` of the adversarial cases."""
    wrong = rng.random(2 * TESTS) < np.resize([slips, fooled], 2 * TESTS)
    return np.where(wrong, np.where(RIGHT == "yes", "no", "yes"), RIGHT).tolist()


def profile(rng, fooled=0.3, slips=0.0):
    outputs = rng.normal(size=(TESTS, TESTS))
    return Profile(answers(rng, fooled, slips), None, outputs, outputs @ outputs.T, BUILD)


def casebook(seed=0, references=19, labels=("no", "yes")):
    rng = np.random.default_rng(seed)
    suite = Suite(CASES, list(labels), 0, TESTS)
    return Casebook(suite, profile(rng, fooled=1), [profile(rng) for _ in range(references)])


def said(book, texts, **fields):
    return [Reply(*pair, **fields) for pair in zip(book.suite.prompts, texts, strict=True)]


def test_metrics_follow_their_definitions():
    rng = np.random.default_rng(0)
    p, q = rng.dirichlet([1, 1, 1], (2, 2 * TESTS))
    one, other = (
        replace(profile(rng, fooled), scores=[{"a": a, "b": b} for a, b, _ in rows])
        for fooled, rows in [(1, p), (0.3, q)]
    )
    x, y = one.neurons, other.neurons
    on, also_on = ((h - h.min(1)[:, None]) / np.ptp(h, 1)[:, None] > 0.5 for h in (x, y))
    cx, cy, norm = x - x.mean(0), y - y.mean(0), np.linalg.norm
    expected = {
        "RobD": (other.answers == RIGHT)[1::2].mean(),
        "JSD": (rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)).sum(1).mean() / 2,
        "LOD": norm(x - y, axis=1).mean(),
        "LAD": (on != also_on).sum(1).mean(),
        "NOD": abs(np.diag(x - y)).mean(),
        "NAD": np.diag(on != also_on).mean() * TESTS,
        "1-CKA": 1 - norm(cx.T @ cy) ** 2 / norm(cx.T @ cx) / norm(cy.T @ cy),
    }
    found = {name: matrix[0, 1] for name, matrix in distances([one, other], ALL).items()}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_no_more_than_k_of_exchangeable_models_rank_kth_or_better(seed):
    book = casebook(seed, references=20)
    from_outside = [Profile(reference.answers) for reference in book.references]
    for models in (book.references, from_outside):
        matrices = distances([book.source, *models], ALL)
        standings = [standing_of(matrices, number) for number in range(1, 21)]
        ranks = np.sort([1 + standing.rivals for standing in standings])
        assert (ranks >= np.arange(1, 21)).all()
        assert not any(standing.voted_copy and not standing.rivals for standing in standings)


def test_a_copy_matches_but_not_a_model_that_is_merely_wrong_as_often():
    book, rng = casebook(), np.random.default_rng(1)
    copy = judge(book, said(book, answers(rng, fooled=0.9)), 0.05)
    assert (copy.outcome, copy.p_value) == ("match", 0.05)
    for share in [1.0, 0.8, *[0.5] * 20]:
        assert judge(book, said(book, answers(rng, share, share)), 0.05).outcome != "match"


@pytest.mark.parametrize(
    ("ayes", "noes", "copy"),
    [
        ("LOD LAD NOD NAD", "RobD JSD 1-CKA", True),
        ("RobD JSD LOD", "LAD NOD NAD 1-CKA", False),
        ("RobD JSD", "", True),
        ("RobD JSD", "1-CKA", False),
        ("1-CKA", "", False),
    ],
)
def test_the_vote_is_unanimous_unless_single_neurons_agree(ayes, noes, copy):
    found = dict.fromkeys(ayes.split(), 0) | dict.fromkeys(noes.split(), 1)
    assert Standing(found, dict.fromkeys(found, 1), False, 0).voted_copy == copy


def test_only_able_references_that_share_what_the_suspect_shares_count():
    book, rng = casebook(references=4), np.random.default_rng(1)
    foreign = {"family": "llama", "size": "other", "tokenizer": "other"}
    book.references.extend(replace(profile(rng), build=foreign) for _ in range(15))
    book.references.extend(profile(rng, slips=0.5) for _ in range(3))
    assert peers_of(book, BUILD) == peers_of(book, {}) == 4
    assert peers_of(book, foreign | {"tokenizer": "abc"}) == 4
    assert peers_of(book, foreign) == 19
    finding = judge(book, said(book, book.source.answers), 0.05)
    assert (finding.outcome, finding.p_value, finding.hopeless) == ("inconclusive", 0.2, True)


def test_a_model_that_is_as_near_to_a_reference_as_to_the_source_is_not_matched():
    book = casebook()
    suspect = book.source.answers.copy()
    suspect[1:17:2] = RIGHT[1:17:2]
    assert judge(book, said(book, suspect), 0.05).outcome == "match"
    book.references[0].answers[:] = suspect
    book.references[0].answers[17:25:2] = RIGHT[17:25:2]
    finding = judge(book, said(book, suspect), 0.05)
    assert (finding.outcome, finding.statistics["votes"]) == ("inconclusive", 2)


def test_samples_give_their_commonest_answer_and_never_clear_a_suspect():
    book, rng = casebook(labels=()), np.random.default_rng(1)
    samples = [said(book, answers(rng, 0.7, 0.3), temperature=1.5) for _ in range(15)]
    assert judge(book, [reply for one in samples for reply in one], 0.05).outcome == "match"
    stranger = answers(rng, 0.2)
    assert judge(book, said(book, stranger), 0.05).outcome == "no_match"
    assert judge(book, said(book, stranger, temperature=1.5), 0.05).outcome == "inconclusive"


def test_too_few_empty_cached_or_stray_replies_are_inconclusive():
    book = casebook()
    whole = said(book, book.source.answers)
    cases = [[], whole[:30], whole[:2] * 50, whole[::2], [Reply("other", "yes")] * 64]
    cases += [
        said(book, [text] * 2 * TESTS) for text in ("", "yes", "maybe", "[" * 900 + "]" * 900)
    ]
    assert {judge(book, replies, 0.05).outcome for replies in cases} == {"inconclusive"}


NUMBERS = st.floats() | st.integers() | st.just(10**400)
JUNK = st.recursive(
    NUMBERS | st.none() | st.sampled_from(["yes", "no", ""]) | NUMBERS.map(lambda n: [n] * TESTS),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["yes", "no", "label", "score", "family"]), inner)
    ),
    max_leaves=4,
)
FIELDS = st.dictionaries(st.sampled_from(["text", "scores", "neurons", "gram", "build"]), JUNK)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(FIELDS, min_size=1, max_size=3), st.booleans(), st.sampled_from([(), ("no", "yes")])
)
def test_junk_never_crashes_or_matches(values, as_measured, labels):
    book = casebook(references=4, labels=labels)
    replies = [
        measurement(prompt, fields)
        if as_measured
        else Reply(prompt, json.dumps(fields.get("scores")))
        for prompt, fields in zip(book.suite.prompts, values * 2 * TESTS, strict=False)
    ]
    assert judge(book, replies, 0.2).outcome != "match"


def test_judging_replies_imports_no_torch():
    code = "import sys, cotsrf_hub.methods.deepjudge; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
