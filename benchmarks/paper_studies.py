"""What `paper.py` measures on: a source, its panel, and the replies of suspects."""

import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

import cotsrf_hub as ch
from cotsrf_hub.models import Recording, open_model

METHODS = ("paper", "cot")
PAPERS_TEMPERATURE = 1.5
PAPERS_SOURCES = ("llama-2-7b-chat-hf", "vicuna-7b-v1.3", "guanaco-7b")
QUESTION_FILES = ("aqua_dev.jsonl", "gsm8k_test.jsonl", "svamp.jsonl")  # Plan-and-Solve used these
QUESTIONS = 100
_ENROLLED = 200  # in the lineage suite, suspects answer only the other questions
_ROLES = {"same": "copy", "unrelated": "unseen"}


@dataclass(frozen=True)
class Suspect:
    name: str
    role: str  # "copy", "benign" (of the panel) or "unseen"
    temperature: float | None
    replies: Sequence[ch.Reply]  # never ones that were enrolled


@dataclass(frozen=True)
class Study:
    name: str
    source: Any
    benign: dict[str, Any]
    suspects: list[Suspect]
    temperature: float | None  # of the suspects in Tables 1 and 2
    methods: tuple[str, ...] = METHODS
    asking: dict[str, Any] = field(default_factory=dict)  # for `enroll`, if the models are live


def reasoning_questions(data: Path) -> list[str]:
    pool = [q for name in QUESTION_FILES for q in ch.load_questions(data / "questions" / name)]
    return ch.load_questions(pool, count=QUESTIONS, seed=0)


def temperature_studies(arguments: Namespace) -> Iterator[Study]:
    """Llama-2-7b-chat, against the panel that holds no other Llama."""
    cases, runs = _suite(arguments.data / "trials" / "temperature")
    case = next(
        case
        for case in cases
        if case["source"] == "llama-2-7b-chat" and not any("llama" in n for n in case["benign"])
    )
    roles = {run: _ROLES.get(label) for run, label in case["suspects"].items()}
    roles |= {f"{name}@T=1.0": "benign" for name in case["benign"]}
    suspects = []
    for run, role in roles.items():
        name, _, temperature = run.partition("@T=")
        if role and float(temperature) <= 1:
            first_samples = runs[run][runs[run]["sample"] == 0]
            suspects.append(Suspect(name, role, float(temperature), _replies(first_samples)))
    benign = {name: _replies(runs[name]) for name in case["benign"]}
    yield Study(case["source"], _replies(runs[case["source"]]), benign, suspects, 1.0)


def lineage_studies(arguments: Namespace) -> Iterator[Study]:
    """The paper's three sources. One reply a question is too few for its own method."""
    cases, runs = _suite(arguments.data / "trials" / "lineage")
    enrolled = {name: _replies(run[run.question < _ENROLLED]) for name, run in runs.items()}
    fresh = {name: _replies(run[run.question >= _ENROLLED]) for name, run in runs.items()}
    for case in cases:
        if (source := case["source"]) in PAPERS_SOURCES:
            roles = {run: _ROLES.get(label) for run, label in case["suspects"].items()}
            roles |= dict.fromkeys(case["benign"], "benign")
            suspects = [Suspect(run, role, None, fresh[run]) for run, role in roles.items() if role]
            benign = {name: enrolled[name] for name in case["benign"]}
            yield Study(source, enrolled[source], benign, suspects, None, ("cot",))


def own_studies(arguments: Namespace) -> Iterator[Study]:
    """Each `--source` in turn, with the other sources in its panel, as in the paper."""
    asking = {
        "questions": reasoning_questions(arguments.data)[: arguments.questions],
        "max_tokens": arguments.max_tokens,
    }
    enrolled = [*arguments.source, *arguments.benign]
    # A recording that is enrolled has no other replies to be tested on.
    tested = [m for m in enrolled if not is_recording(m)] + arguments.copy + arguments.unseen
    replies = {model: _by_temperature(model, arguments.temperatures, asking) for model in tested}
    for source in arguments.source:
        panel = [model for model in enrolled if model != source]
        roles = dict.fromkeys(panel, "benign") | dict.fromkeys([source, *arguments.copy], "copy")
        suspects = [
            Suspect(_name(model), roles.get(model, "unseen"), temperature, answers)
            for model in tested
            for temperature, answers in replies[model].items()
        ]
        known = {s.temperature for s in suspects if s.role == "copy" and s.temperature is not None}
        nearest = min(known, key=lambda t: abs(t - PAPERS_TEMPERATURE), default=None)
        benign = {_name(model): model for model in panel}
        live = {} if is_recording(source) else asking
        yield Study(_name(source), source, benign, suspects, nearest, asking=live)


def is_recording(model: str) -> bool:
    return isinstance(open_model(model), Recording)


def _name(model: str) -> str:
    named = ch.read_replies(model)[0].model if is_recording(model) else None
    return Path(named or model).name


def _by_temperature(
    model: str, temperatures: Sequence[float], asking: dict[str, Any]
) -> dict[float | None, list[ch.Reply]]:
    if not is_recording(model):
        return {
            t: ch.collect(model, cot_prompt=True, samples=2, temperature=t, seed=1, **asking)
            for t in temperatures
        }
    groups = defaultdict(list)
    for reply in ch.read_replies(model):
        groups[reply.temperature].append(reply)
    return groups


def _suite(folder: Path) -> tuple[list[dict[str, Any]], dict[str, pd.DataFrame]]:
    runs = dict(list(pd.read_parquet(folder / "replies.parquet").groupby("run")))
    return json.loads((folder / "cases.json").read_text())["cases"], runs


def _replies(run: pd.DataFrame) -> list[ch.Reply]:
    return [ch.Reply(row.prompt, row.response) for row in run.itertuples()]
