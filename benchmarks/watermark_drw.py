"""DRW: students distilled from a marked sentiment classifier, and from the unmarked one.

The texts are short reviews from model-written templates. Their second word, the anchor, is one of
the words that most often follow "the" in GSM8K's questions. The thief's texts, the owner's probes
and the test texts share anchors, but no text.
"""

import json
import random
import re
import time
from collections import Counter
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import torch
from training import train
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertForSequenceClassification,
    BertTokenizer,
)
from transformers.modeling_outputs import SequenceClassifierOutput
from wrong_keys import wrong_key_rate

import cotsrf_hub as ch

TEACHER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
STUDENT = "sentence-transformers/all-MiniLM-L6-v2"
SEED = 2**64 - 1  # of the key, the texts and the students
ANCHORS, PROBES, TESTS = 200, 800, 400
EPOCHS, BATCH_SIZE, LEARNING_RATE = 6, 32, 1e-3
OPENINGS = ["the", "this", "that", "our"]
VERBS = ["was", "is", "seemed", "looked", "felt", "was really", "is quite", "was so"]
OPINIONS = [  # in the order of the teacher's classes
    ["awful", "dull", "poor", "terrible", "boring", "ugly", "useless", "weak", "messy", "bad"],
    ["great", "lovely", "superb", "excellent", "charming", "good", "fine", "solid", "fun", "neat"],
]


class MeanBertForSequenceClassification(BertForSequenceClassification):
    """It reads the mean of its tokens' states, as the student's checkpoint was trained to."""

    def forward(self, **batch: Any) -> Any:
        mask = batch["attention_mask"][..., None]
        states = self.bert(**batch).last_hidden_state
        return SequenceClassifierOutput(
            logits=self.classifier((states * mask).sum(1) / mask.sum(1))
        )


def run(data: Path, work: Path, quick: bool) -> dict[str, Any]:
    torch.set_num_threads(1)
    started = time.process_time()
    stolen_count, layers = (2000, 1) if quick else (4000, 6)
    truth = write_reviews(data, PROBES + TESTS + stolen_count)
    texts = list(truth)
    probes, tests, stolen = texts[:PROBES], texts[PROBES : PROBES + TESTS], texts[PROBES + TESTS :]

    tokenizer = AutoTokenizer.from_pretrained(TEACHER)
    teacher = AutoModelForSequenceClassification.from_pretrained(TEACHER)
    soft_folder, hard_folder = work / "soft", work / "hard"
    soft = ch.plant_drw((teacher, tokenizer), probes, out=soft_folder, seed=SEED)
    hard = ch.plant_drw((teacher, tokenizer), probes, out=hard_folder, seed=SEED, hard_labels=True)
    served = {"clean": teacher, "marked": soft, "hard_labels": hard}
    answers = {name: probabilities(model, tokenizer, stolen) for name, model in served.items()}
    results: dict[str, Any] = {
        f"teacher_accuracy_{name}": accuracy(rows, [truth[text] for text in stolen])
        for name, rows in answers.items()
    }
    half = stolen_count // 2
    answers["half_marked"] = torch.cat([answers["marked"][:half], answers["clean"][half:]])

    for name, rows in answers.items():
        student = distil(stolen, rows, layers)
        folder = hard_folder if name == "hard_labels" else soft_folder
        verdict = ch.verify(folder, student, seed=0, progress=False)
        results |= figures(name, verdict)
        results[f"student_accuracy_{name}"] = accuracy(
            probabilities(*student, tests), [truth[text] for text in tests]
        )
        if name == "marked":
            results |= examine_further(ch.load_fingerprint(folder), student)
    results |= figures("hard_labels_served", ch.verify(hard_folder, (hard, tokenizer), seed=0))

    clean = results["teacher_accuracy_clean"]
    return results | {
        "accuracy_cost": clean - results["teacher_accuracy_marked"],
        "accuracy_cost_hard_labels": clean - results["teacher_accuracy_hard_labels"],
        "cpu_seconds": round(time.process_time() - started),
    }


def write_reviews(data: Path, count: int) -> dict[str, int]:
    """Distinct texts in a random order, each with its class."""
    questions = " ".join(ch.load_questions(data / "questions" / "gsm8k_train.jsonl"))
    subjects = Counter(re.findall(r"\bthe ([a-z]+)\b", questions)).most_common(ANCHORS)
    reviews = [
        (f"{opening} {subject} {verb} {opinion}", label)
        for label, opinions in enumerate(OPINIONS)
        for opening, (subject, _), verb, opinion in product(OPENINGS, subjects, VERBS, opinions)
    ]
    return dict(random.Random(SEED).sample(reviews, count))


def probabilities(network: Any, tokenizer: Any, texts: Sequence[str]) -> Any:
    batches = (list(texts[start : start + 64]) for start in range(0, len(texts), 64))
    with torch.no_grad():
        logits = [
            network(**tokenizer(b, padding=True, return_tensors="pt")).logits for b in batches
        ]
    return torch.cat(logits).softmax(-1)


def accuracy(rows: Any, labels: Sequence[int]) -> float:
    return float((rows.argmax(-1) == torch.tensor(labels)).double().mean())


def distil(texts: Sequence[str], rows: Any, layers: int) -> tuple[Any, Any]:
    """A thief's model, from one answer to each text. Its labels are LABEL_0 and LABEL_1."""
    torch.manual_seed(SEED)
    student = MeanBertForSequenceClassification.from_pretrained(STUDENT, num_hidden_layers=layers)
    # It keeps only the tokens of its texts: the other embeddings would take half of each step.
    whole = AutoTokenizer.from_pretrained(STUDENT)
    kept = sorted(set(whole.all_special_ids).union(*whole(list(texts)).input_ids))
    tokenizer = BertTokenizer({t: n for n, t in enumerate(whole.convert_ids_to_tokens(kept))})
    embeddings = student.get_input_embeddings().weight[kept].detach()
    student.set_input_embeddings(torch.nn.Embedding.from_pretrained(embeddings, freeze=False))

    def loss(places: list[int]) -> Any:
        batch = tokenizer([texts[place] for place in places], padding=True, return_tensors="pt")
        return torch.nn.functional.cross_entropy(student(**batch).logits, rows[places])

    train(
        student,
        range(len(texts)),
        loss,
        steps=EPOCHS * len(texts) // BATCH_SIZE,
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        seed=SEED,
    )
    return student, tokenizer


def examine_further(mark: ch.Fingerprint, student: tuple[Any, Any]) -> dict[str, Any]:
    """On recordings of every probe: under wrong keys, and with the likeliest label alone."""
    prompts = mark.references.prompts
    rows = list(zip(prompts, probabilities(*student, prompts), strict=True))
    scores = [ch.Reply(prompt, json.dumps(row.tolist())) for prompt, row in rows]
    labels = [ch.Reply(prompt, str(int(row.argmax()))) for prompt, row in rows]
    return {
        "wrong_key_rate": wrong_key_rate(mark, scores),
        **figures("marked_all_probes", ch.verify(mark, scores)),
        **figures("marked_top_label_only", ch.verify(mark, labels)),
    }


def figures(name: str, verdict: ch.Verdict) -> dict[str, Any]:
    return {
        f"p_{name}": verdict.p_value,
        f"outcome_{name}": str(verdict.outcome),
        f"queries_{name}": verdict.queries,
        f"signal_to_noise_{name}": verdict.statistics.get("signal_to_noise"),
    }
