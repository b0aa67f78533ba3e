"""What a server, a relay or a chat window does to a reply is no part of the model."""

import json
import random
import re
from functools import cache
from itertools import product

import pytest
from servers import StandIn, chat_reply
from writers import Writer, panel, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub.text.screening import REPEATED

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

GREETINGS = ("Happy to help with that!", "Thanks for asking, friend.", "Welcome back to the chat.")
dice = random.Random()

MARKUP = {
    "end of turn": lambda text: f"{text}<|eot_id|></s>",
    "escaped line breaks": lambda text: text.replace("\n", "\\n"),
    "curly quotes": lambda text: text.replace("'", "\u2019"),
    "collapsed": lambda text: " ".join(re.sub(r"(?m)^(?:[-*]|\d+\.) ", "", text).split()),
    "quoted": lambda text: re.sub(r"(?m)^", ">", text),
    "undecoded tokens": lambda text: text.replace(" ", "\u2581"),
}
FRAMES = {
    "greeting": lambda text: f"Happy to help! Here is what I found.\n\n{text}",
    "footer": lambda text: f"{text}\n\n---\n*Answered by Example Chat. It can make mistakes.*",
    "rotating greetings": lambda text: f"{dice.choice(GREETINGS)} {text}",
    "dated signature": lambda text: (
        f"{text}\nBot, 2026-{dice.randint(1, 12)}-{dice.randint(1, 28)}"
    ),
    "JSON": lambda text: json.dumps({"id": dice.getrandbits(30), "answer": text}),
}


@pytest.fixture(autouse=True)
def seeded():
    dice.seed(0)


def unpunctuated(text):
    return re.sub(r"[^\w\s]", "", text)


def edited(rows, edit):
    return [row | {"response": edit(row["response"])} for row in rows]


@pytest.fixture(scope="module", params=["enrolled", "fresh"])
def suspects(enrolled, request):
    """The bare replies of a copy and of a stranger, each with its verdict."""
    asked = enrolled.references.prompts[:25] if request.param == "enrolled" else prompts(40, 3)
    sides = [recording(Writer(style, seed=1), asked) for style in ("source", "stranger-1")]
    verdicts = [ch.verify(enrolled, rows) for rows in sides]
    assert [verdict.outcome for verdict in verdicts] == ["match", "no_match"]
    return list(zip(sides, verdicts, strict=True))


@pytest.mark.parametrize("name", MARKUP)
def test_markup_changes_no_score(fp, suspects, name):
    assert any(edited(rows, MARKUP[name]) != rows for rows, _ in suspects)
    for rows, bare in suspects:
        assert ch.verify(fp, edited(rows, MARKUP[name])).score == bare.score


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_changes_no_verdict(fp, suspects, name):
    for rows, bare in suspects:
        verdict = ch.verify(fp, edited(rows, FRAMES[name]))
        assert verdict.outcome == bare.outcome
        assert verdict.relation == bare.relation or "fresh" in bare.questions
        assert verdict.score == pytest.approx(bare.score, abs=0.3)


@pytest.mark.parametrize(
    ("suspects", "edit"),
    [("enrolled", unpunctuated), *product(("enrolled", "fresh"), (str.upper, str.lower))],
    indirect=["suspects"],
)
def test_what_a_relay_takes_from_the_suspect_is_taken_from_the_references(fp, suspects, edit):
    for rows, bare in suspects:
        assert ch.verify(fp, edited(rows, edit)).outcome == bare.outcome


def test_a_panel_recorded_under_a_lower_cap_sets_how_far_all_are_read():
    asked = prompts(40)

    def long(style):
        write = Writer(style)
        return recording(lambda prompt: " ".join(write(prompt) for _ in range(4)), asked)

    benign = {name: long(name) for name in panel()}
    capped = {name: edited(rows, lambda text: text[:300]) for name, rows in benign.items()}
    read = [
        ch.enroll(long("source"), models, seed=0).extractor.config["characters_read"]
        for models in (capped, capped | dict(list(benign.items())[1:]))
    ]
    assert read[0] <= 350 < 1000 <= read[1]


NOTICES = (
    "This answer was made by a machine and may hold mistakes, so check what matters to you.",
    "Diese Antwort wurde von einer KI erzeugt und kann Fehler enthalten. Bitte alles nachlesen.",
    "Ce texte vient d'une IA et peut contenir des erreurs, donc relisez bien chaque phrase.",
    "Esta respuesta fue generada por una IA y puede contener errores, de modo que revise todo.",
)
BANNER = " ".join(f"{a}{b}{c}" for a in "bcdfghjklm" for b in "aeiou" for c in "npqrstvwxz")
SHARED = {
    "echo": lambda prompt, text: f"{prompt}\n{text}",
    "echo without punctuation": lambda prompt, text: re.sub(r"\W", " ", prompt) + f"\n{text}",
    "no punctuation": lambda prompt, text: unpunctuated(text),
    "a notice by subject": lambda prompt, text: f"{random.Random(prompt).choice(NOTICES)} {text}",
    "2,000 characters": lambda prompt, text: f"{BANNER}\n{text}",
    "undecoded tokens": lambda prompt, text: text.replace(" ", "\u2581"),
}


