import itertools
import json
import math
from dataclasses import replace

import pytest
from servers import Raw, StandIn
from writers import Writer, panel, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub.hub.privacy import public_copy
from cotsrf_hub.hub.reserve import spent_prompts
from cotsrf_hub.methods import cot


def test_a_copy_matches_and_the_verdict_explains_itself(fp):
    suspect = Writer("source", seed=1)
    verdict = ch.verify(fp, suspect, seed=0)
    assert verdict.outcome == "match"
    assert verdict.interval[0] > verdict.threshold
    assert verdict.queries == len(suspect.asked) == len(set(suspect.asked)) < 48  # the cap
    for expected in ("MATCH", f"{verdict.score:.2f}", "threshold", "sibling", "Next"):
        assert expected in str(verdict)
    assert set(verdict.statistics) == {"content", "style", "style nearness", "kl"}
    details = dict(verdict.details())
    assert fp.revision in details["Fingerprint"]
    assert all(name in details["Parts"] for name in verdict.statistics)


@pytest.mark.parametrize("style", ["benign-0", *(f"stranger-{n}" for n in range(6))])
def test_other_models_are_cleared(fp, style):
    verdict = ch.verify(fp, Writer(style, seed=1), seed=0)
    assert verdict.outcome == "no_match"
    assert "no proof of independence" in str(verdict)


def test_fine_tunes_match_as_related_and_a_heavy_one_is_not_cleared(fp):
    def verdict(drift):
        suspect = Writer("source", seed=1, drift=drift)
        return ch.verify(fp, recording(suspect, fp.references.prompts[:48]))

    verdicts = [verdict(drift) for drift in (0, 0.45, 0.9)]
    assert [(v.outcome, v.relation) for v in verdicts] == [
        ("match", "same"),
        ("match", "related"),
        ("inconclusive", None),
    ]
    assert ch.verify(fp, Writer("source", drift=0.1), seed=0).outcome == "match"


def test_a_lookalike_in_the_panel_never_matches_though_it_follows_the_same_path():
    benign = panel() | {"lookalike": Writer("source", drift=0.2, seed=2)}
    fp = ch.enroll(Writer("source"), benign, seed=2**70)
    for seed in range(3, 8):
        assert ch.verify(fp, Writer("source", drift=0.2, seed=seed), seed=seed).outcome != "match"
    assert ch.verify(fp, Writer("source", seed=1), seed=0).outcome == "match"


def test_the_reserve_is_asked_first_and_then_counts_as_spent(fp):
    first, second = Writer("stranger"), Writer("stranger")
    assert ch.verify(fp, first, max_queries=5).questions == {"reserve": 5}
    assert spent_prompts(fp) == set(first.asked)
    ch.verify(fp, second, max_queries=5)
    assert not set(first.asked) & set(second.asked)
    replayed = ch.verify(fp, recording(first, first.asked[:5]))
    assert replayed.questions == {"spent reserve": 5}


def test_a_public_copy_gives_verdicts_too(fp):
    verdict = ch.verify(public_copy(fp), Writer("source", seed=1), seed=0)
    assert (verdict.outcome, list(verdict.questions)) == ("match", ["public"])


def test_fresh_questions_catch_a_copy_that_recognises_the_enrolled_ones(fp):
    enrolled, copy, decoy = set(fp.references.prompts), Writer("source", seed=1), Writer("decoy")

    def evasive(prompt):
        return (decoy if prompt in enrolled else copy)(prompt)

    assert ch.verify(fp, evasive, seed=0).outcome == "no_match"
    for questions in (48, ch.generate_questions(48, 9)):
        verdict = ch.verify(fp, evasive, questions=questions, seed=0)
        assert (verdict.outcome, list(verdict.questions)) == ("match", ["fresh"])


def test_prompts_of_another_kind_are_inconclusive_and_cost_nothing(fp):
    moods, things = ("sad", "long", "funny", "short"), ("rain", "love", "cats", "home", "the sea")
    poems = [f"Write me a {mood} poem about {thing}." for mood in moods for thing in things]
    suspect = Writer("source", seed=1)
    live = ch.verify(fp, suspect, questions=poems)
    assert (live.outcome, live.queries, suspect.asked) == ("inconclusive", 0, [])
    assert "another kind" in ch.verify(fp, recording(suspect, poems)).reason


def test_a_saved_fingerprint_gives_the_same_verdict(fp, tmp_path):
    replies = recording(Writer("source", seed=1), fp.references.prompts[:20] + prompts(10, 3))
    before = ch.verify(fp, replies)
    after = ch.verify(fp.save(tmp_path / "fp"), replies)
    assert (after.score, after.interval, after.revision) == (
        before.score,
        before.interval,
        before.revision,
    )


@pytest.mark.parametrize("says_so", [True, False])
def test_a_cap_on_length_is_not_read_as_a_style(fp, says_so):
    def capped(model, asked):
        reason = "length" if says_so else None
        return ch.verify(fp, [ch.Reply(p, model(p)[:215], finish_reason=reason) for p in asked])

    enrolled, fresh = fp.references.prompts[:25], prompts(80, 3)
    # It is 0.3 if the references are not cut to the same length.
    assert capped(Writer("source", seed=1), fresh).statistics["style nearness"] > 0.45
    assert capped(Writer("source", seed=1), enrolled).outcome == "match"
    for asked in (enrolled, fresh):
        assert capped(Writer("stranger"), asked).outcome != "match"


def test_windows_line_breaks_change_nothing(fp):
    clean = recording(Writer("source", seed=1), prompts(20, 3))
    windows = [row | {"response": row["response"].replace("\n", "\r\n")} for row in clean]
    assert ch.verify(fp, windows).score == ch.verify(fp, clean).score


