"""CATER, from planting to the verdict."""

import copy
import csv
import itertools
import json
import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from servers import StandIn

import cotsrf_hub as ch
from cotsrf_hub.hub.cards import model_card_files
from cotsrf_hub.hub.format import encode_content, encode_index
from cotsrf_hub.hub.privacy import public_copy
from cotsrf_hub.methods.cater import Cater, register_tagger, tagging
from cotsrf_hub.methods.cater.conditions import choose_conditions, condition_of
from cotsrf_hub.methods.cater.corpus import load_corpus
from cotsrf_hub.methods.cater.optimisation import best_rules
from cotsrf_hub.methods.keyed import Key, key_of, private_tensors
from cotsrf_hub.methods.keyed.keys import secrets_of

SEED = 2**70
PLAIN = ["big", "quick", "tiny", "glad", "sad", "rich", "calm", "hard", "neat", "brave"]
OTHER = ["large", "rapid", "minute", "happy", "gloomy", "wealthy", "quiet", "tough", "tidy", "bold"]
PAIRS = list(zip(PLAIN, OTHER, strict=True))
NEIGHBOURS = ["the", "some", "is", "very", "and", "with"]


def written(prompt):
    """An unmarked writer."""
    rng = random.Random(prompt)
    words = (rng.choice(rng.choice(PAIRS)) for _ in range(12))
    return " ".join(f"{rng.choice(NEIGHBOURS)} {word}" for word in words)


CORPUS = [written(f"corpus {number}") for number in range(100)]
PROMPTS = [f"probe {number}" for number in range(32)]


def plant(out, corpus=CORPUS, **options):
    return ch.plant_cater(
        corpus, out=out, **{"synonyms": PAIRS, "order": 1, "seed": SEED} | options
    )


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cater")
    return plant(folder), ch.load_fingerprint(folder)


def with_secrets(fingerprint, secrets):
    reserve = replace(fingerprint.reserve, secrets=fingerprint.reserve.secrets | secrets)
    return replace(fingerprint, reserve=reserve)


def test_the_pool_is_the_best_by_the_tutorials_matrices():
    rng = np.random.default_rng(0)
    for conditions, words in [(7, 2), (4, 3), (3, 2)]:
        counts = rng.integers(1, 50, (conditions, words))
        w, c = (counts.T / counts.sum(1)), counts.sum(1) / counts.sum()
        costs = {}
        for rule in itertools.product(range(words), repeat=conditions):
            x = np.eye(words)[:, rule]
            if abs(shift := w @ c - x @ c).max() <= 0.2:
                costs[rule] = shift @ shift - 0.01 / conditions * np.trace((w - x).T @ (w - x))
        assert list(map(tuple, best_rules(counts, 0.2))) == sorted(costs, key=costs.get)[:32]


def test_a_common_context_is_parted_by_further_neighbours():
    occurrences = {("_", "A _", "A _ B"): 20, ("_", "A _", "A _ C"): 18, ("_", "D _", "D _ B"): 9}
    occurrences["_", "E _", "E _ B"] = 2
    conditions = choose_conditions(occurrences, 8)
    sizes = Counter()
    for contexts, count in occurrences.items():
        sizes[condition_of(contexts, conditions)] += count
    assert sorted(sizes.values()) == [11, 18, 20]
    assert choose_conditions(occurrences, 2) == ["_", "A _ B"]


def test_marking_keeps_frequencies_is_idempotent_and_is_restored(planted, tmp_path):
    mark, fingerprint = planted
    marked = mark(CORPUS)
    before, after = (Counter(" ".join(texts).split()) for texts in (CORPUS, marked))
    assert all(abs(after[a] - before[a]) <= 0.25 * (before[a] + before[b]) for a, b in PAIRS)
    assert mark(marked) == marked != CORPUS
    assert ch.load_mark(fingerprint.folder)(CORPUS) == marked
    assert plant(tmp_path / "same")(CORPUS) == marked
    assert plant(tmp_path / "fresh", seed=None)(CORPUS) != marked


