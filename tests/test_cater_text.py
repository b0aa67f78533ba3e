"""CATER's handling of text: where a synonym may go, and what stays as it is."""

import random
import time

import pytest

import cotsrf_hub as ch
from cotsrf_hub.methods.cater import Synonyms
from cotsrf_hub.methods.cater.english import DEFAULT_SYNONYMS
from cotsrf_hub.methods.cater.prompts import default_prompts
from cotsrf_hub.methods.cater.reading import Reader
from cotsrf_hub.methods.cater.sites import Thesaurus
from cotsrf_hub.methods.cater.synonyms import load_synonyms

OWN = Thesaurus(load_synonyms(["huge, enormous", "helpful, useful", "truthful, honest"]))
ENGLISH = Thesaurus(load_synonyms(DEFAULT_SYNONYMS))


def swapped(thesaurus, text):
    """Every site moves on to its set's next word."""
    _, sites = thesaurus.read(text)
    sizes = [len(synonyms.words) for synonyms in thesaurus.sets]
    return thesaurus.rewrite(text, [(s, (s.member + 1) % sizes[s.set_index]) for s in sites])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A huge dog met an enormous cat.", "An enormous dog met a huge cat."),
        ("Huge dogs bark. Enormous ones bite!", "Enormous dogs bark. Huge ones bite!"),
        ("a **huge** dog, a (huge) cat", "an **enormous** dog, an (enormous) cat"),
        ("a helpful and a truthful note", "a useful and an honest note"),
        ("Is plan A huge?\r\n\r\n- Huge  gains", "Is plan A enormous?\r\n\r\n- Enormous  gains"),
        ("```\nhuge\n```\nhuge `huge` huge", "```\nhuge\n```\nenormous `huge` enormous"),
        ("1. Go.\n    - a huge step", "1. Go.\n    - an enormous step"),
    ],
)
def test_case_articles_and_layout_are_kept(text, expected):
    assert swapped(OWN, text) == expected
    assert swapped(OWN, expected) == text


@pytest.mark.parametrize(
    "text",
    [
        "```python\nx is huge\n",
        "~~~\nhuge\n~~~",
        "Run:\n\n    echo huge",
        "see https://example.org/(huge),huge or www.example.org/?huge",
        "huge@example.org /tmp/huge huge.txt --huge huge_page huge-looking $huge @huge",
        "huge = 3\nprint(1, huge)\nreturn huge\nint x = 2 * huge;",
        '{"size": "huge"}',
        "She said \"a huge dog\", \u201ca huge cat\u201d and 'it's huge'.",
        "> a huge quotation",
        r"$$ huge $$ and \( huge \) and <a class=x huge> and {huge} and <code>huge</code>",
        "We met Huge Harry. Huge Harry is HUGE.",
        "",
    ],
)
def test_code_links_quotations_and_names_are_left_alone(text):
    assert swapped(OWN, text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We find the total, and find the keys.", "We determine the total, and find the keys."),
        ("So, they help each other each day.", "Therefore, they help each other every day."),
        ("If so, she buys 3 of her purchases.", "If so, she purchases 3 of her purchases."),
        ("I don\u2019t know. Why don\u2019t you?", "I do not know. Why don\u2019t you?"),
        ("It\u2019s odd, we do not go.", "It\u2019s odd, we don\u2019t go."),
        ("The entire day is a whole number.", "The whole day is a whole number."),
        ("Add an additional hour.", "Add an extra hour."),
        ("3 times 4, done 3 times daily", "3 multiplied by 4, done 3 times daily"),
    ],
)
def test_a_default_word_is_replaced_only_in_the_right_sense(text, expected):
    assert swapped(ENGLISH, text) == expected


