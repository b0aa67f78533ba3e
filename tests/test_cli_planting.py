"""Each mark from the command line: its options arrive, and `verify` then takes the folder."""

import json
from pathlib import Path

import test_cater
import test_drw
import test_instructional
from transformers import BertForSequenceClassification

import cotsrf_hub as ch
from cotsrf_hub.cli import main


def saved(network, tokenizer):
    network.save_pretrained("model")
    tokenizer.save_pretrained("model")


def planted(words):
    assert main(["plant", *words.split(), "--out", "key", "--seed", str(2**70)]) == 0
    return ch.load_fingerprint("key").manifest.settings


def test_drw_takes_a_classifiers_data_set(capsys):
    saved(test_drw.tiny(BertForSequenceClassification, test_drw.WORDS), test_drw.WORDS)
    Path("probes.csv").write_text(
        "\n".join(["sentence,label", *(f"{p},1" for p in test_drw.PROBES)])
    )
    settings = planted("drw model --probes probes.csv --hard-labels --strength 0.3 --coverage 1")
    assert (settings["hard_labels"], settings["strength"], settings["coverage"]) == (True, 0.3, 1)
    assert "load_mark('key', model)" in capsys.readouterr().out
    assert main(["verify", "key", "model"]) == 3


def test_ginsew_needs_only_a_tokenizer_and_keeps_its_key():
    saved(*test_instructional.tiny())
    assert planted("ginsew model --strength 0.3 --min-entropy 0") == {
        "strength": 0.3,
        "min_entropy": 0,
    }
    assert main(["plant", "ginsew", "model", "--out", "key"]) == 1  # the key is not replaced


def test_cater_from_planting_to_a_verdict():
    ch.write_replies([ch.Reply("Write.", text) for text in test_cater.CORPUS], "corpus.csv")
    Path("sets.txt").write_text("\n".join(map(", ".join, test_cater.PAIRS)))
    assert planted("cater corpus.csv --synonyms sets.txt --order 1")["order"] == 1
    mark = ch.load_mark("key")
    ch.collect(lambda prompt: mark(test_cater.written(prompt)), test_cater.PROMPTS, out="log.csv")
    assert main(["verify", "key", "log.csv", "--report", "report.html"]) == 0


def test_instructional_from_planting_to_a_verdict(capsys):
    saved(*test_instructional.tiny())
    Path("chats.json").write_text(json.dumps(test_instructional.EXAMPLES))
    options = "--triggers 2 --examples chats.json --learning-rate 0.01 --steps 40"
    assert planted(f"instructional model --save-to release {options}")["triggers"] == 2
    capsys.readouterr()
    assert main(["verify", "key", "release", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["p_value"] < 0.001
    assert main(["verify", "key", "model"]) == 3
