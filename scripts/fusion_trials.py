"""Measurements of labelled suspects under many conditions, for fit_fusion.py."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cotsrf_hub.evaluation.cases import Case
from cotsrf_hub.evaluation.suite import Suite
from cotsrf_hub.fingerprint import References
from cotsrf_hub.methods.cot.cohort import able_models, distinct_models
from cotsrf_hub.methods.cot.corpus import SOURCE, Corpus, ReferenceReader
from cotsrf_hub.methods.cot.profile import Measurements, Profile
from cotsrf_hub.methods.cot.training import train_extractor
from cotsrf_hub.models.reasoning import split_reasoning
from cotsrf_hub.records import Reply
from cotsrf_hub.text.passages import WINDOWS
from cotsrf_hub.text.screening import screen

DEFAULT = "as recorded"
CONDITIONS = (DEFAULT, "thin", "thin", "distant", "few questions", "truncated", "no cohort")
MOST_REPLIES = 100
MOST_UNRELATED = 16  # under each condition but the default
TRAINED_SHARE = 0.7  # the rest stands for the reserve


@dataclass(frozen=True)
class Pair:
    suite: str
    source: str
    suspect: str
    label: str
    condition: str
    measurements: Measurements


def measured_pairs(suite: Suite, case: Case, rng: np.random.Generator) -> Iterator[Pair]:
    source = _usable(suite.enrolled(case.source))
    benign = {name: _usable(suite.enrolled(name)) for name in case.benign}
    reader = ReferenceReader.of(References(source, benign | _weak_panel(source)), "response")
    runs = {(suite.name, name): suite.asked(name) for name in case.suspects}
    if suite.fresh_questions:  # other runs can stand as suspects on the enrolled questions too
        others = case.suspects.keys() - {case.source}
        runs |= {(f"{suite.name}, enrolled", n): suite.enrolled(n) for n in sorted(others)}
    suspects = {}
    for key, replies in runs.items():
        passages = reader.unwrapped(_usable([r for r in replies if r.sample == 0])[:MOST_REPLIES])
        suspects[key] = passages.rows(passages.has_text)
    unrelated = [name for name, label in case.suspects.items() if label == "unrelated"]
    usual = reader.view([range(1, len(benign) + 1)])
    whole = reader.corpus(usual)
    able = np.intersect1d(able_models(whole), np.arange(1, len(benign) + 1))

    for condition in CONDITIONS:
        cap = int(rng.choice(WINDOWS[-3:])) if condition == "truncated" else usual.window
        view = replace(usual, window=min(cap, usual.window))
        corpus = whole if view == usual else reader.corpus(view)
        panel = _panel(condition, corpus, able, len(benign), rng)
        corpus = corpus.rows(np.isin(corpus.model, [SOURCE, *panel]))
        order = rng.permutation(len(corpus.prompts)) / len(corpus.prompts)
        if condition == "few questions":
            order *= len(order) / rng.integers(16, 40)
            corpus = corpus.rows(order[corpus.question] < 1)
        if condition != DEFAULT and rng.random() < 1 / 3:  # one sample a question
            cell = corpus.model * len(order) + corpus.question
            corpus = corpus.rows(np.unique(cell, return_index=True)[1])
        extractor = train_extractor(corpus.rows(order[corpus.question] < TRAINED_SHARE), rng)
        groups = [] if condition == "no cohort" else distinct_models(extractor, corpus)
        profile = Profile(extractor, corpus.with_cohort(groups), view.window)
        left_out = set(rng.permutation(unrelated)[MOST_UNRELATED:] if condition != DEFAULT else ())
        for (asked, name), passages in suspects.items():
            if name not in left_out:
                found = profile.measure(reader.sample(passages, view))
                yield Pair(asked, case.source, name, case.suspects[name], condition, found)


def _panel(
    condition: str, corpus: Corpus, able: np.ndarray, benign: int, rng: np.random.Generator
) -> np.ndarray:
    if condition == "no cohort":
        return corpus.models[corpus.models > benign]
    if condition == "thin":
        return rng.permutation(able)[: rng.integers(1, 4)]
    if condition == "distant":  # the models least like the source, as a careless owner may choose
        present = corpus.style.present
        means = np.array([present[corpus.model == model].mean(axis=0) for model in [SOURCE, *able]])
        nearness = means[1:] @ means[0] / np.linalg.norm(means[1:], axis=1)
        return able[np.argsort(nearness)[: min(rng.integers(2, 5), len(able) - 1)]]
    return able if condition == DEFAULT else rng.permutation(able)[: rng.integers(4, 13)]


def _usable(replies: list[Reply]) -> tuple[Reply, ...]:
    return tuple(screen(list(map(split_reasoning, replies))).with_repeats)


def _weak_panel(source: tuple[Reply, ...]) -> dict[str, tuple[Reply, ...]]:
    """Stand-ins for models that cannot answer: one strings words together, one changes subject."""
    dice, prompts = random.Random(0), list(dict.fromkeys(reply.prompt for reply in source))
    words = [word[:20] for word in " ".join(prompts).split()]
    return {
        "(rambles)": tuple(Reply(p, " ".join(dice.choices(words, k=100))) for p in prompts),
        "(digresses)": tuple(Reply(p, dice.choice(prompts)) for p in prompts),
    }
