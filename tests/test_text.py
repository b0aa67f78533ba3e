"""From a reply to the tokens that are the model's own."""

import html
import json
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from writers import Writer, prompts

from cotsrf_hub.records import Reply
from cotsrf_hub.text import screening
from cotsrf_hub.text.normalising import normalise
from cotsrf_hub.text.passages import MOST_READ, Passages, common_channel, common_window
from cotsrf_hub.text.tokens import Tokens

quick = settings(derandomize=True, max_examples=40, deadline=None)

WORDS = ["It's", '"so"', "well-known", "x", "3.5", "café", "猫が", "🎉", "(maybe)", "end.", "R&D"]
LINES = st.lists(
    st.tuples(
        st.sampled_from(["", "- ", "1. ", "12) ", "## ", "* "]),
        st.lists(st.sampled_from(WORDS), min_size=1, max_size=5),
    ).map(lambda line: line[0] + " ".join(line[1])),
    min_size=1,
    max_size=4,
)


def each_line(form):
    return lambda text: "\n".join(map(form.format, text.split("\n")))


EDITS = {
    "collapsed": lambda text: " ".join(text.split()),
    "Windows": lambda text: text.replace("\n", "\r\n"),
    "JSON": lambda text: json.dumps(text)[1:-1],
    "JSON twice": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "entities": html.escape,
    "typographic": lambda text: text.translate(str.maketrans("'\"", "\u2019\u201c")),
    "invisible": lambda text: "\ufeff" + text.replace("e", "e\u200b").replace(" ", "\u00a0"),
    "decomposed": lambda text: text.replace("é", "e\u0301"),
    "bold": each_line("**{}**"),
    "quoted": each_line("> {}"),
    "quoted tightly": each_line(">{}"),
    "quoted twice": each_line(">> {}"),
    "HTML": each_line("<p><b>{}</b></p><br/>"),
    "HTML with attributes": each_line('<p class="a b" dir="auto"><span id=\'c\'>{}</span></p>'),
    "coloured": each_line("\x1b[1;32m{}\x1b[0m"),
    "end of turn": lambda text: f"<s>[INST]{text}<|im_end|></s><end_of_turn>",
    "wide end of turn": lambda text: f"{text}<\uff5cend\u2581of\u2581sentence\uff5c>",
    "SentencePiece": lambda text: text.replace(" ", "\u2581").replace("\n", "<0x0A>"),
    "byte-level BPE": lambda text: f" {text}".replace(" ", "\u0120").replace("\n", "\u010a"),
}


@quick
@given(LINES)
def test_an_edit_of_the_markup_leaves_one_spelling(lines):
    text = "\n".join(lines)
    assert [name for name, edit in EDITS.items() if normalise(edit(text)) != normalise(text)] == []
    assert normalise(normalise(text)) == normalise(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Plan\n\n1. **Add** 2 and 3.5\n---\n- So: `x`", "Plan Add 2 and 3.5 So: x"),
        (r"So \(\boxed{42}\) \text{cats}", "So 42 cats"),
        ("If a<b and b >= c, Then -4 isn't", None),
        ("Ġużeppi u Ċensu marru l-Belt", None),
        ("\uff11\uff12個", "12個"),
    ],
)
def test_words_case_and_punctuation_stay(text, expected):
    assert normalise(text) == (expected or text)


@quick
@given(st.text() | st.text(st.sampled_from([*"\\u0d8<>|&#;n \n", "\ud83d", "\u0301"])))
def test_any_text_becomes_one_line_of_tokens(text):
    line = normalise(text)
    assert line == " ".join(line.split())
    assert (Tokens.of([text]).size - 1).sum() == len(line.replace(" ", ""))


@pytest.mark.parametrize("unit", ["\\", "9", " ", ">", "<p ", ' a="b"', "\\text{", "\x1b[1"])
def test_a_model_stuck_in_a_loop_is_read_quickly(unit):
    start = time.process_time()
    normalise("<p &#" + unit * 50_000)
    assert time.process_time() - start < 1


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It's 12km, no?", "It ' s 12km , no ?"),
        ("答案是42个apple。", "答 案 是 42 个 apple 。"),
        ("ねこがスキ", "ね こ が ス キ"),
        ("กินข้าว", "กิ น ข้ า ว"),
        ("नमस्ते दुनिया", None),
        ("안녕 세상", None),
        ("Привет, мир", "Привет , мир"),
    ],
)
def test_each_script_gets_real_tokens(text, tokens):
    expected = (tokens or text).split()
    found, alone = Tokens.of([text]), Tokens.of(expected)
    assert alone.counts.tolist() == [1] * len(expected)
    assert found.form.tolist() == alone.form.tolist()


def test_a_form_keeps_case_and_a_folded_token_keeps_numbers():
    tokens = Tokens.of(["Été été 12 345 tea eat"])
    assert [tokens.form[n] == tokens.form[n + 1] for n in (0, 2, 4)] == [False, True, False]
    assert [tokens.folded[n] == tokens.folded[n + 1] for n in (0, 2, 4)] == [True, False, False]


def spelt(tokens):
    return [tokens.folded[tokens.row == row].tolist() for row in range(tokens.count)]


