"""The default method: its cohort, its questions, its relation, and fingerprints from strangers."""

import random
from dataclasses import replace

import numpy as np
import pytest
from writers import Writer, panel, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub.hub.privacy import public_copy

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def notes(fp):
    return "; ".join(fp.manifest.notes)


def test_one_benign_model_given_four_times_counts_once():
    benign = {f"host-{n}": Writer("benign-0", seed=n) for n in range(4)}
    fp = ch.enroll(Writer("source"), benign, questions=48, seed=0)
    assert "4 count as 1" in notes(fp)
    assert "a panel of only 1" in notes(fp)
    assert "false_match" not in [rate.name for rate in fp.manifest.calibration.error_rates]
    assert ch.verify(fp, Writer("source", seed=1), seed=0).outcome == "match"


def test_a_benign_model_added_twice_counts_once():
    fp = ch.enroll(Writer("source"), panel(2), questions=48, seed=0)
    wider = ch.add_benign(fp, {"again": Writer("benign-1", seed=1), "new": Writer("benign-2")})
    assert wider.extractor.config["cohort"] == [[1], [2, 3], [4]]
    counts = {rate.name: rate.count for rate in wider.manifest.calibration.error_rates}
    assert counts["false_match"] == 3


def babbler(seed):
    """Cannot answer: its words have nothing to do with the question."""
    dice, words = random.Random(seed), [a + b for a in "bdgklmprsz" for b in ("ax", "oo", "ib")]
    return lambda prompt: " ".join(dice.choices(words, k=70))


def wordy(style, seed=0):
    """Without a cohort, it takes long replies to show even a close copy."""
    write = Writer(style, seed=seed)
    return lambda prompt: "\n".join(write(prompt) for _ in range(7))


def test_a_model_that_cannot_answer_is_left_out_of_the_cohort():
    fp = ch.enroll(Writer("source"), {"feeble": babbler(0)} | panel(2), questions=32, seed=0)
    assert fp.extractor.config["cohort"] == [[2], [3]]
    assert "1 of the 3 benign models" in notes(fp)


def test_beside_a_panel_that_cannot_answer_able_strangers_do_not_match():
    benign = {f"feeble-{n}": babbler(n) for n in range(4)}
    fp = ch.enroll(wordy("source"), benign, seed=0)
    assert "only a close copy can be found" in notes(fp)
    for number in range(6):
        verdict = ch.verify(fp, wordy(f"stranger-{number}"), seed=0)
        assert verdict.outcome != "match"
        assert "No benign model" in verdict.reason
    copy = recording(wordy("source", seed=1), fp.references.prompts)
    assert ch.verify(fp, copy).outcome == "match"


def test_questions_that_all_models_answer_alike_are_asked_last():
    asked = prompts(40)
    dull = set(asked[::2])

    def model(style):
        own, common = Writer(style), Writer("common", seed=style)
        return lambda prompt: (common if prompt in dull else own)(prompt)

    benign = {name: model(name) for name in panel()}
    fp = ch.enroll(model("source"), benign, questions=asked, seed=0)
    for copy in (fp, public_copy(fp)):
        suspect = Writer("stranger")
        ch.verify(copy, suspect, max_queries=5, seed=0)
        assert len(set(suspect.asked) - dull) == 5


def test_a_clear_copy_can_match_before_eight_queries(fp):
    first = next(ch.verify_in_rounds(fp, Writer("source", seed=1), seed=0))
    assert (first.queries, first.outcome) == (5, "match")


@pytest.mark.parametrize(
    ("suspect", "relation", "headline"),
    [
        (Writer("source", seed=1), "same", "MATCH (same model)"),
        (Writer("source", drift=0.45), "related", "MATCH (related, not shown to be the same"),
        (Writer("stranger-1"), None, "NO MATCH:"),
    ],
)
def test_a_relative_is_not_called_the_same_model(fp, suspect, relation, headline):
    verdict = ch.verify(fp, recording(suspect, fp.references.prompts[:40]))
    assert verdict.relation == relation
    assert str(verdict).startswith(headline)


def test_the_order_of_the_replies_changes_nothing(fp):
    rows = recording(Writer("source", drift=0.4), fp.references.prompts[:15] + prompts(5, 3), 2)
    assert ch.verify(fp, rows[::-1]).interval == pytest.approx(ch.verify(fp, rows).interval, 1e-4)


def test_many_samples_of_one_question_cannot_outvote_the_others(fp):
    first, *others = fp.reserve.references.prompts[:25]
    rows = recording(Writer("source", seed=1), [first], 60) + recording(Writer("stranger"), others)
    assert ch.verify(fp, rows).outcome != "match"


def test_of_a_long_recording_the_enrolled_questions_are_kept(fp):
    asked = prompts(600, 3) + fp.references.prompts[:20]
    verdict = ch.verify(fp, recording(Writer("source", seed=1), asked))
    assert "An even sample of 500" in verdict.reason
    assert "content" in verdict.statistics


