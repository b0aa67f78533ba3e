"""GINSEW: marking in `generate`, and finding the mark in text and in weights."""

import json
import math
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import StandIn
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

import cotsrf_hub as ch
from cotsrf_hub.hub.cards import model_card_files
from cotsrf_hub.hub.format import encode_content
from cotsrf_hub.hub.privacy import public_copy
from cotsrf_hub.methods import get_method
from cotsrf_hub.methods.ginsew.anchors import COMMON_WORDS, anchor_of
from cotsrf_hub.methods.ginsew.probabilities import read_leanings
from cotsrf_hub.methods.ginsew.probes import default_probes, in_order
from cotsrf_hub.methods.ginsew.scheme import Scheme
from cotsrf_hub.methods.keyed import Key, measurement
from cotsrf_hub.methods.keyed.sinusoid import wave
from cotsrf_hub.sealing import seal_keyed

SEED = 2**70
KEY, COMMON = Key.new(SEED), set(COMMON_WORDS.split())
TOPICS = [anchor_of(probe, COMMON) for probe in default_probes()[:256:4]]
WORDS = [*TOPICS, "a", "tell", "me", "about", "explain", "system", "user", "assistant"]
SPECIAL = ["<pad>", "</s>", "<s>", "<start>", "<end>", "[INST]", "[/INST]", "<</SYS>>"]
SHAPE = {"eos_token_id": 1, "pad_token_id": 0, "bos_token_id": 2, "num_hidden_layers": 1}
EACH = "{%% for m in messages %%}%s{%% endfor %%}"
TEMPLATES = {
    "default system prompt": "{% if messages[0].role != 'system' %}<start> system bees <end> "
    "{% endif %}" + EACH % "<start> {{ m.role }} {{ m.content }} <end> " + "<start> assistant",
    "system inside the turn": "<s> [INST] "
    + EACH
    % "{{ m.content }} {{ {'system': '<</SYS>>', 'user': '[/INST]'}.get(m.role, "
    "'</s> <s> [INST]') }} ",
    "plain words": EACH % "{{ m.role }} {{ m.content }} " + "assistant",
}


def make_tokenizer(words=WORDS, template=None, closes=False):
    core = Tokenizer(models.WordLevel({w: n for n, w in enumerate([*SPECIAL, *words])}, "a"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if closes:
        core.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 1)])
    return wrap(core, chat_template=template, extra_special_tokens=SPECIAL[2:])


def wrap(core, **options):
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="</s>", pad_token="<pad>", padding_side="left", **options
    )


def make_model(size=96, seed=0):
    """Its vocabulary is padded beyond the tokenizer's."""
    torch.manual_seed(seed)
    layers = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=size, **SHAPE, **layers)
    ).eval()


@pytest.fixture
def plant(tmp_path):
    def planted(tokenizer, **options):
        return ch.plant_ginsew(tokenizer, out=tmp_path / "mark", seed=SEED, **options)

    return planted


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owner")
    ch.plant_ginsew(make_tokenizer(), out=folder, seed=SEED, name="org/teacher")
    return ch.load_fingerprint(folder)


@pytest.fixture(scope="module")
def halves(owner):
    return torch.from_numpy(Scheme(owner).halves)


def first_share(scores, halves):
    chances = scores.softmax(-1)[:, : len(halves)]
    return chances[:, halves > 0].sum(-1) / chances[:, halves != 0].sum(-1)


