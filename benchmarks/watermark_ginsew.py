"""GINSEW against a thief who has only the teacher's text, and what marking costs distilgpt2.

A student needs more text than distilgpt2 can write here in the time. So the teacher is a small
model, trained on maths questions, that continues their openings. Students are sequence-to-sequence
models that start from random weights, each with a tokenizer of its own.
"""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from synonym_attack import swap_synonyms
from torch.nn.utils.rnn import pad_sequence
from training import train
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    BartConfig,
    BartForConditionalGeneration,
    LlamaConfig,
    LlamaForCausalLM,
)
from wrong_keys import wrong_key_rate

import cotsrf_hub as ch
from cotsrf_hub.methods.ginsew.anchors import COMMON_WORDS, anchor_of
from cotsrf_hub.methods.ginsew.probes import default_probes

REAL_MODEL, SEED = "distilbert/distilgpt2", 2**64 - 1
ANCHORS, STOLEN_EACH, PROBES_EACH, OPENING_WORDS = 64, 10, 4, 6
VOCABULARY, WIDTH, REPLY_TOKENS, TRAINED_TOKENS = 1024, 64, 40, 48
BATCH, LEARNING_RATE, TEACHER_EPOCHS, STUDENT_EPOCHS = 16, 5e-3, 2, 3

Exchange = tuple[str, str]  # a prompt and its reply


def openings(questions: Sequence[str]) -> tuple[list[str], list[str]]:
    """The thief's prompts and the owner's probes. They share only the commonest anchors."""
    groups, common = defaultdict(list), set(COMMON_WORDS.split())
    for opening in dict.fromkeys(" ".join(text.split()[:OPENING_WORDS]) for text in questions):
        if anchor := anchor_of(opening, common):
            groups[anchor].append(opening)
    commonest = sorted(groups.values(), key=len, reverse=True)[:ANCHORS]
    return (
        [prompt for group in commonest for prompt in group[:STOLEN_EACH]],
        [prompt for group in commonest for prompt in group[STOLEN_EACH:][:PROBES_EACH]],
    )


def encoded(tokenizer: Any, texts: Sequence[str]) -> list[Any]:
    rows = tokenizer(list(texts)).input_ids
    return [torch.tensor(row[:TRAINED_TOKENS], dtype=torch.long) for row in rows]


def fit(network: Any, examples: list[Any], loss: Callable[[list[Any]], Any], epochs: int) -> Any:
    steps = epochs * len(examples) // BATCH
    return train(
        network, examples, loss, steps=steps, batch_size=BATCH, learning_rate=LEARNING_RATE, seed=0
    )


def make_teacher(real_tokenizer: Any, questions: Sequence[str]) -> tuple[Any, Any]:
    tokenizer = real_tokenizer.train_new_from_iterator(questions, VOCABULARY, show_progress=False)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=2,
        num_attention_heads=4,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    teacher = LlamaForCausalLM(config)

    def loss(rows: list[Any]) -> Any:
        return teacher(pad_sequence(rows, True), labels=pad_sequence(rows, True, -100)).loss

    return fit(teacher, encoded(tokenizer, questions), loss, TEACHER_EPOCHS), tokenizer


def distil(real_tokenizer: Any, exchanges: Sequence[Exchange]) -> tuple[Any, Any]:
    """A student of the text alone: one decoder layer, which attends to the prompt's embeddings."""
    texts = [text for exchange in exchanges for text in exchange]
    tokenizer = real_tokenizer.train_new_from_iterator(texts, VOCABULARY, show_progress=False)
    prompts, replies = encoded(tokenizer, texts[::2]), encoded(tokenizer, texts[1::2])
    end = tokenizer.eos_token_id
    config = BartConfig(
        vocab_size=len(tokenizer),
        d_model=WIDTH,
        encoder_layers=0,
        decoder_layers=1,
        decoder_attention_heads=2,
        decoder_ffn_dim=WIDTH,
        dropout=0.0,
        tie_word_embeddings=False,
        forced_eos_token_id=None,
        **{f"{role}_token_id": end for role in ("bos", "eos", "pad", "decoder_start")},
    )
    torch.manual_seed(0)
    student = BartForConditionalGeneration(config)
    # Starting from the tokens' frequencies saves many of its few steps.
    student.final_logits_bias[:] = (torch.cat(replies).bincount(minlength=len(tokenizer)) + 1).log()

    def loss(batch: list[Any]) -> Any:
        asked, answered = zip(*batch, strict=True)
        rows = pad_sequence(asked, True, end)
        return student(rows, rows != end, labels=pad_sequence(answered, True, -100)).loss

    return fit(student, list(zip(prompts, replies, strict=True)), loss, STUDENT_EPOCHS), tokenizer


def serve(
    network: Any, tokenizer: Any, prompts: list[str], marks: list[Any], **options: Any
) -> list[Exchange]:
    """Replies by `generate`, in one batch."""
    batch = tokenizer(prompts, padding=True, padding_side="left", return_tensors="pt")
    written = network.generate(
        **batch,
        logits_processor=marks,
        pad_token_id=tokenizer.pad_token_id,
        **{"do_sample": True, "top_k": 50, "max_new_tokens": REPLY_TOKENS} | options,
    )
    replies = tokenizer.batch_decode(
        written[:, batch.input_ids.shape[1] :], skip_special_tokens=True
    )
    return list(zip(prompts, replies, strict=True))


