import json
import shutil

import pytest
import torch
import transformers
from servers import transformers_serve
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from cotsrf_hub.collection import Session
from cotsrf_hub.errors import InputError, ModelError
from cotsrf_hub.journal import Run
from cotsrf_hub.models import LocalModel, decoding
from cotsrf_hub.models.in_process import encode_prompt
from cotsrf_hub.models.local import load_local
from cotsrf_hub.models.sampling import draw_tokens
from cotsrf_hub.records import Request

LETTERS = "abcdefghijklmnop"
PROMPTS = ["a", "b c d e f g h", "p o n", "e e", "k l m a b"]
SHAPE = {"vocab_size": 19, "eos_token_id": 1, "pad_token_id": 0, "bos_token_id": 2}
LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
DECODER = {**LAYERS, "max_position_embeddings": 32, "initializer_range": 0.3}
GROUPED = {**DECODER, "intermediate_size": 32, "num_key_value_heads": 2}
ARCHITECTURES = {
    "llama": GROUPED,
    "mistral": {**GROUPED, "sliding_window": 4},
    "gpt2": DECODER,
    "bloom": {**LAYERS, "initializer_range": 0.3},
    "t5": {**LAYERS, "d_ff": 32, "d_kv": 8, "num_decoder_layers": 2, "decoder_start_token_id": 0},
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Tiny random models. Only the Llama has a chat template."""
    vocabulary = {token: n for n, token in enumerate(["<pad>", "</s>", "<s>", *LETTERS])}
    core = Tokenizer(models.WordLevel(vocabulary, "a"))
    core.pre_tokenizer, core.decoder = pre_tokenizers.WhitespaceSplit(), decoders.WordPiece()
    root = tmp_path_factory.mktemp("models")
    for kind, options in ARCHITECTURES.items():
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, **SHAPE, **options)
        auto = "AutoModelForSeq2SeqLM" if kind == "t5" else "AutoModelForCausalLM"
        getattr(transformers, auto).from_config(config).save_pretrained(root / kind)
        template = "<s> {{ messages[0].content }} p" if kind == "llama" else None
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=core, eos_token="</s>", pad_token="<pad>", chat_template=template
        ).save_pretrained(root / kind)
    return root


def ask(model, requests, seed=0):
    with Session(model) as session, Run("test", [session.identity], seed=seed) as run:
        return session.ask(requests, run)


def texts(replies):
    return [reply.response for reply in replies]


def sampled(count=4, max_tokens=12):
    return [Request(prompt, n, 1.5, max_tokens) for prompt in PROMPTS for n in range(count)]


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_mixed_batch_agrees_with_generate_on_each_prompt(folders, kind):
    network, tokenizer = load_local(folders / kind)
    expected = []
    for prompt in PROMPTS:
        tokens = torch.tensor([encode_prompt(tokenizer, prompt)])
        output = network.generate(tokens, max_new_tokens=12, do_sample=False)[0]
        written = output if kind == "t5" else output[tokens.shape[1] :]
        expected.append(tokenizer.decode(written, skip_special_tokens=True))
    greedy = [Request(prompt, 0, 0, 12) for prompt in PROMPTS]
    assert texts(ask(folders / kind, greedy + sampled()))[:5] == expected


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_samples_depend_on_the_seed_and_not_on_the_batch(folders, kind):
    replies = ask(folders / kind, sampled())
    assert {reply.finish_reason for reply in replies} == {"stop", "length"}
    assert texts(replies) == texts(ask(LocalModel(folders / kind, batch_size=1), sampled()))
    assert texts(replies) != texts(ask(folders / kind, sampled(), seed=1))


def test_two_sessions_of_one_model_sample_independently(folders):
    with Session(folders / "llama") as a, Session(folders / "llama") as b, Run("t", []) as run:
        assert texts(a.ask(sampled(), run)) != texts(b.ask(sampled(), run))


def test_tokens_follow_the_tempered_top_k_distribution():
    logits = torch.tensor([0.0, 2.0, -1.0, 1.0]).repeat(1000, 1)
    tokens = draw_tokens(logits, torch.full([1000], 2.0), torch.arange(1000) / 1000, top_k=3)
    expected = (torch.tensor([0.0, 2.0, -torch.inf, 1.0]) / 2).softmax(0)
    assert torch.allclose(tokens.bincount() / 1000, expected, atol=0.002)


def test_the_checkpoints_sampling_settings_are_ignored(folders, tmp_path):
    copy = shutil.copytree(folders / "llama", tmp_path / "llama")
    settings = {"do_sample": True, "top_p": 0.1, "repetition_penalty": 5.0}
    (copy / "generation_config.json").write_text(json.dumps(settings))
    assert texts(ask(copy, sampled())) == texts(ask(folders / "llama", sampled()))


def test_a_long_prompt_shortens_the_reply_or_is_refused(folders):
    with Session(folders / "gpt2") as session, Run("test", []) as run:
        replies = session.ask([Request("a " * 30, max_tokens=20), Request("a", max_tokens=20)], run)
        assert [reply.max_tokens for reply in replies] == [2, 20]
        assert "fewer than 20 tokens" in session.notes[0]
        with pytest.raises(InputError, match="prompt of 32 tokens"):
            session.ask([Request("a " * 32)], run)


def test_running_out_of_memory_shrinks_the_batch(folders, monkeypatch):
    expected, advance, room = (
        texts(ask(folders / "llama", sampled())),
        decoding.CausalBatch.advance,
        3,
    )

    def cramped(batch, tokens):
        if len(tokens) > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        advance(batch, tokens)

    monkeypatch.setattr(decoding.CausalBatch, "advance", cramped)
    assert texts(ask(folders / "llama", sampled())) == expected
    room = 0
    with pytest.raises(ModelError, match="Out of memory"):
        ask(folders / "llama", sampled())


def test_a_checkpoints_code_never_runs(tmp_path):
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "custom.py").write_text("raise SystemExit('it ran')")
    with pytest.raises(ModelError, match="never run"):
        ask(tmp_path, sampled())


def test_missing_weights_are_not_made_up(folders, tmp_path):
    copy = shutil.copytree(folders / "llama", tmp_path / "llama")
    transformers.AutoModel.from_pretrained(copy).save_pretrained(copy)
    with pytest.raises(ModelError, match="lacks lm_head"):
        ask(copy, sampled())


def test_a_hub_model_answers_through_its_template_at_a_known_revision():
    with Session("HuggingFaceTB/SmolLM2-135M-Instruct") as session, Run("test", []) as run:
        [reply] = session.ask([Request("What is the capital of France?", 0, 0, 10)], run)
    assert "Paris" in reply.response
    assert len(session.facts.revision) == 40


def test_transformers_serve_agrees_when_greedy_and_is_made_to_sample(folders):
    greedy = [Request(prompt, 0, 0, 12) for prompt in PROMPTS]
    with transformers_serve(folders / "llama") as url:
        assert texts(ask(url, greedy)) == texts(ask(folders / "llama", greedy))
        first, *rest = ask(url, [Request("a", n, 1.5, 12) for n in range(9)])
    assert first.temperature is None
    assert {reply.temperature for reply in rest} == {1.5}
    assert len(set(texts(rest))) > 2
