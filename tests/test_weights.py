import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from cotsrf_hub.collection import collect
from cotsrf_hub.errors import InputError, ModelError
from cotsrf_hub.models import Endpoint, LocalModel
from cotsrf_hub.records import Reply
from cotsrf_hub.weights import WeightsWitness, reader
from cotsrf_hub.weights.choices import STRAY_RANK, Replay, find_choices
from cotsrf_hub.weights.finding import weigh

SMOL, DISTILLED = "HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"
PROMPTS = [f"Describe a town in the year {year}." for year in range(1400, 2000, 50)]

# A toy language model, whose next token depends on its last alone.
WORDS = 120
_dice = np.random.default_rng(0)
SOURCE = log_softmax(_dice.normal(0, 1.5, (WORDS, WORDS)) + _dice.normal(0, 1, WORDS), axis=1)
STATES = _dice.normal(size=(WORDS, 24)).astype("float32")
NOISE = _dice.normal(size=SOURCE.shape)


def toy_reading(tokens, spell="<{}>".format):
    contexts = [0, *tokens[:-1]]
    ranked = np.argsort(-SOURCE[contexts])[:, :STRAY_RANK]
    replay = Replay(ranked, np.take_along_axis(SOURCE[contexts], ranked, 1), STATES[contexts])
    return find_choices([0], tokens, replay, spell)


def toy_replies(
    count, temperature, *, seed=0, noise=0, top_k=50, top_p=1, min_p=0, penalty=0, length=100
):
    """Cuts before the temperature, as llama.cpp does."""
    dice, logits = np.random.default_rng(seed), SOURCE + noise * NOISE
    chances = softmax(logits, axis=1)
    likelier = chances[:, None, :] > chances[:, :, None]
    kept = (likelier.sum(2) < top_k) & ((likelier * chances[:, None, :]).sum(2) < top_p)
    logits = np.where(kept & (chances >= min_p * chances.max(1, keepdims=True)), logits, -np.inf)
    for _ in range(count):
        tokens, used = [0], np.zeros(WORDS)
        for throws in dice.gumbel(size=(length, WORDS)):
            scores = (logits[tokens[-1]] - penalty * used) / temperature
            tokens.append(int((scores + throws).argmax()))
            used[tokens[-1]] = 1
        yield toy_reading(tokens[1:])


def toy_finding(*arguments, **sampler):
    return weigh(list(toy_replies(*arguments, **sampler)), 0.01)


@pytest.mark.parametrize(
    ("temperature", "cuts"),
    [
        (0.3, {}),
        (0.6, {"top_k": WORDS}),
        (0.6, {"top_k": WORDS, "top_p": 0.9}),
        (0.8, {"top_k": 40, "top_p": 0.95, "min_p": 0.05}),
        (1.0, {}),
    ],
)
def test_unknown_samplers_neither_hide_the_source_nor_a_sibling(temperature, cuts):
    same = toy_finding(32, temperature, noise=0.08, **cuts)  # as much as 8-bit weights add
    assert same.outcome == "same_weights"
    assert same.temperature == pytest.approx(temperature, rel=0.15)
    assert toy_finding(32, temperature, noise=1, **cuts).outcome == "other_weights"


def test_the_bounds_hold_and_little_evidence_is_no_match():
    same = [weigh(list(toy_replies(8, 0.7, seed=seed)), 0.05) for seed in range(40)]
    assert sum(finding.misfit_low > 0 for finding in same) <= 4
    assert sum(finding.misfit_high < 0 for finding in same) <= 4
    assert np.mean([finding.misfit for finding in same]) == pytest.approx(0, abs=0.1)
    for seed in range(20):
        assert toy_finding(8, 0.7, seed=seed, noise=1, length=25).outcome != "same_weights"


def test_replies_may_differ_in_temperature():
    readings = [*toy_replies(12, 0.3), *toy_replies(12, 1.0, seed=1)]
    assert weigh(readings, 0.01).outcome == "same_weights"


def test_free_sampling_cannot_rule_out_a_teacher():
    finding = toy_finding(32, 1.0, top_k=WORDS)
    assert finding.misfit_high < finding.sibling_line
    assert finding.outcome == "inconclusive"
    assert "lower temperature" in finding.reason