def perplexity_rise(network: Any, tokenizer: Any, mark: Any, questions: Sequence[str]) -> float:
    """By what share the mark raises the model's perplexity on real text, after its opening."""
    rise, count = 0.0, 0
    with torch.inference_mode():
        for question in questions:
            opening = " ".join(question.split()[:OPENING_WORDS])
            start, tokens = len(tokenizer.encode(opening)), torch.tensor(tokenizer.encode(question))
            plain, wanted = network(tokens[None]).logits[0, start - 1 : -1], tokens[start:, None]
            marked = mark.for_prompts([opening])(wanted, plain)  # a row for each step
            rise += float((plain.log_softmax(-1) - marked.log_softmax(-1)).gather(1, wanted).sum())
            count += len(wanted)
    return math.expm1(rise / count)


def timed_serving(
    network: Any, tokenizer: Any, prompts: list[str], mark: Any, **options: Any
) -> tuple[list[Exchange], float]:
    """Marked replies, and the CPU time spent in the mark as a share of all the rest."""
    spent = []

    def timed(rows: Any, scores: Any) -> Any:
        started = time.process_time()
        scores = mark(rows, scores)
        spent.append(time.process_time() - started)
        return scores

    started = time.process_time()
    exchanges = serve(network, tokenizer, prompts, [timed], **options)
    return exchanges, sum(spent) / (time.process_time() - started - sum(spent))


def on_the_real_model(tokenizer: Any, questions: Sequence[str], folder: Path) -> dict[str, Any]:
    network = AutoModelForCausalLM.from_pretrained(REAL_MODEL)
    mark = ch.plant_ginsew(tokenizer, out=folder, seed=SEED)
    probes = default_probes()[::16][:32]
    figures: dict[str, Any] = {}
    torch.manual_seed(0)
    for name, sample in {"sampled": True, "greedy": False}.items():
        exchanges, overhead = timed_serving(
            network, tokenizer, probes, mark, do_sample=sample, max_new_tokens=64
        )
        served = ch.verify(folder, [ch.Reply(*exchange) for exchange in exchanges])
        figures |= {f"overhead_{name}_32": overhead, f"p_served_{name}": served.p_value}
    return figures | {
        "overhead_greedy_1": timed_serving(network, tokenizer, probes[:1], mark, do_sample=False)[
            1
        ],
        "perplexity_rise_distilgpt2": perplexity_rise(network, tokenizer, mark, questions),
    }


def detect(
    folder: Path, student: tuple[Any, Any], probes: list[str]
) -> tuple[list[ch.Reply], dict[str, ch.Verdict]]:
    """All that a student says to the probes; the verdicts on its text, and on its probabilities."""
    said = ch.collect(student, probes, temperature=1.0, max_tokens=128, seed=0)
    by_prompt = {reply.prompt: reply.response for reply in said}
    suspects: dict[str, Any] = {"": by_prompt.get, "_probabilities": student}
    return said, {
        suffix: ch.verify(folder, suspect, questions=probes, seed=0)
        for suffix, suspect in suspects.items()
    }


def run(data: Path, work: Path, quick: bool) -> dict[str, Any]:
    """`p_marked` and its like are from a student's text alone, at the look where `verify` ends."""
    torch.set_num_threads(1)
    questions, held_out = (
        ch.load_questions(data / "questions" / f"gsm8k_{split}.jsonl")
        for split in ("train", "test")
    )
    real_tokenizer = AutoTokenizer.from_pretrained(REAL_MODEL, pad_token="<|endoftext|>")
    teacher, tokenizer = make_teacher(real_tokenizer, questions)
    stolen, probes = openings(questions)
    mark = ch.plant_ginsew(tokenizer, out=work / "mark", seed=SEED)
    torch.manual_seed(0)
    samples = 12 if quick else 36
    marked, clean = (
        [exchange for _ in range(samples) for exchange in serve(teacher, tokenizer, stolen, marks)]
        for marks in ([mark], [])
    )
    rng, half = random.Random(0), len(marked) // 2
    corpora = {
        "marked": marked,
        "clean": clean,
        "half_marked": marked[:half] + clean[half:],
        "synonyms": [(prompt, swap_synonyms(reply, rng)) for prompt, reply in marked],
    }
    figures: dict[str, Any] = {"stolen_replies": len(marked)}
    for name, corpus in corpora.items():
        said, verdicts = detect(work / "mark", distil(real_tokenizer, corpus), probes)
        for suffix, verdict in verdicts.items():
            figures[f"p_{name}{suffix}"] = verdict.p_value
            figures[f"queries_{name}{suffix}"] = verdict.queries
            figures[f"outcome_{name}{suffix}"] = verdict.outcome
        if name == "marked":
            figures["wrong_key_rate"] = wrong_key_rate(ch.load_fingerprint(work / "mark"), said)
    return {
        **figures,
        "perplexity_rise": perplexity_rise(teacher, tokenizer, mark, held_out[:200]),
        **on_the_real_model(real_tokenizer, held_out[:32], work / "real-mark"),
    }