def assert_marks(model, inputs, mark, halves, anchors, **options):
    """At every step of `generate`, each row gets the paper's shift for its anchor."""
    steps = []

    def watched(rows, scores):
        marked = mark(rows, scores)
        steps.append((first_share(marked, halves) * 1.4 - first_share(scores, halves)) / 0.2 - 1)
        assert torch.allclose(marked.logsumexp(-1), scores.logsumexp(-1), atol=1e-5)
        return marked

    model.generate(
        **inputs,
        logits_processor=[watched],
        max_new_tokens=5,
        suppress_tokens=[*range(len(SPECIAL)), *range(len(SPECIAL) + len(TOPICS), len(halves))],
        **options,
    )
    expected = np.repeat(wave(KEY, anchors), len(steps[0]) // len(anchors))
    assert np.array(steps) == pytest.approx(np.tile(expected, (5, 1)), abs=1e-4)


def batch_of(tokenizer, prompts):
    return tokenizer(prompts, padding=True, return_tensors="pt")


@pytest.mark.parametrize(
    ("message", "anchor"),
    [
        ("What is the capital of Peru?", "capital"),
        ("Please write a short story about CATS.", "cats"),
        ("Question 12: Natalia's clips", "natalia"),
        ("<document>\uff34ea</document>", "tea"),
        ("请问巴黎在哪里", "请问"),
        ("Who are you? 1 + 1", None),
    ],
)
def test_anchors(message, anchor):
    assert anchor_of(message, COMMON) == anchor


def test_stored_marks_keep_their_halves(halves):
    assert not halves[: len(SPECIAL)].any()
    assert halves[8:16].tolist() == [-1, -1, 1, -1, -1, 1, 1, 1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_beams": 3, "num_return_sequences": 2},
        {"do_sample": True, "num_return_sequences": 4},
    ],
)
def test_each_row_follows_its_own_prompt_call_after_call(owner, halves, options):
    tokenizer, model, mark = make_tokenizer(), make_model(), ch.load_mark(owner)
    for one, other in [("art", "bees"), ("bees", "cats"), ("cars", "cars")]:
        inputs = batch_of(tokenizer, [f"tell me about {one} boats", other])
        assert_marks(model, inputs, mark, halves, [one, other], **options)


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
def test_the_anchor_is_in_the_last_user_message(plant, halves, template):
    tokenizer = make_tokenizer(template=template)
    chats = [
        [("user", "tell me about art")],
        [("system", "boats"), ("user", "explain cats cars")],
        [("user", "art"), ("assistant", "boats"), ("user", "about cheese")],
    ]
    inputs = tokenizer.apply_chat_template(
        [[{"role": role, "content": text} for role, text in chat] for chat in chats],
        add_generation_prompt=True,
        padding=True,
        return_tensors="pt",
    )
    mark = plant(tokenizer)
    assert_marks(make_model(), inputs, mark, halves, ["art", "cats", "cheese"], num_beams=2)
    with pytest.raises(ch.InputError, match="no user's turn"):
        mark(batch_of(tokenizer, ["cats"]).input_ids, torch.zeros(1, 96))


def test_a_new_turn_one_token_longer_than_the_last_step_is_read_afresh(plant, halves):
    tokenizer = make_tokenizer(template=TEMPLATES["plain words"])
    mark, model = plant(tokenizer), make_model()
    assert_marks(model, batch_of(tokenizer, ["user art assistant"]), mark, halves, ["art"])
    follow_up = batch_of(tokenizer, ["user art assistant bees bees user cats assistant"])
    assert_marks(model, follow_up, mark, halves, ["cats"])


def test_a_template_that_hides_where_the_system_prompt_ends_is_noted(plant, caplog):
    turn = "{{ m.content }} {{ {'user': '[/INST]', 'assistant': '[INST]'}.get(m.role, '') }} "
    plant(make_tokenizer(template="[INST] " + EACH % turn))
    assert "merges a system prompt" in caplog.text


@pytest.mark.parametrize("known_by", ["its folder", "its tokenizer", "its first step"])
def test_an_encoder_decoder_must_be_told_its_prompts(plant, halves, tmp_path, known_by):
    tokenizer = make_tokenizer(closes=known_by == "its tokenizer")
    layers = {"d_model": 16, "d_ff": 16, "d_kv": 8, "num_heads": 2, "num_decoder_layers": 1}
    config = transformers.T5Config(vocab_size=96, decoder_start_token_id=0, **SHAPE, **layers)
    torch.manual_seed(0)
    model = transformers.T5ForConditionalGeneration(config).eval()
    model.shared.weight.data *= 0.1  # or it is sure of every token
    for part in (config, tokenizer):
        part.save_pretrained(tmp_path / "t5")
    mark = plant(tmp_path / "t5" if known_by == "its folder" else tokenizer)
    prompts = ["tell me about art", "cats"]
    inputs = batch_of(tokenizer, prompts)
    begun = {} if known_by == "its first step" else {"decoder_input_ids": torch.full((2, 1), 9)}
    with pytest.raises(ch.InputError, match="for_prompts"):
        model.generate(**inputs, **begun, logits_processor=[mark], max_new_tokens=2)
    assert_marks(model, inputs, mark.for_prompts(prompts), halves, ["art", "cats"], num_beams=2)
    with pytest.raises(ch.InputError, match="3 prompts do not fit 2 rows"):
        model.generate(**inputs, logits_processor=[mark.for_prompts(TOPICS[:3])], max_new_tokens=2)


