import hashlib
import json
import random
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from writers import Writer, panel

import cotsrf_hub as ch
from cotsrf_hub.errors import InputError
from cotsrf_hub.methods import get_method
from cotsrf_hub.prompt_kinds import nearest_kind, of_another_kind
from cotsrf_hub.questions import (
    COT_PROMPT,
    generate_questions,
    load_questions,
    standard_questions,
    with_cot_prompt,
)
from cotsrf_hub.questions.families import OPEN_FAMILIES, WORD_PROBLEMS
from cotsrf_hub.questions.generator import KINDS, _in_turn, _mixed_families
from cotsrf_hub.records import Reply


def sha256(questions):
    return hashlib.sha256("\n".join(questions).encode()).hexdigest()


def prompts(count, seed, kind="mixed"):
    return with_cot_prompt(generate_questions(count, seed, kind=kind))


def test_a_seed_gives_the_same_questions_in_every_release():
    mixed, sums = generate_questions(2000, 0), generate_questions(2000, 0, kind="word_problems")
    assert sha256(mixed) == "ec7874e038c9a178edc8b092797e5c181802ad78702654f61ed3bf4be75410f2"
    assert sha256(sums) == "8145a732ea872d6615bb67164125923ed5250e00f39c7ea0c1c10345e619a38c"


def test_the_standard_questions_never_change():
    digest = sha256(standard_questions())
    assert digest == "4410d5fe607f98018ae18dfbca0d134e55253a0aedf68cd403352d10fe9ae5f4"


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 2**300), st.integers(0, 60), st.sampled_from(KINDS))
def test_a_shorter_set_starts_a_longer_one(seed, count, kind):
    assert prompts(count, seed, kind) == prompts(60, seed, kind)[:count]


def test_word_problems_are_distinct_and_read_well():
    questions = generate_questions(4000, 7, kind="word_problems")
    assert len(set(questions)) == 4000
    for question in questions:
        assert 25 <= len(question.split()) <= 60
        assert question[0].isupper() and question[-1] in "?."
        assert not re.search(r"[][|{}]|  | -\d|\b1 [a-z]+s\b|\b[Aa] ([aeiou]|\$?8)", question)


def test_the_largest_set_is_distinct_and_its_open_questions_read_well():
    questions = generate_questions(100_000, 7)
    assert len(set(questions)) == 100_000
    del questions[3::4]
    for question in questions:
        assert 12 <= len(question.split()) <= 40
        assert question[0].isupper() and question[-1] in "?."
        assert len(re.findall("[.?]", question)) in (2, 3)
        assert not re.search(r"[][|{};]| [ ,.?]|\b[Aa] (?!one)[aeiou]|\ban [^aeiouh]", question)


def test_every_family_comes_once_before_any_comes_again():
    assert len(set(WORD_PROBLEMS)) == 41
    turns = _in_turn(WORD_PROBLEMS, 3, "order")
    for _ in range(3):
        assert {next(turns) for _ in WORD_PROBLEMS} == set(WORD_PROBLEMS)


def test_three_in_four_are_open_and_no_subject_comes_twice():
    assert len(set(OPEN_FAMILIES)) == 29
    turns, families, subjects = _mixed_families(3), Counter(), []
    for _ in range(300):
        *opened, word_problem = (next(turns) for _ in range(4))
        assert word_problem in WORD_PROBLEMS
        families.update(family.func.__self__ for family in opened)
        subjects += [family.args[0] for family in opened]
        counts = [families[family] for family in OPEN_FAMILIES]
        assert max(counts) - min(counts) <= 1
    assert len(set(subjects)) == 900


@pytest.mark.parametrize("kind", ["open", "Mixed", None, ["mixed"]])
def test_unknown_kinds_are_refused(kind):
    with pytest.raises(InputError, match="kind must be 'mixed' or 'word_problems', not"):
        generate_questions(3, kind=kind)


@pytest.mark.parametrize("enrolled", [67, 96])
def test_fresh_questions_are_of_the_enrolled_kind_and_poems_are_not(enrolled):
    moods, things = ("sad", "long", "funny", "short"), ("rain", "love", "cats", "home", "the sea")
    poems = [f"Write me a {mood} poem about {thing}." for mood in moods for thing in things]
    for seed in range(10):
        ours = random.Random(seed).sample(prompts(96, seed), enrolled)
        for count in (8, 16, 48, 200):
            assert not of_another_kind(ours, prompts(count, 100 + seed))
        assert of_another_kind(ours, poems) and of_another_kind(ours, with_cot_prompt(poems))


@pytest.mark.parametrize("kind", KINDS)
def test_the_nearest_kind_is_found_from_few_prompts(kind):
    for seed in range(1, 21):
        questions = generate_questions(16, seed, kind=kind)
        assert nearest_kind(random.Random(seed).sample(questions, 11)) == kind
        assert nearest_kind(with_cot_prompt(questions)) == kind
    assert nearest_kind([]) == "mixed"