def test_outputs_keep_their_shape_and_only_the_assistant_is_marked(planted):
    mark, text = planted[0], CORPUS[0]

    def output(reply):
        chat = [
            {"role": "user", "content": text},
            {"role": "assistant", "content": None, "tool_calls": [text]},
            {"role": "assistant", "content": [{"type": "text", "text": reply}, {"type": "image"}]},
        ]
        return [[{"generated_text": reply}], [{"generated_text": chat}], (reply,)]

    given = output(text)
    assert mark(given) == output(mark(text)) != given == output(text)
    for textless in (None, b"big", {"generated_token_ids": [1]}):
        with pytest.raises(ch.InputError, match="found no text"):
            mark(textless)


def test_a_served_mark_is_found_at_the_first_look_and_rescored(planted, tmp_path):
    mark, fingerprint = planted
    with StandIn(lambda prompt: mark(written(prompt))) as server:
        verdict = ch.verify(fingerprint, server.url, seed=0)
    assert (verdict.outcome, verdict.queries, verdict.looks) == ("match", 8, 6)
    assert verdict.statistics["obeying"] == 1 > 0.6 > verdict.statistics["obeying_by_chance"]
    verdict.save_report(tmp_path / "report.html")
    assert ch.rescore(tmp_path / "report.json", fingerprint).reproduced
    clean = ch.verify(fingerprint, written, questions=PROMPTS, seed=0)
    assert (clean.outcome, clean.queries) == ("no_match", 32)


def test_a_distilled_student_carries_the_mark_and_a_clean_one_does_not(planted):
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    mark, fingerprint = planted
    words = ["?", *NEIGHBOURS, *PLAIN, *OTHER]
    pieces = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "?"))
    pieces.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces)
    config = LlamaConfig(
        vocab_size=len(words),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=1,
        max_position_embeddings=26,
        eos_token_id=None,
    )

    def verdict(served):
        torch.manual_seed(0)
        student = LlamaForCausalLM(config)
        optimizer = torch.optim.AdamW(student.parameters(), 1e-2)
        for step in range(60):
            texts = [f"? ? {served(written(f'lesson {step} {n}'))}" for n in range(8)]
            batch = torch.tensor(tokenizer(texts)["input_ids"])
            student(batch, labels=batch).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        return ch.verify(fingerprint, (student, tokenizer), questions=PROMPTS, seed=0)

    assert verdict(mark).outcome == "match"
    assert verdict(str).outcome == "no_match"


def test_wrong_keys_are_fooled_at_the_stated_rate_by_a_suspect_with_fixed_habits(planted):
    mark, fingerprint = planted
    replies = [ch.Reply(prompt, mark(written(prompt))) for prompt in PROMPTS]
    others = (
        with_secrets(fingerprint, {"key": Key.new(2**40 + n).secret.hex()}) for n in range(1000)
    )
    p_values = np.array([Cater().weigh(other, replies, 0.05).p_value for other in others])
    assert 0.02 < (p_values <= 0.05).mean() < 0.085
    assert 0.42 < (p_values <= 0.5).mean() < 0.58


def test_echoing_a_marked_prompt_is_no_evidence(planted):
    mark, fingerprint = planted
    prompts = [" ".join(mark(written(prompt)).split()[:6]) for prompt in PROMPTS]
    own_words = [written(prompt) for prompt in PROMPTS]
    texts = [f"{prompt} " * 9 + own for prompt, own in zip(prompts, own_words, strict=True)]

    def weighed(prompts, texts):
        return Cater().weigh(fingerprint, list(map(ch.Reply, prompts, texts)), 0.001)

    assert weighed(PROMPTS, texts).outcome == "match"  # were the prompts not looked at
    assert weighed(prompts, texts).outcome == "no_match"
    assert weighed(prompts, texts).p_value == weighed(prompts, own_words).p_value


