"""Anyone can serve the published references, so they must not earn a match."""

from functools import cache

import pytest
from writers import Writer, panel, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub.hub.privacy import public_copy
from cotsrf_hub.hub.reserve import mark_spent

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def replayer(fp, model, edit=str):
    """Serves a published reply where there is one, and otherwise asks `model`."""
    published = {reply.prompt: reply.response for reply in fp.public.source}
    return lambda prompt: edit(published[prompt]) if prompt in published else model(prompt)


@pytest.mark.parametrize(
    "edit",
    [
        str,
        str.upper,
        lambda text: f"Happy to help! {text} Bye.",
        lambda text: " ".join(word for n, word in enumerate(text.split()) if n % 12),
    ],
    ids=["verbatim", "upper case", "framed", "some words dropped"],
)
def test_a_recorded_replay_is_inconclusive_and_says_why(fp, edit):
    verdict = ch.verify(fp, recording(replayer(fp, None, edit), fp.public.prompts[:25]))
    assert verdict.outcome == "inconclusive"
    assert "published reference replies" in verdict.reason
    assert "never published" in verdict.advice


def test_only_the_other_replies_of_a_replaying_recording_count(fp):
    others = fp.reserve.references.prompts[:12]
    rows = recording(replayer(fp, Writer("stranger-1")), fp.public.prompts[:25] + others)
    verdict = ch.verify(fp, rows)
    assert verdict.outcome == "no_match"
    assert "only its replies to other questions count" in verdict.reason
    assert verdict.score == pytest.approx(ch.verify(fp, rows[25:]).score, abs=0.3)


@pytest.mark.parametrize(("style", "outcome"), [("source", "match"), ("stranger-1", "no_match")])
def test_a_live_replayer_is_asked_fresh_questions(fp, style, outcome):
    verdict = ch.verify(public_copy(fp), replayer(fp, Writer(style, seed=1)), seed=0)
    assert verdict.outcome == outcome
    assert verdict.questions == {"public": 5, "fresh": verdict.queries - 5}


def test_the_owner_turns_to_the_reserve_before_fresh_questions(fp):
    suspect = replayer(fp, Writer("source", seed=1))
    verdict = ch.verify(fp, suspect, questions=fp.public.prompts, seed=0)
    assert verdict.outcome == "match"
    assert verdict.questions == {"public": 5, "reserve": verdict.queries - 5}


def test_a_spent_reserve_does_not_let_a_replayer_through(fp):
    mark_spent(fp, fp.reserve.references.prompts)
    assert ch.verify(fp, replayer(fp, Writer("stranger-1")), seed=0).outcome == "no_match"


def test_a_replay_does_not_raise_the_cap_on_queries(fp):
    verdict = ch.verify(public_copy(fp), replayer(fp, Writer("source")), max_queries=7, seed=0)
    assert (verdict.outcome, verdict.queries) == ("inconclusive", 7)


def test_identify_sees_through_a_replay_too(fp):
    found = ch.identify(replayer(fp, Writer("stranger-1")), [public_copy(fp)], seed=0)
    assert found.outcome == "no_match"
    assert "fresh" in found.verdicts[0].questions


def test_the_sources_own_new_samples_are_no_replay(fp):
    verdict = ch.verify(fp, recording(Writer("source", seed=1), fp.public.prompts, samples=3))
    assert verdict.outcome == "match"
    assert "published" not in verdict.reason


def test_a_source_that_repeats_itself_still_matches():
    source = cache(Writer("source"))
    fp = public_copy(ch.enroll(source, panel(), questions=32, seed=0))
    verdict = ch.verify(fp, source, seed=0)
    assert (verdict.outcome, list(verdict.questions)) == ("match", ["public"])
    assert "word for word" in verdict.reason


@pytest.mark.parametrize(
    ("temperature", "outcome"), [(0.0, "match"), (None, "match"), (1.0, "inconclusive")]
)
def test_one_sample_a_question_may_come_again_unless_it_was_sampled(temperature, outcome):
    asked = prompts(32)
    rows = [row | {"temperature": temperature} for row in recording(Writer("source"), asked)]
    fp = ch.enroll(rows, {name: recording(model, asked) for name, model in panel().items()})
    assert ch.verify(public_copy(fp), list(fp.public.source)).outcome == outcome
