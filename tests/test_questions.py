import hashlib
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotsrf_hub.errors import InputError
from cotsrf_hub.questions import COT_PROMPT, generate_questions, load_questions, with_cot_prompt
from cotsrf_hub.questions.families import FAMILIES
from cotsrf_hub.questions.generator import _families_in_turn
from cotsrf_hub.records import Reply


def test_a_seed_gives_the_same_questions_in_every_release():
    digest = hashlib.sha256("\n".join(generate_questions(2000, 0)).encode()).hexdigest()
    assert digest == "8145a732ea872d6615bb67164125923ed5250e00f39c7ea0c1c10345e619a38c"


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 2**300), st.integers(0, 60))
def test_a_shorter_set_starts_a_longer_one(seed, count):
    assert generate_questions(count, seed) == generate_questions(60, seed)[:count]


def test_questions_are_distinct_and_read_well():
    questions = generate_questions(4000, 7)
    assert len(set(questions)) == 4000
    for question in questions:
        assert 25 <= len(question.split()) <= 60
        assert question[0].isupper() and question[-1] in "?."
        assert not re.search(r"[][|{}]|  | -\d|\b1 [a-z]+s\b|\b[Aa] ([aeiou]|\$?8)", question)


def test_every_family_comes_once_before_any_comes_again():
    assert len(set(FAMILIES)) == 41
    turns = _families_in_turn(3)
    for _ in range(3):
        assert {next(turns) for _ in FAMILIES} == set(FAMILIES)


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