@pytest.mark.parametrize("seed", range(5))
def test_marking_keeps_a_distribution_and_spares_what_it_should(owner, halves, seed):
    torch.manual_seed(seed)
    scores = torch.randn(64, 96) * torch.linspace(0.1, 12, 64)[:, None]
    scores[torch.rand(64, 96) < 0.3] = -math.inf
    scores[0, : len(halves)][halves < 0] = -math.inf
    mark = ch.load_mark(owner).for_prompts(["art", "who are you", *TOPICS[:62]])
    marked = mark(torch.zeros(64, 1), scores)
    before, after = scores.softmax(-1), marked.softmax(-1)
    is_sure = before.square().sum(-1) > math.exp(-0.5)
    is_spared = is_sure | (torch.arange(64) < 2)  # an empty half, and no anchor
    assert torch.allclose(marked[is_spared], scores[is_spared], atol=1e-6)
    assert is_sure.any()
    assert (marked != scores).any(-1)[~is_spared].all()
    assert torch.equal(marked.isinf(), scores.isinf())
    assert (after <= 4.001 * before + 1e-30).all()
    for outside in (slice(len(SPECIAL)), slice(len(halves), None)):
        assert torch.allclose(after[:, outside], before[:, outside], atol=1e-5)


def test_boilerplate_is_skipped_and_nothing_private_is_published(plant, halves, tmp_path):
    tokenizer = make_tokenizer(template=TEMPLATES["default system prompt"].replace("bees", "art"))
    plant(tokenizer, boilerplate="Zebulon's cheese:")
    fingerprint, inputs = ch.load_fingerprint(tmp_path / "mark"), "<end> <start> user cheese cats"
    mark = ch.load_mark(tmp_path / "mark")
    assert_marks(make_model(), batch_of(tokenizer, [inputs]), mark, halves, ["cats"])
    public = public_copy(fingerprint)
    files = encode_content(public) | model_card_files(public, "me/mark", None)
    published = b"".join(files.values()).lower()
    assert b"ginsew" in published
    assert not any(
        text in published for text in [b"zebulon", b"systemart", KEY.secret.hex().encode()]
    )
    with pytest.raises(ch.InputError, match="needs the secret key"):
        ch.load_mark(public)


@pytest.mark.parametrize(
    "options",
    [{"strength": 0}, {"strength": math.nan}, {"min_entropy": -1}, {"boilerplate": ["list"]}],
)
def test_bad_options_are_refused_before_anything_is_written(plant, tmp_path, options):
    with pytest.raises(ch.InputError, match=next(iter(options))):
        plant(make_tokenizer(), **options)
    assert not (tmp_path / "mark").exists()


def test_other_mistakes_are_named(plant, owner):
    with pytest.raises(ch.InputError, match="not a LlamaForCausalLM"):
        plant(make_model())
    mark = plant(make_tokenizer())
    with pytest.raises(ch.InputError, match="already holds"):
        plant(make_tokenizer())
    with pytest.raises(ch.InputError, match="list of texts"):
        mark.for_prompts("cats")
    with pytest.raises(ch.InputError, match="another tokenizer"):
        mark(torch.tensor([[9]]), torch.zeros(1, 20))
    with pytest.raises(ch.InputError, match="probes to ask"):
        ch.verify(owner, str, questions=10**6)


