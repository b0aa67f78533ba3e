"""How a verdict reads, whichever method made it."""

import math
from dataclasses import replace

import pytest

import cotsrf_hub as ch
from cotsrf_hub.records import ModelFacts
from cotsrf_hub.weights import WeightsFinding

MATCH, NO_MATCH, INCONCLUSIVE = ch.Outcome
LINES = {"threshold": 1.3, "no_match_below": -0.5}


def verdict(outcome=MATCH, **fields):
    usual = {
        "reason": "Because.",
        "question": "Is it?",
        "method": "cot",
        "source": ModelFacts("org/source", "hub"),
        "suspect": ModelFacts("their-api", "endpoint"),
        "queries": 12,
        "alpha": 0.05,
        "looks": 1,
        "score": 4.0,
    }
    return ch.Verdict(outcome=outcome, **usual | fields)


def flat(shown):
    return " ".join(str(shown).split())


def test_it_prints_plain_lines_and_keeps_the_figures_for_the_details():
    found = verdict(
        relation="related",
        strength="Strong.",
        advice="Look further.",
        caveats=("A sibling.",),
        notes=("A note.",),
        unusable={"empty": 2},
        interval=(0.25, 7.75),
        statistics={"content": 3.5},
        revision="abc123",
        **LINES,
    )
    assert str(found).splitlines() == [
        "MATCH (related, not shown to be the same weights): Because.",
        "  Tested    their-api against org/source, on 12 queries",
        "  Strength  Strong.",
        "  Score     4.00 (the threshold for a match is 1.30)",
        "  Caution   A sibling.",
        "  Next      Look further.",
        "  Note      A note.",
        "  Unusable  2 empty",
    ]
    for figure in ("0.25", "content", "abc123", "Strong.", "Look further.", "related"):
        assert figure in str(found.details())
        assert figure in str(found.to_dict())


@pytest.mark.parametrize("outcome", ch.Outcome)
def test_no_line_is_printed_that_points_to_another_outcome(outcome):
    found = verdict(outcome, score=0.7, interval=(0.66, 0.79), threshold=0.65, no_match_below=0.8)
    for shown in (str(found), str(found.details())):
        assert ("0.65" in shown, "0.80" in shown) == (outcome == MATCH, outcome == NO_MATCH)
    assert "1.30" not in str(verdict(INCONCLUSIVE, interval=(-1, 9), **LINES))


@pytest.mark.parametrize(
    ("outcome", "fields", "expected"),
    [
        (MATCH, {"p_value": 1e-5, "looks": 3}, "once in 33,000 tests, allowing for 3 looks"),
        (MATCH, {"p_value": 0.0}, "once in a billion"),
        (MATCH, {"p_value": 0.05, "premise": "made alike"}, "source, made alike, gives"),
        (MATCH, {"p_value": 0.25, "alpha": 0.3}, "in at most 25% of tests."),
        (INCONCLUSIVE, {"p_value": 0.005, "alpha": 0.001}, "200 tests, which is too often"),
        (NO_MATCH, {"p_value": 0.4, "looks": 5}, "could easily give"),
        (MATCH, {"interval": (2, 6), **LINES}, "high enough for a match, even allowing"),
        (MATCH, {"interval": (0, 6), **LINES}, "other replies could close"),
        (NO_MATCH, {"score": -3, "interval": (-4, -2), **LINES}, "too low for a match, even"),
        (MATCH, LINES, "is not known"),
        (INCONCLUSIVE, LINES, "not enough for either"),
        (INCONCLUSIVE, {"score": math.nan}, "no evidence either way"),
    ],
)
def test_a_method_that_states_no_strength_gets_one(outcome, fields, expected):
    assert expected in verdict(outcome, **fields).strength


def test_the_default_advice_follows_the_outcome_and_the_question():
    assert "before you accuse" in verdict().advice
    assert "ask the provider" in verdict(NO_MATCH, method="compare").advice
    assert "more replies, test again" in verdict(INCONCLUSIVE).advice
    assert "would not settle" in verdict(INCONCLUSIVE, hopeless=True).advice


@pytest.mark.parametrize(
    ("outcome", "relation", "weights", "expected"),
    [
        (MATCH, "same", "other_weights", "take the suspect as related only"),
        (MATCH, "related", "same_weights", "(related, by its wording alone)"),
        (NO_MATCH, None, "same_weights", "The two tests disagree"),
    ],
)
def test_a_weights_finding_that_disagrees_is_explained(outcome, relation, weights, expected):
    found = verdict(outcome, relation=relation, weights=WeightsFinding(weights, "So.", 8, 99))
    assert expected in flat(found)
    assert "(same model)" not in str(found)
    assert "not shown to be" not in str(found)


def test_a_related_best_match_is_not_called_the_model():
    related = verdict(relation="related", strength="Strong\x1b[2J.", advice="Look further.")
    unscored = verdict(INCONCLUSIVE, score=math.nan)
    shown = str(ch.Identification((related, unscored), related, 12))
    assert shown.startswith("Related to org/source, but not shown to be that model")
    for expected in ("match (related)", "Strong [2J.", "Look further."):
        assert expected in shown
    assert "nan" not in shown
    same = replace(related, relation="same")
    assert str(ch.Identification((same,), same, 12)).startswith("Best match: org/source")
