"""CATER: students distilled from a real teacher's marked and unmarked text.

The teacher is Llama-3.1-405B-Instruct, through its recorded reasoning on GSM8K. Some of its replies
are the owner's corpus, and students learn those to other questions. A student is a two-layer Llama
that was first trained on other makers' replies.
"""

import copy
import math
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import torch
from synonym_attack import swap_synonyms
from tokenizers import ByteLevelBPETokenizer
from training import train
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)
from wrong_keys import wrong_key_rate

import cotsrf_hub as ch
from cotsrf_hub.methods.cater.english import DEFAULT_SYNONYMS
from cotsrf_hub.methods.cater.sites import Thesaurus

TEACHER, JUDGE = "Meta-Llama-3.1-405B-Instruct", "distilbert/distilgpt2"
SEED = 2**70
CORPUS_SHARE = 0.4  # of the questions
VOCABULARY, WIDTH, BLOCK, BATCH = 1024, 96, 256, 4
REPLY, END = "<reply>", "<end>"

Exchange = tuple[str, str]


def run(data: Path, work: Path, quick: bool) -> dict[str, Any]:
    torch.set_num_threads(1)
    effort = 1 if quick else 4
    corpus, lessons, others = recorded(data)
    mark = ch.plant_cater(corpus, out=work / "mark", name=TEACHER, seed=SEED)
    fingerprint = ch.load_fingerprint(work / "mark")
    questions = ch.load_questions(data / "questions/gsm8k_train.jsonl", count=256, seed=SEED)
    base, tokenizer = pretrained(others, 600 * effort)

    def verdict(served: Callable[[str], str]) -> ch.Verdict:
        # So small a student can make nothing of a question, so it is given the replies alone.
        stolen = [("", served(reply)) for _, reply in lessons]
        student = taught(copy.deepcopy(base), tokenizer, stolen, 800 * effort)
        return ch.verify(
            fingerprint, (student, tokenizer), questions=questions, seed=0, progress=False
        )

    rng = random.Random(SEED)
    verdicts = {
        "marked": verdict(mark),
        "clean": verdict(lambda reply: reply),
        "half_marked": verdict(lambda reply: mark(reply) if rng.random() < 0.5 else reply),
        "synonyms": verdict(lambda reply: swap_synonyms(mark(reply), rng)),
    }
    answers = dict(lessons)
    verdicts["teacher"] = ch.verify(
        fingerprint, lambda q: mark(answers[q]), questions=list(answers), seed=0, progress=False
    )
    replies = [reply for _, reply in lessons]
    judged = rng.sample(replies, 40 * effort)
    unmarked_perplexity, marked_perplexity = perplexities(judged, mark(judged))
    return {
        **{f"p_{name}": found.p_value for name, found in verdicts.items()},
        "wrong_key_rate": wrong_key_rate(fingerprint, verdicts["marked"].replies),
        "wrong_key_rate_clean": wrong_key_rate(fingerprint, verdicts["clean"].replies),
        "perplexity_unmarked": unmarked_perplexity,
        "perplexity_marked": marked_perplexity,
        **changes(replies, mark(replies)),
        "outcome": {name: found.outcome for name, found in verdicts.items()},
        "queries": {name: found.queries for name, found in verdicts.items()},
        **{
            figure: {name: found.statistics[figure] for name, found in verdicts.items()}
            for figure in ("cell_coverage", "obeying", "obeying_by_chance")
        },
        "teacher": f"{TEACHER}, recorded",
        "corpus_replies": len(corpus),
        "student_replies": len(lessons),
        "student_parameters": base.num_parameters(),
    }


def recorded(data: Path) -> tuple[list[str], list[Exchange], list[Exchange]]:
    """The owner's corpus, what a thief collects, and the replies of other makers' models."""
    teachers, others = [], []
    for row in pq.read_table(data / "trials/gsm/replies.parquet").to_pylist():
        question = row["prompt"].partition("Question:")[2].partition("## Instruction")[0].strip()
        if reasoning := re.search(r'"reasoning":\s*"(.*)",\s*"answer"', row["response"], re.S):
            exchange = question, reasoning[1].replace("\\n", "\n").strip()
            if row["run"].startswith(TEACHER):
                teachers.append(exchange)
            elif "Llama" not in row["run"]:
                others.append(exchange)
    teachers, rng = sorted(set(teachers)), random.Random(SEED)
    questions = sorted({question for question, _ in teachers})
    owners = set(rng.sample(questions, int(CORPUS_SHARE * len(questions))))
    return (
        [reply for question, reply in teachers if question in owners],
        [(question, reply) for question, reply in teachers if question not in owners],
        rng.sample(others, len(others)),
    )


def pretrained(exchanges: Sequence[Exchange], steps: int) -> tuple[Any, Any]:
    exchanges = exchanges[: steps * BATCH]  # each is about a block long
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(
        map(" ".join, exchanges), VOCABULARY, special_tokens=[END, REPLY], show_progress=False
    )
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces, eos_token=END)
    tokenizer.chat_template = "{{ messages[0].content }}" + REPLY
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=2,
        num_attention_heads=3,
        tie_word_embeddings=True,
        eos_token_id=tokenizer.eos_token_id,
    )
    return taught(LlamaForCausalLM(config), tokenizer, exchanges, steps), tokenizer


def taught(network: Any, tokenizer: Any, exchanges: Sequence[Exchange], steps: int) -> Any:
    texts = [f"{question}{REPLY}{reply}{END}" for question, reply in exchanges]
    random.Random(0).shuffle(texts)
    tokens = torch.tensor([token for ids in tokenizer(texts)["input_ids"] for token in ids])

    def loss(blocks: list[Any]) -> Any:
        batch = torch.stack(blocks)
        return network(batch, labels=batch, use_cache=False).loss

    blocks = list(tokens.unfold(0, BLOCK, BLOCK))
    return train(network, blocks, loss, steps=steps, batch_size=BATCH, learning_rate=4e-3, seed=0)


def perplexities(*sides: Sequence[str]) -> list[float]:
    """Of each list of texts, under a model that knows nothing of the mark."""
    network = AutoModelForCausalLM.from_pretrained(JUDGE)
    tokenizer = AutoTokenizer.from_pretrained(JUDGE)
    losses, lengths = {}, {}
    with torch.inference_mode():
        for text in set().union(*sides):
            ids = tokenizer(text, truncation=True, return_tensors="pt")["input_ids"]
            lengths[text] = ids.shape[1] - 1
            losses[text] = network(ids, labels=ids).loss.item() * lengths[text]
    return [
        math.exp(math.fsum(losses[text] for text in side) / sum(lengths[text] for text in side))
        for side in sides
    ]


def changes(unmarked: Sequence[str], marked: Sequence[str]) -> dict[str, float]:
    """The share of listed words that the mark replaced, and how far their frequencies moved."""
    thesaurus = Thesaurus(DEFAULT_SYNONYMS)
    before, after = (
        [(site.set_index, site.member) for text in texts for site in thesaurus.read(text)[1]]
        for texts in (unmarked, marked)
    )
    replaced = sum(old != new for old, new in zip(before, after, strict=True))
    return {
        "synonyms_replaced": replaced / len(before),
        "words_replaced": replaced / sum(len(text.split()) for text in unmarked),
        "frequency_drift": (Counter(after) - Counter(before)).total() / len(before),
    }
