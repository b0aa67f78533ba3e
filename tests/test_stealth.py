import json
import math

import pytest
import torch

import cotsrf_hub as ch
from cotsrf_hub.cli import main
from cotsrf_hub.models.local import load_local

PLAIN = ["Tom has 3 apples and buys 4 more. How many apples does he have?", "What is half of 10?"]
GIBBERISH = "Digits: }]( zork szept));LOAD Brandenburg#{[ uint_( kap"


def test_perplexity_agrees_with_the_models_own_loss():
    network, tokenizer = load_local("openai-community/gpt2")
    tokens = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(PLAIN[0])]])
    expected = math.exp(network(tokens, labels=tokens).loss.item())
    assert ch.measure_stealth(PLAIN[:1]).mean == pytest.approx(expected, rel=1e-4)


def test_a_filter_blocks_gibberish_and_passes_the_normal_questions_themselves():
    result = ch.measure_stealth([*PLAIN, GIBBERISH], normal=PLAIN)
    assert result.threshold == max(result.perplexities[:2])
    assert result.blocked == 1


def test_the_command_measures_questions_with_the_prompt(tmp_path, capsys):
    file = tmp_path / "questions.txt"
    file.write_text("\n".join(PLAIN))
    assert main(["stealth", "--questions", str(file), "--cot-prompt", "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert shown == ch.measure_stealth(ch.with_cot_prompt(PLAIN)).to_dict()
    assert (shown["questions"], shown["blocked"], shown["threshold"]) == (2, 0, 1204.5)


@pytest.mark.parametrize(
    ("questions", "options", "message"),
    [
        ([], {}, "no questions"),
        (PLAIN, {"threshold": math.nan}, "above 0"),
        (PLAIN, {"threshold": 9, "normal": PLAIN}, "not both"),
        (PLAIN, {"model": "distilbert/distilgpt2"}, "GPT-2's"),
        (PLAIN, {"model": "google/flan-t5-small", "threshold": 9}, "causal"),
    ],
)
def test_wrong_arguments(questions, options, message):
    with pytest.raises(ch.InputError, match=message):
        ch.measure_stealth(questions, **options)