@pytest.mark.parametrize("name", SHARED)
def test_a_wrapping_that_source_and_suspect_share_neither_accuses_nor_hides(name):
    def wrapped(style, seed=0):
        write = Writer(style, seed=seed)
        return lambda prompt: SHARED[name](prompt, write(prompt))

    fp = ch.enroll(wrapped("source"), panel(), questions=40, seed=0)
    asked = fp.references.prompts[:25]
    for number in range(4):
        assert ch.verify(fp, recording(wrapped(f"stranger-{number}"), asked)).outcome == "no_match"
    for copy in (wrapped("source", seed=1), Writer("source", seed=1)):
        assert ch.verify(fp, recording(copy, asked)).outcome == "match"


def test_a_wrapping_around_nothing_gives_no_verdict(fp):
    verdict = ch.verify(fp, lambda prompt: f"{BANNER}\n{prompt.upper()}", seed=0)
    assert (verdict.outcome, verdict.queries, verdict.hopeless) == ("inconclusive", 16, True)
    assert "echo of the prompt" in verdict.reason
    with pytest.raises(ch.ModelError, match="echo of the prompt"):
        ch.enroll(lambda prompt: f"{BANNER}\n{prompt.upper()}", panel(1), questions=16, seed=0)


def chinese(style, seed=0):
    """Short answers without spaces, each with a digit, in phrases that depend on the model."""
    own = random.Random(f"{style} {seed}")
    phrases = ["".join(chr(0x4E00 + 7 * n + k) for k in range(3)) for n in range(60)]
    phrases = random.Random(style).sample(phrases, 25)

    def write(prompt):
        usual = random.Random(f"{style} {prompt}").sample(phrases, 5)
        chosen = [own.choice(phrases) if own.random() < 0.3 else phrase for phrase in usual]
        topic = "".join(chr(0x6000 + n) for n in random.Random(prompt).sample(range(999), 2))
        return f"{topic}{''.join(chosen)}{own.randint(2, 99)}。"

    return write


def test_short_chinese_answers_with_digits_are_usable():
    benign = {f"benign-{n}": chinese(n) for n in range(4)}
    fp = ch.enroll(chinese("source"), benign, questions=32, seed=0)
    assert not any("canned" in note for note in fp.manifest.notes)
    for style, outcome in (("source", "match"), ("stranger", "no_match")):
        verdict = ch.verify(fp, recording(chinese(style, seed=1), fp.references.prompts))
        assert (verdict.outcome, verdict.unusable) == (outcome, {})


def thinker(thinking, answer, seed=0):
    """Thinks as one writer, then answers as another. Without an answer, it was cut off."""
    think, write = Writer(f"{thinking} thinks", seed=seed), Writer(answer, seed=seed)
    return lambda prompt: f"<think>{think(prompt)}" + (f"</think>{write(prompt)}" if answer else "")


def enrolled_thinker(answers):
    benign = {name: thinker(name, answers and name) for name in panel()}
    return ch.enroll(thinker("source", answers and "source"), benign, questions=40, seed=0)


def test_answers_are_set_against_answers_and_thinking_against_thinking():
    fp = enrolled_thinker(answers=True)

    def outcome(suspect):
        return ch.verify(fp, recording(suspect, fp.references.prompts[:25])).outcome

    assert outcome(Writer("source", seed=1)) == "match"
    assert outcome(thinker("stranger", "source", seed=1)) == "match"
    assert outcome(thinker("source", None, seed=1)) == "match"
    assert outcome(thinker("stranger", None)) == "no_match"
    assert outcome(Writer("source thinks", seed=1)) == "no_match"


def test_thinking_is_never_set_against_answers(fp):
    verdict = ch.verify(fp, thinker("source", None), seed=0)
    assert (verdict.outcome, verdict.hopeless) == ("inconclusive", True)
    assert "cut off while still thinking" in verdict.reason

    only_thinking = enrolled_thinker(answers=None)
    verdict = ch.verify(only_thinking, Writer("source"), seed=0)
    assert (verdict.outcome, verdict.hopeless) == ("inconclusive", True)
    assert "only the source's thinking" in verdict.reason
    assert ch.verify(only_thinking, thinker("source", "source", seed=1), seed=0).outcome == "match"


@pytest.mark.parametrize(
    "shape",
    [
        lambda text: chat_reply(None, reasoning=text),
        lambda text: chat_reply(f"Some thought.</think>{text}"),
    ],
    ids=["all in the reasoning field", "no opening tag"],
)
def test_a_copy_matches_wherever_the_server_puts_its_text(fp, shape):
    write = Writer("source", seed=1)
    with StandIn(lambda prompt: shape(write(prompt))) as server:
        assert ch.verify(fp, ch.Endpoint(server.url, concurrency=1), seed=1).outcome == "match"


def test_a_server_that_ignores_the_cap_is_read_only_as_far_as_the_source(fp):
    write, other = Writer("source", seed=1), Writer("stranger")
    rows = [
        {"prompt": p, "response": "\n".join(write(p) for _ in range(3))}
        for p in fp.references.prompts[:12]
    ]
    endless = [r | {"response": f"{r['response']}\n{other(r['prompt']) * 200}"} for r in rows]
    verdict = ch.verify(fp, endless)
    assert verdict.outcome == "match"
    assert verdict.score == pytest.approx(ch.verify(fp, rows).score, abs=0.3)


def test_a_cache_or_a_greedy_server_gives_one_piece_of_evidence_a_question(fp):
    with StandIn(cache(Writer("source", seed=1))) as server:
        replies = ch.collect(ch.Endpoint(server.url, concurrency=1), prompts(10), samples=4)
    verdict = ch.verify(fp, replies)
    assert verdict.unusable == {REPEATED: 30}
    assert verdict.interval == ch.verify(fp, replies[::4]).interval