numbers = itertools.count(1000)
A_REAL_REPLY = Writer("source")(prompts(1)[0])


@pytest.mark.parametrize(
    ("suspect", "cause"),
    [
        (lambda prompt: "", "empty"),
        (lambda prompt: None, "empty"),
        (lambda prompt: "42", "too short"),
        (lambda prompt: A_REAL_REPLY, "canned"),
        (lambda prompt: prompt, "canned"),
        (lambda prompt: f"Sorry, I cannot help with: {prompt}", "canned"),
        (lambda prompt: f"Upstream failed; quote request ab{next(numbers)}f.", "canned"),
    ],
)
def test_unusable_replies_never_give_a_verdict(fp, suspect, cause):
    verdict = ch.verify(fp, suspect)
    assert (verdict.outcome, verdict.queries) == ("inconclusive", 16)
    assert cause in verdict.reason
    assert sum(verdict.unusable.values()) == 16
    assert math.isnan(verdict.score)
    assert json.loads(json.dumps(verdict.to_dict(), allow_nan=False))["score"] is None


def test_many_samples_of_few_questions_are_little_evidence(fp):
    verdict = ch.verify(fp, recording(Writer("source", seed=1), prompts(4), samples=40))
    assert verdict.outcome == "inconclusive"
    assert "there are 4" in verdict.reason


def test_a_cached_reply_does_not_narrow_the_interval(fp):
    once = recording(Writer("source", seed=1), prompts(10))
    assert ch.verify(fp, once * 20).interval == ch.verify(fp, once).interval


def test_a_wrong_key_and_a_web_page_are_errors(fp):
    with (
        StandIn(Writer("source"), key="right") as server,
        pytest.raises(ch.ModelError, match="401"),
    ):
        ch.verify(fp, ch.Endpoint(server.url, api_key="wrong"))
    with (
        StandIn(intercept=lambda request: Raw(200, "<html>Sign in</html>")) as server,
        pytest.raises(ch.ModelError, match="HTML"),
    ):
        ch.verify(fp, server.url)


def test_only_an_unfinished_verification_resumes(fp):
    def asked():
        return [request.body["messages"][0]["content"] for request in server.requests]

    with StandIn(Writer("source", drift=0.35)) as server:
        options = {"alpha": 1e-9, "max_queries": 12}
        rounds = ch.verify_in_rounds(fp, server.url, **options)
        assert next(rounds).queries == 5
        rounds.close()
        assert ch.verify(fp, server.url, **options).queries == 12
        assert len(asked()) == len(set(asked())) == 12
        ch.verify(fp, server.url, **options)
        assert len(asked()) == 24


def test_stopping_early_keeps_alpha(fp, monkeypatch):
    """With both lines at a relative's true score, every match is sampling noise."""
    relative = Writer("source", drift=0.35)
    pool = {row["prompt"]: row["response"] for row in recording(relative, prompts(1500, 4))}
    true_score = ch.verify(fp, [ch.Reply(*pair) for pair in pool.items()]).score
    lines = {"match_above": true_score, "no_match_below": true_score}
    fusion, calibration = replace(cot.fitted(), **lines), replace(fp.manifest.calibration, **lines)
    monkeypatch.setattr(cot, "fitted", lambda: fusion)
    at_the_line = replace(fp, manifest=replace(fp.manifest, calibration=calibration))
    verdicts = [
        ch.verify(
            at_the_line, pool.get, questions=list(pool)[start : start + 24], alpha=0.2, seed=0
        )
        for start in range(0, 1440, 24)
    ]
    assert {verdict.threshold for verdict in verdicts} == {true_score}
    assert sum(verdict.outcome == "match" for verdict in verdicts) <= 0.2 * len(verdicts)


@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": 0.7}, {"max_queries": 0}])
def test_bad_limits_are_refused(fp, options):
    with pytest.raises(ch.InputError, match=next(iter(options))):
        ch.verify(fp, Writer("source"), **options)


def test_a_fingerprint_with_other_tensors_is_refused(fp):
    broken = replace(fp, extractor=replace(fp.extractor, tensors={}))
    with pytest.raises(ch.FingerprintError, match="corrupt"):
        ch.verify(broken, Writer("source"))


@pytest.fixture(scope="module")
def rivals():
    return [
        ch.enroll(Writer(name), panel(), name=name, questions=48, seed=n)
        for n, name in enumerate("ab")
    ]


def test_identify_shares_its_queries_and_divides_alpha(fp, rivals):
    suspect = Writer("b", seed=1)
    found = ch.identify(suspect, [fp, *rivals], seed=0)
    assert found.best is found.verdicts[0]
    assert found.best.source.name == "b"
    assert found.queries == len(suspect.asked) == max(v.queries for v in found.verdicts)
    assert {verdict.alpha for verdict in found.verdicts} == {0.05 / 3}


def test_identify_can_say_none_of_these(fp, rivals):
    found = ch.identify(recording(Writer("stranger-0"), prompts(40, 3)), [fp, *rivals])
    assert found.best is None
    assert "None of these" in str(found)
    scores = [verdict.score for verdict in found.verdicts]
    assert scores == sorted(scores, reverse=True)


def test_a_strangers_name_cannot_command_the_terminal(fp):
    fp.manifest = replace(fp.manifest, source=replace(fp.manifest.source, name="evil\x1b[2J"))
    found = ch.identify(recording(Writer("source", seed=1), prompts(8, 3)), [fp])
    for shown in (str(found), str(found.verdicts[0]), repr(fp)):
        assert "evil [2J" in shown