@pytest.mark.parametrize(("questions", "kind"), [(24, "mixed"), ("standard", "word_problems")])
def test_the_reserve_and_fresh_questions_follow_the_enrolled_kind(questions, kind):
    fp = ch.enroll(Writer("source"), panel(2), questions=questions, seed=1)
    assert set(fp.reserve.references.prompts) <= set(prompts(29, 1, kind))
    fresh = get_method(fp.manifest.method).prompts(fp, 48, 2)
    assert nearest_kind(fresh) == kind and not of_another_kind(fp.references.prompts, fresh)


def test_the_reserve_beside_published_mixed_questions_is_mixed():
    first = ch.enroll(Writer("first"), panel(2), questions=48, name="first", seed=1)
    second = ch.enroll(Writer("second"), [first], name="second", seed=2)
    assert set() < set(second.reserve.references.prompts) <= set(prompts(48, 2))


def test_owners_get_different_sets():
    assert generate_questions(5) != generate_questions(5)
    huge = 10**5000
    assert set(generate_questions(50, huge)).isdisjoint(generate_questions(50, huge + 1))


@pytest.mark.parametrize(("count", "seed"), [(-1, 0), (10**9, 0), (2.5, 0), (3, -1), (3, "a")])
def test_bad_counts_and_seeds_are_refused(count, seed):
    with pytest.raises(InputError, match="must be"):
        generate_questions(count, seed)


def test_the_prompt_is_added_once():
    wrapped = with_cot_prompt(["Why?"])
    assert wrapped == [f"Why?\n\n{COT_PROMPT}"] == with_cot_prompt(wrapped)
    with pytest.raises(InputError, match="not one string"):
        with_cot_prompt("Why?")


CHOICES = "Which is even? Answer Choices: (A)1 (B)2, or 4"


@pytest.mark.parametrize(
    ("row", "question"),
    [
        (" As it stands ", " As it stands "),
        (Reply("Asked?", "Yes."), "Asked?"),
        ({"question": "How many?", "answer": "2+2\n#### 4"}, "How many?"),
        ({"ID": "a", "Body": "Al has 4.", "Question": "How many?"}, "Al has 4. How many?"),
        ({"question": "Which is even?", "options": ["A)1", "B)2, or 4"]}, CHOICES),
        ({"question": "Which is even?", "options": '["A)1", "B)2, or 4"]'}, CHOICES),
        ({"question": "Which is even?", "options": "['A)1' 'B)2, or 4']"}, CHOICES),
        ({"question": "Which is even?", "options": {"A": 1, "B": "2, or 4"}}, CHOICES),
        ({"question": "Which is even?", "options": '{"A": 1, "B": "2, or 4"}'}, CHOICES),
        ({"prompt": "Whole", "question": "Part", "options": ["A)1"]}, "Whole"),
        ({"messages": [{"role": "user", "content": "Hi?"}]}, "Hi?"),
    ],
)
def test_known_layouts(row, question):
    assert load_questions([row]) == [question]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.txt", "\ufeffOne, or two?\r\n\r\nThree?\r\n"),
        ("q.json", json.dumps(["One, or two?", "Three?"])),
        ("q.json", json.dumps({"name": "Mine", "Questions": ["One, or two?", "Three?"]})),
        ("q.jsonl", '{"Question": "One, or two?"}\n{"Question": "Three?"}'),
        ("q.csv", "Question\nOne, or two?\nThree?\n"),
        ("q.csv", 'My list\n\nid,Question\n1,"One, or two?"\n,\n2,Three?\n'),
        ("q.csv#prompt=Task", "id;task\n1;One, or two?\n2;Three?\n"),
    ],
)
def test_files(tmp_path, name, text):
    (tmp_path / name.partition("#")[0]).write_bytes(text.encode())
    assert load_questions(tmp_path / name) == ["One, or two?", "Three?"]


def test_a_count_draws_distinct_questions_by_seed():
    pool = [f"Question {number}" for number in range(100)] * 2
    assert load_questions(pool) == pool
    drawn = load_questions(pool, count=60, seed=1)
    assert len(set(drawn)) == 60
    assert load_questions(pool, count=10, seed=1) == drawn[:10]
    assert load_questions(pool, count=60, seed=2) != drawn


@pytest.mark.parametrize(
    ("source", "count", "message"),
    [
        ([], None, "holds no questions"),
        (["a", "a"], 2, "1 distinct questions, so 2 cannot"),
        (["a", 5], None, "row 2: expected a row"),
        ([{"title": "a"}], None, "row 1: there is no 'prompt' field, only 'title'"),
        ("What is 2 + 2?", None, "No such file"),
        (50, None, "not a list, a file or a data set"),
    ],
)
def test_unusable_sources_are_explained(source, count, message):
    with pytest.raises(InputError, match=message):
        load_questions(source, count=count)
