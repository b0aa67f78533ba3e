"""What a relay adds or takes away neither accuses an honest server nor hides another model."""

import json
import random
import re
import string
from dataclasses import replace

import pytest
from test_compare import honest, official, rambler, replies, sibling
from writers import Writer

import cotsrf_hub as ch
from cotsrf_hub.comparison import judge_comparison

GREETINGS = [
    "Hi there! Happy to help.",
    "Great question!",
    "Thanks for asking, here is my answer:",
    "Hello, and welcome to Example Chat.",
    "Good day! I will see what I can do for you.",
]
FOOTERS = ["Hope that helps!", "Powered by Example.", "Visit our shop for 20% off your next order"]
BANNERS = [" ".join(map(rambler(name, 0, 0), "abcdefg"))[:2000] for name in ("one", "two")]

WRAPPINGS = {
    "banner": lambda text, **_: f"{BANNERS[0]}\n\n{text}",
    "banner on some": lambda text, dice, **_: f"{dice.choice([BANNERS[0][:200], ''])}\n{text}",
    "footer": lambda text, **_: f"{text}\n\n---\n*Example Chat can make mistakes.*",
    "end-of-turn token": lambda text, **_: f"{text}<|eot_id|>",
    "trailing word": lambda text, **_: f"{text} END",
    "rotating": lambda text, dice, **_: f"{dice.choice(GREETINGS)}\n{text}\n{dice.choice(FOOTERS)}",
    "request id": lambda text, dice, **_: (
        f"[req {''.join(dice.choices(string.ascii_letters, k=12))}] {text} (#{dice.random()})"
    ),
    "echo": lambda text, prompt, **_: f"You asked: {prompt}\n\nAnswer: {text}",
    "collapsed": lambda text, **_: " ".join(text.split()),
    "escaped": lambda text, **_: json.dumps(text)[1:-1],
    "no Markdown": lambda text, **_: re.sub(r"^(?:[-*]|\d+\.) ", "", text, flags=re.M),
    "truncated": lambda text, **_: text[:150],
    "halved": lambda text, **_: text[: len(text) // 2],
}


def wrapped(side, name):
    dice, wrap = random.Random(0), WRAPPINGS[name]
    return [replace(r, response=wrap(text=r.response, prompt=r.prompt, dice=dice)) for r in side]


@pytest.mark.parametrize("name", WRAPPINGS)
def test_a_wrapping_on_either_side_leaves_an_honest_server_matched(name):
    ours, theirs = replies(official()), replies(honest())
    assert judge_comparison(ours, wrapped(theirs, name)).outcome == "match"
    assert judge_comparison(wrapped(ours, name), theirs).outcome == "match"


@pytest.mark.parametrize("name", WRAPPINGS)
def test_a_wrapping_on_both_sides_hides_no_sibling(name):
    sides = (wrapped(replies(model), name) for model in (official(), sibling()))
    assert judge_comparison(*sides).outcome == "no_match"


@pytest.mark.parametrize("count", [1, 2])
def test_strangers_that_open_with_the_same_2000_characters_do_not_match(count):
    sides = (
        [replace(r, response=f"{BANNERS[len(r.prompt) % count]} {r.response}") for r in replies(m)]
        for m in (official(), Writer("stranger"))
    )
    assert judge_comparison(*sides).outcome == "no_match"


def test_replies_are_screened_once_their_boilerplate_is_gone():
    bare = replies(lambda prompt: f"{BANNERS[0]} It is {prompt.split()[1]}.")
    finding = judge_comparison(bare, bare)
    assert (finding.outcome, finding.hopeless) == ("inconclusive", True)
    assert "unusable" in finding.reason


def test_a_cap_that_leaves_replies_of_any_length_is_no_difference():
    dice = random.Random(0)
    capped = [
        replace(r, response=r.response[: dice.randint(60, 400)], finish_reason="length")
        for r in replies(honest())
    ]
    assert judge_comparison(replies(official()), capped).outcome == "match"


def thinker(mind, voice, form="<think>{}</think>{}"):
    return lambda prompt: form.format(mind(prompt), voice(prompt))


def mind(route="a", seed=1):
    return rambler(route, 0.25, seed)


@pytest.mark.parametrize(("route", "outcome"), [("a", "match"), ("b", "no_match")])
def test_a_side_cut_off_inside_its_thinking_is_set_against_thinking(route, outcome):
    cut_off = thinker(mind(route, 2), honest(), "<think>{:.200}")
    for sides in ((thinker(mind(), official()), cut_off), (cut_off, thinker(mind(), official()))):
        verdict = ch.compare(*sides, seed=1)
        assert verdict.outcome == outcome
        assert "thinking was compared with thinking" in verdict.reason


def test_hidden_thinking_leaves_answers_against_answers():
    assert ch.compare(thinker(mind(), official()), honest(), seed=1).outcome == "match"


@pytest.mark.parametrize(
    ("ours", "form"),
    [
        (official, "<think>{:.200}"),
        (lambda: thinker(mind(), official(), "{}</think>{}"), "{:.199}"),
    ],
    ids=["the other side hides its thinking", "the template opened the thinking"],
)
def test_thinking_is_never_set_against_answers(ours, form):
    verdict = ch.compare(ours(), thinker(mind(seed=2), honest(), form), seed=1)
    assert (verdict.outcome, verdict.queries) == ("inconclusive", 32)
    assert "inside its thinking" in verdict.reason
    assert "finish thinking" in verdict.advice
