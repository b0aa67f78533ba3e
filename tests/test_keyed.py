"""What the methods with a secret key share."""

import json
import stat
from dataclasses import replace

import numpy as np
import pytest
from huggingface_hub import ModelCard
from toy_mark import suspect

import cotsrf_hub as ch
from cotsrf_hub import methods
from cotsrf_hub.hub.cards import model_card_files
from cotsrf_hub.hub.format import encode_content, encode_index
from cotsrf_hub.hub.privacy import public_copy
from cotsrf_hub.methods.keyed import Key, conclude, private_tensors, redrawn_p_value
from cotsrf_hub.methods.keyed.sinusoid import find_sinusoid, marked_share, selected, wave
from cotsrf_hub.records import ModelFacts
from cotsrf_hub.sealing import seal_keyed

KEY = Key.new(2**80)
WORDS = [f"secret-word-{number}" for number in range(200)]


@pytest.fixture
def mark(tmp_path, monkeypatch):
    monkeypatch.setitem(methods._METHODS, "toy", "toy_mark:ToyMark")
    seal_keyed(
        "toy",
        KEY,
        ModelFacts("org/source", "hub"),
        settings={"strength": 2.0},
        probes=[ch.Reply(word, "0") for word in WORDS],
        private_tensors={"hidden": np.arange(6.0).reshape(2, 3).T},
        out=tmp_path / "mark",
    )
    return ch.load_fingerprint(tmp_path / "mark")


def test_a_key_gives_the_values_that_stored_marks_rely_on():
    assert KEY.uniform("phase", ["the", "a"]).round(8).tolist() == [0.01921281, 0.15886037]
    assert KEY.stream("halves", 5)[:2].round(8).tolist() == [0.45407208, 0.66332433]
    assert KEY.uniform("phase", ["a"]) == KEY.uniform("phase", ["the", "a"])[1]
    assert KEY.uniform("selection", ["a"]) != KEY.uniform("phase", ["a"])
    assert KEY.secret.hex() not in repr(KEY)
    assert Key.new() != Key.new()
    assert KEY.bound_to(b"a").secret.hex()[:12] == "5037d18d9a19"
    assert KEY.bound_to(b"a") != KEY.bound_to(b"b")


def test_a_mark_is_found_early_and_its_absence_only_at_the_end(mark):
    marked, clean = (ch.verify(mark, suspect(KEY, strength), seed=0) for strength in (2, 0))
    assert (marked.outcome, marked.alpha) == ("match", 0.001)
    assert marked.p_value <= 0.001 / marked.looks
    assert marked.queries <= 32
    assert (clean.outcome, clean.queries) == ("no_match", 200)
    assert "not found" in clean.reason
    assert "no proof of independence" in str(clean)


def test_wrong_keys_are_fooled_at_the_stated_rate_by_correlated_probes():
    rng = np.random.default_rng(0)
    anchors = np.repeat(WORDS[:70], 10).tolist()
    responses = np.repeat(rng.exponential(size=70) + wave(KEY, WORDS[:70]), 10)
    p_values = np.array(
        [
            find_sinusoid(
                Key.new(2**40 + n), anchors, responses, 0.05, coverage=0.5, read_from=""
            ).p_value
            for n in range(300)
        ]
    )
    assert 0.02 < (p_values <= 0.05).mean() < 0.085
    assert 0.42 < (p_values <= 0.5).mean() < 0.58


def test_the_periodogram_peaks_at_the_keys_frequency():
    responses = selected(KEY, WORDS, 0.5) * wave(KEY, WORDS)
    finding = find_sinusoid(KEY, WORDS, responses, 0.001, coverage=0.5, read_from="numbers")
    (curve,) = finding.curves
    peak = np.linspace(curve.start, curve.stop, len(curve.values))[np.argmax(curve.values)]
    assert peak == pytest.approx(16 / (2 * np.pi), abs=0.15)
    assert finding.statistics["signal_to_noise"] > 10
    assert finding.statistics["correlation"] == pytest.approx(1)
    assert finding.p_value == 1e-5


@pytest.mark.parametrize("decoy", [1.0, 1 - 1e-12, np.nan])
def test_ties_count_against_the_owner(decoy):
    assert redrawn_p_value(1.0, lambda _, count: np.full(count, decoy), KEY, 0.001) == 1