def test_texts_are_chosen_and_cut_at_whole_tokens():
    tokens = Tokens.of(["one two three", "", "four five"])
    assert spelt(tokens.first(8)) == spelt(Tokens.of(["one two", "", "four"]))
    assert spelt(tokens.texts(np.array([2, 1]))) == spelt(Tokens.of(["four five", ""]))


QUESTION = "A farmer has three hens and each lays two eggs a day. How many eggs in a week?"


@pytest.mark.parametrize(
    ("prompt", "response", "own"),
    [
        (QUESTION, f"{QUESTION}\nSix daily, so 42.", "Six daily, so 42."),
        (QUESTION, f"Well **{QUESTION.upper()}** then", "Well then"),
        (QUESTION, f"So {QUESTION[:41]} right", "So right"),
        (QUESTION, "With three hens we get six", "With three hens we get six"),
        ("Why rain?", "Why rain? Clouds cool", "Clouds cool"),
        ("天空为什么是蓝色的呢", "天空为什么是蓝色的呢因为散射", "因为散射"),
        ("Why rain?", f"Like {QUESTION}", f"Like {QUESTION}"),
    ],
)
def test_an_echo_of_its_own_prompt_is_taken_out(prompt, response, own):
    passages = Passages.of([Reply(prompt, response), Reply(QUESTION, "Another reply")])
    assert spelt(passages.tokens) == spelt(Tokens.of([own, "Another reply"]))


def own_words(number):
    return " ".join(f"{letter}{chr(ord('a') + number)}" for letter in "bcdfghjklm")


def unwrapped(texts, asked=None):
    asked = asked or [f"Question {number}?" for number in range(len(texts))]
    passages = Passages.of([Reply(*pair) for pair in zip(asked, texts, strict=True)])
    return spelt(passages.without(passages.repeated()).tokens)


@pytest.mark.parametrize(
    "form",
    [
        "Hi {0} {1}",
        "{0} {1} Bye",
        "Happy to help! Here is what I found. {0} {1} It can make mistakes.",
        "{0} Try our paid plan for faster answers today! {1}",
        "{0} {1} Request {2} took {2} ms.",
        "您好。{0} {1} 以上内容由人工智能生成。",
    ],
)
def test_boilerplate_goes_wherever_it_stands(form):
    halves = [(own_words(n), own_words(n + 10)) for n in range(10)]
    wrapped = [form.format(*pair, 37 * n) for n, pair in enumerate(halves)]
    assert unwrapped(wrapped) == spelt(Tokens.of([" ".join(pair) for pair in halves]))


@pytest.mark.parametrize(("greeted", "is_removed"), [(7, False), (8, True)])
def test_wording_must_be_on_nearly_every_question_to_be_boilerplate(greeted, is_removed):
    bare = [own_words(n) for n in range(10)]
    texts = ["Hello there " * (n < greeted) + text for n, text in enumerate(bare)]
    assert unwrapped(texts) == spelt(Tokens.of(bare if is_removed else texts))


def test_many_samples_of_one_question_are_no_boilerplate():
    texts = [own_words(0)] * 20 + [own_words(1), own_words(2)]
    assert unwrapped(texts, ["Why?"] * 20 + ["How?", "Who?"]) == spelt(Tokens.of(texts))


def test_the_footer_is_found_though_some_replies_are_too_long_to_read():
    texts = [f"{own_words(n)} " * (1 + n % 2 * 5000) + "Goodbye" for n in range(6)]
    (footer,) = Tokens.of(["goodbye"]).folded
    found = unwrapped(texts)
    assert not any(footer in tokens for tokens in found)
    assert max(map(len, found)) < MOST_READ / 2


def test_the_window_follows_the_side_that_seldom_gets_further():
    def side(*words):
        return Passages.of([Reply("Why?", "word " * count) for count in words])

    assert common_window(side(*[1000] * 10), side(*[100] * 10)) == 500
    assert common_window(side(*[1000] * 5, *[10] * 5)) == 2000
    assert common_window(side(0, 0)) == 250


def test_answers_are_preferred_to_thinking():
    answer, both = [Reply("q", "a")], [Reply("q", "a", reasoning="t")]
    cut_off = [Reply("q", "", reasoning="t", finish_reason="length")]
    misfiled = [Reply("q", "", reasoning="a", finish_reason="stop")]
    assert common_channel(both, both) == common_channel(answer, misfiled) == "response"
    assert common_channel(both, cut_off) == "reasoning"
    assert common_channel(answer, cut_off) is None


def test_each_unusable_reply_is_counted_under_its_cause():
    write, asked = Writer("source"), prompts(5)
    good = [Reply(prompt, write(prompt)) for prompt in asked]
    bad = [
        good[0],
        Reply(asked[0], " "),
        Reply(asked[1], "42"),
        Reply(asked[2], write(asked[2]), finish_reason="content_filter"),
        *(Reply(asked[n], f"服务器繁忙。请稍后再试。编号ab{n}f") for n in (3, 4)),
    ]
    screened = screening.screen(good + bad)
    assert screened.usable == good
    assert screened.unusable == {
        screening.REPEATED: 1,
        screening.EMPTY: 1,
        screening.TOO_SHORT: 1,
        screening.FILTERED: 1,
        screening.CANNED: 2,
    }