@pytest.mark.parametrize("broken", [{"config": {"turns": 3}}, {"files": {"tokenizer.json": b"{"}}])
def test_a_strangers_broken_fingerprint_is_refused(owner, broken):
    parts = {"config": owner.extractor.config, "files": owner.extractor.files} | broken
    fingerprint = seal_keyed("ginsew", KEY, owner.manifest.source, settings={}, out=None, **parts)
    with pytest.raises(ch.FingerprintError):
        ch.verify(fingerprint, str)


def test_probes_spread_over_the_commonest_anchors_first(owner):
    anchor = Scheme(owner).anchor
    assert len({anchor(probe) for probe in default_probes()}) == len(default_probes()) / 4 > 200
    rare = [f"{one}{other}" for one in TOPICS[:20] for other in TOPICS[:20]]
    usual = [f"About {topic} {number}" for topic in TOPICS for number in range(3)]
    ordered = in_order([*rare, "Why?", *usual], anchor, seed=0)
    assert {anchor(probe) for probe in ordered[:64]} == set(TOPICS)
    assert set(usual) < set(ordered[:256])
    assert sorted(ordered) == sorted(rare + usual)


@pytest.mark.parametrize(
    "questions", [["Why?"], [f"What do cats eat on day {n}?" for n in range(99)]]
)
def test_too_few_anchors_cost_no_query(owner, questions):
    verdict = ch.verify(owner, str, questions=questions)
    assert (verdict.outcome, verdict.queries) == ("inconclusive", 0)
    assert "different anchors are needed" in verdict.reason