def test_a_small_alpha_gets_enough_decoys_or_is_refused():
    assert redrawn_p_value(1.0, lambda _, count: np.zeros(count), KEY, 5e-6) <= 5e-7
    with pytest.raises(ch.InputError, match="Raise alpha"):
        redrawn_p_value(1.0, lambda _, count: np.zeros(count), KEY, 1e-8)


def test_a_marked_share_stays_a_probability():
    assert marked_share(np.array([0, 1]), np.array([-1, 1]), 0.2) == pytest.approx([0, 1])
    assert marked_share(0.5, 1, 0.2) == pytest.approx(0.9 / 1.4)


@pytest.mark.parametrize(
    ("p_value", "shortfall", "outcome"),
    [
        (0.001, None, "match"),
        (0.0005, "Too few.", "match"),
        (0.005, None, "inconclusive"),
        (0.02, None, "no_match"),
        (0.5, "Too few.", "inconclusive"),
    ],
)
def test_outcomes(p_value, shortfall, outcome):
    assert conclude(p_value, 0.001, "seen", shortfall=shortfall).outcome == outcome


def test_too_few_probes_or_one_answer_to_all_is_inconclusive(mark):
    assert ch.verify(mark, suspect(KEY, 0), max_queries=20, seed=0).outcome == "inconclusive"
    assert "never vary" in ch.verify(mark, lambda _: "1").reason


def test_only_the_owner_can_read_the_key_and_nothing_published_holds_it(mark):
    assert stat.S_IMODE((mark.folder / "reserve/reserve.json").stat().st_mode) == 0o600
    assert private_tensors(mark)["hidden"].tolist() == [[0, 3], [1, 4], [2, 5]]
    public = public_copy(mark)
    files = encode_content(public)
    files |= {"index": encode_index(public, files)} | model_card_files(public, "me/mark", None)
    published = b"".join(files.values()).decode(errors="replace")
    assert not any(secret in published for secret in [*mark.reserve.secrets.values(), *WORDS])
    card = ModelCard(files["README.md"].decode())
    assert card.data["cotsrf"]["reserve_hash"] in card.text
    assert "cotsrf-fingerprint" not in card.data.tags  # or a search would offer it to strangers
    assert "| strength | 2.0 |" in card.text


def test_a_published_copy_tests_only_with_the_revealed_key(mark, tmp_path):
    public, asked = public_copy(mark), []
    with pytest.raises(ch.InputError, match="needs the secret key"):
        ch.verify(public, asked.append)
    assert not asked
    revealed = ch.reveal_reserve(mark, tmp_path / "revealed.json")
    assert ch.verify(public, suspect(KEY, 2), reserve=revealed).outcome == "match"


def test_settings_cannot_be_changed_after_the_commitment(mark):
    config = mark.extractor.config | {"strength": 3.0}
    changed = replace(mark, extractor=replace(mark.extractor, config=config))
    with pytest.raises(ch.FingerprintError, match="these settings"):
        ch.verify(changed, suspect(KEY, 2))


def test_the_report_plots_the_periodogram_holds_no_key_and_can_be_rescored(mark, tmp_path):
    verdict = ch.verify(mark, suspect(KEY, 2), seed=0)
    report = verdict.save_report(tmp_path / "report.html").read_text()
    evidence = (tmp_path / "report.json").read_text()
    assert "Scargle periodogram" in report
    assert "<polyline" in report
    assert "behave alike" not in report
    assert KEY.secret.hex() not in report + evidence + json.dumps(verdict.to_dict())
    redone = ch.rescore(tmp_path / "report.json", mark)
    assert (redone.reproduced, redone.p_value) == (True, verdict.p_value)
    assert redone.strength == verdict.strength
    assert f"allowing for {verdict.looks} looks" in redone.strength


def test_a_report_holds_no_secret_reply_and_always_warns_of_its_prompts(mark, tmp_path, caplog):
    for _ in range(2):  # the second time, every prompt is spent
        caplog.clear()
        verdict = ch.verify(mark, suspect(KEY, 0), seed=0)
        verdict.save_evidence(tmp_path / "evidence.json")
        assert not verdict.source_replies
        assert "learns the 200 reserve questions" in caplog.text


def test_calls_for_another_kind_of_fingerprint_say_so(mark, fp):
    with pytest.raises(ch.InputError, match="use plant_toy"):
        ch.enroll(str, method="toy")
    with pytest.raises(ch.InputError, match="holds no mark"):
        ch.load_mark(fp)
    with pytest.raises(ch.InputError, match="made from replies"):
        ch.stress_test(mark, str)
