"""Attacks on tiny real transformers models."""

import re
import sys
import weakref

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers.utils import logging as transformers_logging

import cotsrf_hub as ch
from cotsrf_hub.models import local
from cotsrf_hub.models.local import LocalBackend, LocalModel, load_local
from cotsrf_hub.stress import stress_test
from cotsrf_hub.stress.compression import BLOCK, prune, quantize
from cotsrf_hub.stress.copies import LocalCopy
from cotsrf_hub.stress.lora import Lora, fine_tune

WORDS = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
QUESTIONS = [f"{first} {second}" for first in WORDS[:8] for second in WORDS[8:16]]
DATA = [ch.Reply(question, "ta te ti to tu " * 4) for question in QUESTIONS[:20]]
SHAPE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "bos_token_id": 0}
ARCHITECTURES = {
    "llama": {"intermediate_size": 48, "initializer_range": 0.3},
    "gpt2": {"initializer_range": 0.3, "max_position_embeddings": 16},
    "t5": {"d_ff": 32, "d_kv": 8, "num_decoder_layers": 1, "decoder_start_token_id": 0},
}
TEMPLATE = "{% for turn in messages %}{{ turn.content }} {{ turn.role[0] }}a {% endfor %}"


def save_model(folder, kind="llama", seed=0, template=TEMPLATE):
    vocabulary = {word: number for number, word in enumerate(["<pad>", "</s>", "ua", *WORDS])}
    core = Tokenizer(models.WordLevel(vocabulary, "ba"))
    core.pre_tokenizer, core.decoder = pre_tokenizers.WhitespaceSplit(), decoders.WordPiece()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="</s>", chat_template=template
    ).save_pretrained(folder)
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(vocabulary), eos_token_id=1, **SHAPE, **ARCHITECTURES[kind]
    )
    auto = "AutoModelForSeq2SeqLM" if kind == "t5" else "AutoModelForCausalLM"
    getattr(transformers, auto).from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def fingerprint(source, tmp_path_factory):
    benign = [save_model(tmp_path_factory.mktemp("benign"), seed=seed) for seed in range(1, 5)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COTSRF_CACHE", str(tmp_path_factory.mktemp("cache")))
        return ch.enroll(
            source, benign, questions=QUESTIONS, cot_prompt=False, max_tokens=64, seed=0
        )


def weights(network):
    return {name: tensor.clone() for name, tensor in network.state_dict().items()}


def test_light_attacks_are_survived_and_heavy_ones_are_not(fingerprint, source, monkeypatch):
    files, loaded = {file: file.read_bytes() for file in source.iterdir()}, []

    def watched(model):
        assert not any(network() for network in loaded), "two models are in memory"
        network, tokenizer = load_local(model)
        loaded.append(weakref.ref(network))
        return network, tokenizer

    monkeypatch.setattr(local, "load_local", watched)
    heavy, light = ["prune:0.95", "lora:8:40:0.01", "temperature:50"], ["quantize:8", "lora:8:1"]
    attacks = [*heavy, *light, "system", "paraphrase"]
    report = stress_test(
        fingerprint, source, attacks=attacks, data=DATA, paraphraser=source, seed=0
    )
    matched = {result.attack for result in report.results if result.outcome == "match"}
    assert matched >= {"none", *light}, report
    assert not matched & {*heavy}, report
    assert not report.skipped
    assert len(loaded) == 7  # the control and the temperature share one
    assert report.details["lora:8:40:0.01"].startswith("40 steps, 840 reply tokens")
    assert {file: file.read_bytes() for file in source.iterdir()} == files


def test_a_resumed_test_keeps_its_fine_tune(fingerprint, source, monkeypatch):
    def interrupt(prompt):
        raise KeyboardInterrupt

    options = {"attacks": ["lora:2", "paraphrase"], "data": DATA, "max_queries": 8}
    with pytest.raises(KeyboardInterrupt):
        stress_test(fingerprint, source, paraphraser=interrupt, **options)
    monkeypatch.delattr(local, "load_local")
    report = stress_test(fingerprint, source, paraphraser=str.upper, **options)
    assert report.details["lora:2"].startswith("16 steps")  # one pass, without the held-out fifth


def test_lora_needs_data_and_peft(fingerprint, source, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    report = stress_test(fingerprint, source, attacks=["lora:8"], max_queries=8)
    assert report.skipped == {"lora:8": "no data to fine-tune on was given"}
    monkeypatch.delattr(local, "load_local")
    with pytest.raises(ch.InputError, match=r"peft: pip install"):
        stress_test(fingerprint, source, attacks=["lora:8"], data=DATA)


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_lora_learns_and_leaves_a_merged_change_of_its_rank(kind, tmp_path):
    save_model(tmp_path, kind)
    tuned = []
    for _ in range(2):
        network, tokenizer = load_local(tmp_path)
        before = weights(network)
        detail = fine_tune(network, tokenizer, Lora(3, 20, 0.01), DATA, 2**100, progress=False)
        tuned.append(weights(network))
    first, last = map(float, re.findall(r"\d+\.\d+", detail))
    assert last < 0.9 * first
    assert tuned[0].keys() == before.keys()
    changes = [change for name in before if (change := tuned[0][name] - before[name]).any()]
    assert {int(torch.linalg.matrix_rank(change, atol=1e-5)) for change in changes} == {3}
    assert not any(module.training for module in network.modules())
    torch.testing.assert_close(*tuned)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_compression_changes_the_layers_as_much_as_it_says(kind, tmp_path):
    save_model(tmp_path, kind)
    (rounded, _), (pruned, _) = load_local(tmp_path), load_local(tmp_path)
    before = weights(rounded)
    quantize(rounded, 3)
    prune(pruned, 0.25)
    rounded, pruned = weights(rounded), weights(pruned)
    for name, old in before.items():
        if old.ndim < 2 or re.search("embed|wte|wpe|shared|lm_head|relative", name):
            assert torch.equal(rounded[name], old)
            assert torch.equal(pruned[name], old)
            continue
        for new, block in zip(rounded[name].view(-1, BLOCK), old.view(-1, BLOCK), strict=True):
            assert len(new.unique()) <= 7
            assert (new - block).abs().max() <= block.abs().max() / 6 + 1e-6
        zeroed = pruned[name] == 0
        assert zeroed.float().mean() == 0.25
        assert old[zeroed].abs().max() < pruned[name][~zeroed].abs().min()


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (TEMPLATE, "ko sa mi ua"),
        (None, "ko mi"),
        ("{{ messages[-1].content }} ua", "ko mi ua"),
        ("{{ raise_exception('No') if messages[1] else messages[0].content }} ua", "ko mi ua"),
    ],
)
def test_a_system_prompt_reaches_the_model_whatever_its_template(template, expected, tmp_path):
    plain = LocalBackend(LocalModel(save_model(tmp_path, template=template)))
    copy = LocalCopy(plain, "system", system="ko")
    _, tokenizer = copy.load()
    assert tokenizer.decode(copy.encode(tokenizer, "mi")) == expected


def test_loading_draws_no_bar_off_a_terminal_and_keeps_the_users_hook(source, capfd):
    bars = []

    def hook(factory, args, options):
        bars.append(options.get("desc"))
        return factory(*args, **options)

    capfd.readouterr()
    earlier = transformers_logging.set_tqdm_hook(hook)
    load_local(source)
    assert transformers_logging.set_tqdm_hook(earlier) is hook
    assert "Loading weights" in bars
    assert "Loading weights" not in capfd.readouterr().err