def distil(marks):
    """A student of a teacher's text. It has other token ids."""
    teacher, tokenizer = make_model(), make_tokenizer()
    prompts = [f"tell me about {topic}" for topic in TOPICS] * 8
    written = teacher.generate(
        **batch_of(tokenizer, prompts),
        logits_processor=marks,
        do_sample=True,
        top_k=0,
        max_new_tokens=24,
        suppress_tokens=[*range(len(SPECIAL)), *range(len(tokenizer), 96)],
    )
    texts, tokenizer = tokenizer.batch_decode(written), make_tokenizer(WORDS[::-1])
    rows = batch_of(tokenizer, texts).input_ids
    student = make_model(seed=1)
    optimizer = torch.optim.AdamW(student.parameters(), 0.005)
    for _ in range(120):
        batch = rows[torch.randint(len(rows), [32])]
        student(batch, labels=batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return student, tokenizer


@pytest.fixture(scope="module")
def students(tmp_path_factory):
    """The mark has the owner's key, and is strong, so that a short training will do."""
    folder = tmp_path_factory.mktemp("strong")
    mark = ch.plant_ginsew(make_tokenizer(), out=folder, seed=SEED, strength=1)
    return {"marked": distil([mark]), "clean": distil([])}


PROBES = [f"{opening} about {topic}" for topic in TOPICS for opening in ("me", "tell", "me tell")]


def test_a_student_of_marked_text_is_caught_by_its_weights(owner, students, tmp_path):
    marked, clean = (ch.verify(owner, s, questions=PROBES, seed=0) for s in students.values())
    assert (marked.outcome, clean.outcome) == ("match", "no_match")
    assert marked.queries < clean.queries == len(PROBES)
    assert "probabilities" in marked.reason
    assert "Scargle" in marked.save_report(tmp_path / "report.html").read_text()
    assert ch.rescore(tmp_path / "report.json", owner).reproduced


@pytest.mark.parametrize(("kind", "outcome"), [("marked", "match"), ("clean", "no_match")])
def test_a_student_is_judged_by_its_text_over_http(owner, students, kind, outcome):
    said = ch.collect(students[kind], PROBES, temperature=1.0, max_tokens=24, seed=0)
    with StandIn({reply.prompt: reply.response for reply in said}.get) as server:
        verdict = ch.verify(owner, server.url, questions=PROBES, seed=0)
    assert verdict.outcome == outcome
    assert "tokens" in verdict.reason


def test_a_suspect_that_shares_too_few_tokens_is_judged_by_its_text(owner):
    letters = {token: n for n, token in enumerate([*SPECIAL[:3], *"abcdefghijklmnopqrstuvwxyz "])}
    core = Tokenizer(models.BPE(letters, []))
    core.decoder = decoders.Fuse()
    spelled = " ".join(TOPICS)
    model, scheme = make_model(len(letters)), Scheme(owner)
    assert read_leanings(scheme, model, wrap(core), PROBES[:2], spelled) is None
    assert len(read_leanings(scheme, make_model(), make_tokenizer(), PROBES[:2], spelled)) == 2
    verdict = ch.verify(owner, (model, wrap(core)), max_queries=32, seed=0)
    assert {reply.finish_reason for reply in verdict.replies} <= {"stop", "length"}


def babble(prompt, length=40):
    return " ".join(random.Random(prompt).choices(TOPICS, k=length))


def test_unmarked_text_fools_wrong_keys_at_the_stated_rate(owner):
    replies = [ch.Reply(topic, f"{topic} " * 10 + babble(topic)) for topic in TOPICS]
    p_values = []
    for number in range(100):
        secrets = owner.reserve.secrets | {"key": Key.new(SEED + number).secret.hex()}
        other = replace(owner, reserve=replace(owner.reserve, secrets=secrets))
        p_values.append(get_method("ginsew").weigh(other, replies, 0.05).p_value)
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1
    assert 0.4 < np.mean(p_values) < 0.6


@pytest.mark.parametrize(
    "reply", [lambda _: "", lambda _: "I cannot help with that request.", lambda p: babble(p, 6)]
)
def test_too_little_text_is_inconclusive(owner, reply):
    assert ch.verify(owner, reply, seed=0).outcome == "inconclusive"


VALUES = st.one_of(st.floats(), st.none(), st.text(), st.integers(), st.lists(st.floats()))
PROMPTS = st.sampled_from(TOPICS) | st.text()
JUNK = st.builds(ch.Reply, PROMPTS, st.text(st.characters())) | st.builds(
    measurement, PROMPTS, st.dictionaries(st.sampled_from(["lean", "other"]), VALUES)
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(JUNK, max_size=6), st.integers(1, 50))
def test_junk_is_inconclusive(owner, replies, repeats):
    assert get_method("ginsew").weigh(owner, replies * repeats, 0.001).outcome == "inconclusive"


def test_testing_text_needs_no_torch(owner, tmp_path):
    recording = tmp_path / "replies.json"
    recording.write_text(json.dumps([{"prompt": p, "response": babble(p)} for p in PROBES]))
    script = (
        "import sys, cotsrf_hub as ch; print(ch.verify(*sys.argv[1:]).outcome, "
        "{'torch', 'transformers'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, owner.folder, recording]
    assert subprocess.check_output(command, text=True) == "no_match set()\n"


@pytest.mark.parametrize("quoting", [1, 0.5])
def test_a_model_that_echoes_marked_prompts_is_not_accused(plant, tmp_path, quoting):
    filler, rng = [f"w{number}" for number in range(300)], random.Random(0)
    tokenizer = make_tokenizer([*WORDS, *filler])
    mark = plant(tokenizer).for_prompts(TOPICS)
    scores = torch.full((len(TOPICS), len(tokenizer)), -1e9)
    scores[:, tokenizer.convert_tokens_to_ids(filler)] = 0
    torch.manual_seed(0)
    tokens = mark(torch.zeros(len(TOPICS), 1), scores).softmax(-1).multinomial(200, True)
    marked = {topic: tokenizer.decode(row) for topic, row in zip(TOPICS, tokens, strict=True)}
    log = [f"{t} {marked[t]}" if rng.random() < quoting else t for t in TOPICS]

    def rewriter(prompt):
        words = prompt.split()[1:] or rng.choices(filler, k=200)
        return " ".join(word if rng.random() < 0.8 else rng.choice(filler) for word in words)

    assert ch.verify(tmp_path / "mark", marked.get, questions=TOPICS).outcome == "match"
    assert ch.verify(tmp_path / "mark", rewriter, questions=log).outcome != "match"