def with_lines(fp, **lines):
    calibration = replace(fp.manifest.calibration, **lines)
    return replace(fp, manifest=replace(fp.manifest, calibration=calibration))


def test_a_strangers_lines_can_be_stricter_but_not_laxer(fp):
    asked = fp.references.prompts[:25]
    copy, stranger = (recording(Writer(style, seed=1), asked) for style in ("source", "stranger-1"))
    usual = ch.verify(fp, stranger)
    for line in (-50.0, 50.0):
        verdict = ch.verify(with_lines(fp, match_above=-50.0, no_match_below=line), stranger)
        assert verdict.outcome == ("no_match" if line > 0 else "inconclusive")
        assert verdict.threshold == usual.threshold
        assert verdict.no_match_below == min(line, usual.no_match_below)
    strict = with_lines(fp, match_above=50.0, no_match_below=50.0)
    assert ch.verify(strict, copy).outcome == "inconclusive"


def refused_before_any_query(fp, **parts):
    suspect = Writer("source")
    with pytest.raises(ch.FingerprintError, match="corrupt"):
        ch.verify(replace(fp, extractor=replace(fp.extractor, **parts)), suspect)
    return not suspect.asked


@pytest.mark.parametrize("cohort", [None, "all", [1], [[]], [[0]], [[5]], [[-1]], [["1"]], [[[1]]]])
def test_a_malformed_cohort_is_refused(fp, cohort):
    assert refused_before_any_query(fp, config=fp.extractor.config | {"cohort": cohort})


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("keys", lambda keys: keys[::-1].copy()),
        ("keys", lambda keys: keys.astype(np.float64)),
        ("weights", lambda weights: weights[1:]),
        ("weights", lambda weights: np.full_like(weights, np.nan)),
        ("noise", lambda noise: noise[:, 0].copy()),
        ("noise", lambda noise: np.full_like(noise, np.inf)),
    ],
)
def test_malformed_tensors_are_refused(fp, name, damage):
    tensors = fp.extractor.tensors
    assert refused_before_any_query(fp, tensors=tensors | {name: damage(tensors[name])})


@pytest.mark.parametrize("weight", [0, 1000])
def test_a_strangers_rescaled_weights_accuse_nobody(fp, weight):
    tensors = fp.extractor.tensors | {"weights": fp.extractor.tensors["weights"] * weight}
    theirs = replace(fp, extractor=replace(fp.extractor, tensors=tensors))
    for asked in (fp.references.prompts[:25], prompts(25, 3)):
        assert ch.verify(theirs, recording(Writer("stranger-1"), asked)).outcome != "match"


def test_the_smallest_enrolment_gives_verdicts_without_warnings():
    asked = prompts(16)
    fp = ch.enroll(recording(Writer("source"), asked), [recording(Writer("benign-0"), asked)])
    for copy in (fp, public_copy(fp)):
        assert ch.verify(copy, recording(Writer("source", seed=1), asked)).outcome == "match"
        for questions in (asked[:5], asked, prompts(5, 3)):
            verdict = ch.verify(copy, recording(Writer("stranger-1"), questions))
            assert verdict.outcome != "match"
            assert np.isfinite(verdict.interval).all()


@pytest.mark.parametrize(
    "alphabet", ["😀🎉🚀", "0123456789 ", "*#`", "\\", "ab", "\u0301 ", "\ud83d\x00a ", "猫犬"]
)
def test_rubbish_never_matches_or_warns(fp, alphabet):
    dice = random.Random(0)

    def rubbish(prompt):
        return "".join(dice.choices(alphabet, k=dice.randint(30, 900)))

    for questions in (None, 12):
        assert ch.verify(fp, rubbish, questions=questions, seed=0).outcome != "match"


def test_without_a_cohort_a_copy_is_neither_cleared_nor_given_up():
    fp = ch.enroll(wordy("source"), {f"feeble-{n}": babbler(n) for n in range(4)}, seed=0)
    for seed in range(1, 6):
        verdict = ch.verify(fp, wordy("source", seed=seed), seed=seed)
        assert verdict.outcome != "no_match"
        assert not verdict.hopeless
    assert ch.verify(fp, babbler(9), seed=0).outcome == "no_match"


def test_a_thin_panel_is_no_ground_to_clear_a_fine_tune():
    fp = ch.enroll(Writer("source"), panel(1), questions=48, seed=0)
    for seed in range(1, 6):
        assert ch.verify(fp, Writer("source", drift=0.5, seed=seed), seed=0).outcome != "no_match"


def test_weights_that_would_overflow_are_refused(fp):
    tensors = fp.extractor.tensors | {"weights": fp.extractor.tensors["weights"] * 1e30}
    with pytest.raises(ch.FingerprintError, match="corrupt"):
        ch.verify(replace(fp, extractor=replace(fp.extractor, tensors=tensors)), Writer("source"))