@pytest.mark.parametrize(("tagger", "texts"), [("lookup", 400), ("hanta", 25)])
def test_no_substitution_changes_any_site_or_its_context(tagger, texts):
    reader, rng, sites = Reader(ENGLISH.sets, tagger, 3), random.Random(0), 0
    listed = [word for synonyms in ENGLISH.sets for word in synonyms.words]
    near = [name for s in ENGLISH.sets for name in (*s.after, *s.before) if name.islower()]
    signs = [
        "a",
        "an",
        "A",
        ",",
        ".",
        "\n",
        "3",
        "$4",
        "'",
        '"',
        "`",
        "(",
        "=",
        "**",
        "\u00e9\ud800",
    ]
    for _ in range(texts):
        words = [rng.choice(rng.choice([listed, listed, near, signs])) for _ in range(30)]
        text = " ".join(word.capitalize() if rng.random() < 0.15 else word for word in words)
        before, after = reader.read(text), reader.read(swapped(ENGLISH, text))
        assert [(s.set_index, c) for s, c in before] == [(s.set_index, c) for s, c in after], text
        assert all(a.member != b.member for (a, _), (b, _) in zip(before, after, strict=True))
        assert ENGLISH.suggested_by(text) == ENGLISH.suggested_by(swapped(ENGLISH, text))
        sites += len(before)
    assert sites > 2 * texts


def test_contexts_are_those_that_stored_marks_rely_on():
    text = "Then dogs run huge risks."
    ((_, lookup),), ((_, real),) = (Reader(OWN.sets, t, 3).read(text) for t in ("lookup", "hanta"))
    assert lookup == ("_", "WORD _", "WORD _ PLURAL", "PLURAL WORD _ PLURAL")
    assert real == ("_", "VVB _", "VVB _ NN2", "NN2 VVB _ NN2")


def test_hanta_reads_no_model_from_the_working_directory(tmp_path, monkeypatch):
    from cotsrf_hub.methods.cater import tagging

    (tmp_path / "morphmodel_en.pgz").write_text("a stranger's pickle")
    monkeypatch.chdir(tmp_path)
    tagging._hanta_model.cache_clear()
    assert tagging.tag("hanta", ["the", "dog"]) == ["AT0", "NN1"]


@pytest.mark.parametrize(
    "unit", ["`", "'a ", "\u201c", "{ ", "<a ", "a-", "a(", " ", "=;x", "so, "]
)
def test_hostile_text_is_read_in_linear_time(unit):
    started = time.process_time()
    ENGLISH.read(unit * 20_000)
    assert time.process_time() - started < 2


def test_a_prompt_suggests_other_inflections_too():
    suggested = {ENGLISH.sets[index].words[0] for index in ENGLISH.suggested_by("`Purchases`")}
    assert suggested == {"buy", "buys", "bought", "buying"}


def test_default_prompts_differ_and_their_prose_suggests_no_synonym():
    prompts = default_prompts(300, seed=0)
    assert len(set(prompts)) == 300
    assert not ENGLISH.suggested_by(" ".join(prompts[1:256:2]))


def test_synonyms_come_from_a_file_or_a_list(tmp_path):
    (tmp_path / "sets.txt").write_text("Big, large\n\nfor  example, for instance\n")
    given = [("big", "large"), Synonyms(["for example", "for instance"])]
    assert load_synonyms(tmp_path / "sets.txt") == load_synonyms(given)


@pytest.mark.parametrize(
    ("sets", "complaint"),
    [
        (["big"], "row 1: a set has 2 to 8 words"),
        (["big, large", "large, great"], "repeat or overlap"),
        (["big, big"], "repeat or overlap"),
        (["find, seek", "find out, learn"], "repeat or overlap"),
        (["due to, because of", "to sum up, in short"], "repeat or overlap"),
        (["big, "], "is not a word"),
        (["such a, so great a"], "ends in no article"),
        ([["big", 3]], "a list of words"),
        ([Synonyms(["big", "large"], before="dog")], "a list of words"),
        ([Synonyms(["big", "large"], before=["NOUN"])], "nor one of the classes"),
    ],
)
def test_unsound_synonyms_are_refused(sets, complaint):
    with pytest.raises(ch.InputError, match=complaint):
        load_synonyms(sets)
