"""A relay that drops the temperature serves the same model, only hotter."""

import random
from contextlib import contextmanager

import pytest
from servers import StandIn, chat_reply
from test_compare import rambler, replies
from writers import Writer

import cotsrf_hub as ch
from cotsrf_hub.comparison import judge_comparison


def model(temperature, seed, route="a"):
    return rambler(route, 0.35 * temperature, seed)


@contextmanager
def server(name, route="a", *, drops=False):
    """Its replies depend only on what was asked, and how often, whatever the order of arrival."""
    counters = {}

    def answer(received):
        temperature = 1.0 if drops else received.body["temperature"]
        nth = next(counters.setdefault((received.prompt, temperature), iter(range(99))))
        seed = f"{name} {received.prompt} {temperature} {nth}"
        return chat_reply(model(temperature, seed, route)(received.prompt))

    with StandIn(intercept=answer) as stand_in:
        yield stand_in


def temperatures(stand_in):
    return {request.body["temperature"] for request in stand_in.requests}


@pytest.mark.parametrize(("route", "outcome"), [("a", "match"), ("b", "no_match")])
def test_the_official_side_is_asked_again_at_the_usual_default(route, outcome, tmp_path):
    with server("ours") as ours, server("theirs", route, drops=True) as theirs:
        verdict = ch.compare(ours.url, theirs.url, seed=1)
    assert verdict.outcome == outcome
    assert "at temperature 1" in verdict.reason
    assert (temperatures(ours), temperatures(theirs)) == ({0.3, 1.0}, {0.3})
    assert verdict.queries == len(ours.requests) + len(theirs.requests)

    redone = ch.rescore(verdict.save_evidence(tmp_path / "evidence.json"))
    assert (redone.reproduced, redone.reason) == (True, verdict.reason)


def test_a_suspect_of_unknown_temperature_is_treated_alike(tmp_path):
    with server("ours") as ours:
        verdict = ch.compare(ours.url, model(1.0, 2), seed=1)
    assert (verdict.outcome, temperatures(ours)) == ("match", {0.3, 1.0})
    assert ch.rescore(verdict.save_evidence(tmp_path / "evidence.json")).reproduced


def test_an_honest_server_costs_no_second_asking():
    with server("ours") as ours, server("theirs") as theirs:
        assert ch.compare(ours.url, theirs.url, seed=1).outcome == "match"
    assert temperatures(ours) == {0.3}


@pytest.mark.parametrize("max_queries", [16, 30, 32, 40])
def test_asking_again_stays_within_max_queries(max_queries):
    with server("ours") as ours, server("theirs", drops=True) as theirs:
        verdict = ch.compare(ours.url, theirs.url, max_queries=max_queries, seed=1)
    assert verdict.outcome != "no_match"
    assert len(theirs.requests) <= len(ours.requests) <= max_queries


@pytest.mark.parametrize("settings", [{}, {"temperature": 0.3}])
def test_a_recording_cannot_be_asked_again_so_it_says_why(settings):
    ours = replies(model(0.3, 1), **settings)
    finding = judge_comparison(ours, replies(model(1.0, 2), **settings))
    assert finding.outcome == "inconclusive"
    assert "higher temperature" in finding.reason
    assert "temperature 1" in finding.advice
    for other in (model(1.0, 2, "b"), Writer("stranger")):
        assert judge_comparison(ours, replies(other, **settings)).outcome == "no_match"


def test_a_function_is_not_asked_again():
    asked, ours = [], model(0.3, 1)
    verdict = ch.compare(lambda p: asked.append(p) or ours(p), model(1.0, 2), max_queries=48)
    assert verdict.outcome == "inconclusive"
    assert len(asked) == 2 * len(set(asked))


def test_one_reply_a_question_may_be_hotter_unless_the_official_side_was_hot():
    theirs = replies(model(1.1, 2), 1)
    finding = judge_comparison(replies(model(0.3, 1), temperature=0.3), theirs)
    assert (finding.outcome, "higher temperature" in finding.reason) == ("inconclusive", True)
    assert judge_comparison(replies(model(0.3, 1), temperature=1.0), theirs).outcome == "no_match"


def test_single_replies_that_differ_in_repetition_may_differ_in_settings_alone():
    def looping(writer):
        dice = random.Random(0)
        return lambda prompt: "\n".join(writer(prompt).split("\n")[1 : dice.randint(3, 4)] * 4)

    finding = judge_comparison(replies(Writer("a"), 1), replies(looping(Writer("a", seed=1)), 1))
    assert finding.outcome == "inconclusive"
    assert finding.statistics["extra repetition"] > 1