def test_a_cool_suspect_that_strays_from_the_likeliest_tokens_is_no_match():
    readings = list(toy_replies(24, 0.5))
    assert weigh(readings, 0.01).outcome == "same_weights"
    straying = [replace(r, strayed=np.arange(len(r)) % 25 == 0) for r in readings]
    assert weigh(straying, 0.01).outcome == "inconclusive"


@pytest.mark.parametrize("noise", [0, 1])
def test_a_repetition_penalty_settles_nothing(noise):
    finding = toy_finding(24, 0.7, noise=noise, penalty=1)
    assert finding.outcome == "inconclusive"
    assert "repetition penalty" in finding.reason


def test_word_salad_and_one_word_replies_settle_nothing():
    assert toy_finding(24, 100, top_k=WORDS).outcome == "inconclusive"
    assert toy_finding(24, 0.7, length=1).outcome == "inconclusive"
    assert toy_finding(24, 0.7, length=2).outcome == "inconclusive"
    assert weigh([], 0.01).outcome == "inconclusive"


def test_a_loop_counts_once():
    tokens = [0]
    for _ in range(250):
        tokens.append(int(SOURCE[tokens[-1]].argmax()))
    assert 0 < len(toy_reading(tokens[1:])) == len(toy_reading(tokens[1:50]))


def test_tokens_that_text_cannot_tell_apart_are_not_offered():
    spellings = ["the", "there", "re", "cat", None]
    ranked = np.tile(np.arange(5), (2, 1))
    replay = Replay(ranked, np.log(np.full((2, 5), 0.2)), np.zeros((2, 1)))
    choices = find_choices([3], [0, 3], replay, spellings.__getitem__)
    assert choices.offered.tolist() == [[True, False, False, True, False]]


@pytest.mark.parametrize(
    "source",
    ["http://127.0.0.1:9/v1", Endpoint("http://127.0.0.1:9/v1"), "dataset:a/b", __file__, [], str],
)
def test_only_weights_can_be_the_source(source):
    with pytest.raises(InputError, match="source's weights"):
        WeightsWitness(source)


def test_a_wrong_name_fails_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"no config\.json"):
        WeightsWitness(tmp_path)
    with pytest.raises(ModelError, match="gpt2-mistyped"):
        WeightsWitness("openai-community/gpt2-mistyped")


def test_importing_needs_no_torch():
    code = "import sys, cotsrf_hub.weights; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_real_weights_know_their_own_replies_and_others_disown_them(monkeypatch):
    witness = WeightsWitness(SMOL)
    own = collect(SMOL, PROMPTS, temperature=0.2, max_tokens=48, seed=0, progress=False)
    finding = witness.examine(own, alpha=0.01)
    assert finding.outcome == "same_weights", finding
    assert json.loads(json.dumps(asdict(finding), allow_nan=False)) == asdict(finding)
    assert WeightsWitness(DISTILLED).examine(own, alpha=0.01).outcome == "other_weights"

    unreadable = [Reply("Why?", ""), Reply("word " * 9000, "No room is left for this.")]
    assert witness.examine(own + unreadable, alpha=0.01) == finding
    monkeypatch.delattr(reader, "replay")  # nothing is read twice
    relabelled = [replace(reply, temperature=2.0, top_k=1) for reply in own]
    assert witness.examine(relabelled + own, alpha=0.01) == finding
    with pytest.raises(InputError, match="alpha"):
        witness.examine(own, alpha=0)


def test_a_seq2seq_source_predicts_its_own_greedy_reply():
    model, prompt = "google/flan-t5-small", "Write a sentence about a dog in a park."
    [reply] = collect(model, [prompt], temperature=0, max_tokens=12, progress=False)
    choices = reader.Reader(LocalModel(model)).read(reply)
    assert len(choices) >= 5
    assert choices.chosen[:, 0].all()


def test_a_thinking_source_is_judged_on_its_reasoning_alone(monkeypatch):
    network, tokenizer = reader.load_local(DISTILLED)
    tokenizer.chat_template = "{{ messages[0].content }} <think>"
    monkeypatch.setattr(reader, "load_local", lambda _: (network, tokenizer))
    thinker, text = reader.Reader(LocalModel(DISTILLED)), "It is one of the most common things."
    assert thinker.read(Reply("Why?", text)) is None
    assert len(thinker.read(Reply("Why?", "", reasoning=text))) > 0