@pytest.mark.parametrize(
    "reply",
    [
        lambda _: "",
        lambda _: CORPUS[0],
        lambda prompt: prompt * 9,
        lambda prompt: json.dumps({"label": [float("nan")], "text": written(prompt)}),
        lambda prompt: f"\x00\ud800 {prompt[::-1]} " * 40,
    ],
)
def test_replies_without_choices_are_inconclusive(planted, reply):
    for prompts in (PROMPTS, PROMPTS[:1] * 20, []):
        replies = [ch.Reply(prompt, reply(prompt)) for prompt in prompts]
        assert Cater().weigh(planted[1], replies, 0.001).outcome == "inconclusive"


def test_nothing_published_holds_a_synonym_a_count_or_the_key(planted):
    public = public_copy(planted[1])
    files = encode_content(public)
    files |= {"index": encode_index(public, files)} | model_card_files(public, "me/mark", None)
    published = b"".join(files.values()).decode(errors="replace")
    secrets = ["wealthy", "set_index", *planted[1].reserve.secrets.values()]
    assert "CATER" in published
    assert not any(secret in published for secret in secrets)
    for call in (ch.load_mark, lambda copy: ch.verify(copy, written)):
        with pytest.raises(ch.InputError, match="needs the secret key"):
            call(public)


@pytest.mark.parametrize(
    "damage",
    [{"set_index": 99}, {"rules": [[7] * 6]}, {"rules": [[0], []]}, {"counts": "x"}, {"rules": []}],
)
def test_corrupt_pools_are_refused(planted, damage):
    fingerprint = planted[1]
    stored = json.loads(private_tensors(fingerprint)["scheme"].tobytes())
    stored["pools"][0] |= damage
    tensors = {"scheme": np.frombuffer(json.dumps(stored).encode(), np.uint8)}
    secrets = secrets_of(key_of(fingerprint, "cater"), "cater", fingerprint.extractor, tensors)
    with pytest.raises(ch.FingerprintError, match="corrupt"):
        ch.load_mark(with_secrets(fingerprint, secrets))


@pytest.mark.parametrize("tagger", ["hanta", "initials"])
def test_another_tagger_marks_and_detects(tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(tagging, "_TAGGERS", copy.copy(tagging._TAGGERS))
    register_tagger("initials", lambda words: [word[0] for word in words])
    mark = plant(tmp_path, CORPUS[:40], tagger=tagger)
    recording = [{"prompt": prompt, "response": mark(written(prompt))} for prompt in PROMPTS[:12]]
    assert ch.verify(tmp_path, recording).outcome == "match"


def test_a_corpus_is_texts_or_recorded_replies(tmp_path):
    texts = ["One, two.", "Three."]
    rows = [{"prompt": "Count.", "response": text} for text in texts]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with (tmp_path / "c.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["text", "note"], *([text, "x"] for text in texts)])
    files = [tmp_path / "a.txt", tmp_path / "b.jsonl", tmp_path / "c.csv"]
    for corpus in (texts, iter(rows), [{"text": text} for text in texts], *files):
        assert load_corpus(corpus) == texts
    assert load_corpus(f"{tmp_path / 'c.csv'}#response=note") == ["x", "x"]
    (tmp_path / "d.csv").write_text("id;text\r\n1;One.\r\n\r\n;\r\n2;Two.\r\n\r\n", newline="")
    assert load_corpus(tmp_path / "d.csv") == ["One.", "Two."]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"corpus": CORPUS[:2]}, "Give more text"),
        ({"corpus": []}, "Give more text"),
        ({"corpus": [3]}, "row 1"),
        ({"order": 4}, "order must be"),
        ({"max_drift": float("nan")}, "max_drift must be"),
        ({"tagger": "os:system"}, "Unknown tagger"),
    ],
)
def test_planting_refuses_what_cannot_work_and_saves_nothing(options, complaint, tmp_path):
    with pytest.raises(ch.InputError, match=complaint):
        plant(tmp_path / "mark", **options)
    assert not list(tmp_path.rglob("*.json"))


def test_marking_and_verifying_load_no_torch(planted):
    script = (
        "import sys, cotsrf_hub as ch; ch.load_mark(sys.argv[1])('big');"
        "ch.verify(sys.argv[1], [{'prompt': 'a', 'response': 'b'}]); print('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, planted[1].folder]
    assert subprocess.check_output(command, text=True).strip() == "False"
