"""Tables 1 to 5 and Figures 3 and 4 of the CoTSRF paper, for its method and the default one.

    python benchmarks/paper.py --data FOLDER [--quick] [--json] [--figures FOLDER]
    python benchmarks/paper.py --data FOLDER --only own --source A --source B --unseen C

The data folder holds `questions/` (aqua_dev, gsm8k_test, svamp and trap_prompts, as JSON Lines) and
`trials/temperature/` and `trials/lineage/` (each a `replies.parquet` and a `cases.json`).
"""

import argparse
import json
import logging
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import paper_figures
import paper_studies
from paper_studies import Study, is_recording

import cotsrf_hub as ch
from cotsrf_hub.methods.paper import scorer_of
from cotsrf_hub.stress import stress_test

STUDIES = {
    "temperature": paper_studies.temperature_studies,
    "lineage": paper_studies.lineage_studies,
    "own": paper_studies.own_studies,
}
QUERY_COUNTS = (50, 100)
TEMPERATURES = (0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.4, 1.5, 1.6, 1.8)
LORA_RANKS, LORA_STEPS, LORA_RATE = (8, 16), (1600, 3200, 4800, 6400), 1e-5
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
QUICK = {"encoder": SMALL_ENCODER, "encoder_tokens": 32, "epochs": 3, "draws": 2}
Row = dict[str, Any]


def trials(study: Study, fingerprint: ch.Fingerprint, draws: int) -> Iterator[Row]:
    """Verdicts on random draws of questions, each with one of the suspect's replies to it."""
    for suspect in study.suspects:
        by_prompt: dict[str, list[ch.Reply]] = {}
        for reply in suspect.replies:
            by_prompt.setdefault(reply.prompt, []).append(reply)
        dice = random.Random(0)
        for count in sorted({min(count, len(by_prompt)) for count in QUERY_COUNTS}):
            only_one_draw = count == len(suspect.replies)
            for _ in range(1 if only_one_draw else draws):
                replies = [dice.choice(each) for each in dice.sample([*by_prompt.values()], count)]
                verdict = ch.verify(fingerprint, replies)
                yield {
                    "suspect": suspect.name,
                    "role": suspect.role,
                    "temperature": suspect.temperature,
                    "usual": suspect.temperature == study.temperature,
                    "asked": 50 if count <= 50 else 100,
                    "queries": count,
                    "kl": verdict.statistics.get("kl", float("nan")),
                    "tau": verdict.statistics.get("tau", float("nan")),
                    "score": verdict.score,
                    "match": verdict.outcome == "match",
                    "inconclusive": verdict.outcome == "inconclusive",
                }


def distances(study: Study, fingerprint: ch.Fingerprint) -> Iterator[Row]:
    """Figure 3: equation 3, for each reply."""
    for suspect in study.suspects:
        if suspect.temperature == study.temperature:
            _, theirs = scorer_of(fingerprint).distances(suspect.replies)
            yield from ({"role": suspect.role, "distance": value} for value in theirs)


def fine_tuning(
    study: Study, fingerprint: ch.Fingerprint, arguments: argparse.Namespace
) -> Iterator[Row]:
    """Table 5: one verdict for each fine-tune of the source, and of the first unseen model."""
    attacks = [
        f"lora:{r}:{steps}:{LORA_RATE}" for r in LORA_RANKS for steps in arguments.lora_steps
    ]
    unseen = [model for model in arguments.unseen if not is_recording(model)]
    for role, model in zip(("copy", "unseen"), (study.source, *unseen), strict=False):
        report = stress_test(
            fingerprint, model, attacks=attacks, data=arguments.lora_data, max_queries=50, seed=0
        )
        yield from ({"role": role, **vars(result)} for result in report.results)


def stealth(data: Path) -> list[Row]:
    """Table 3. The filter is the tightest that lets every plain question through."""
    plain = paper_studies.reasoning_questions(data)
    usual = ch.measure_stealth(plain)
    threshold = max(usual.perplexities)
    results = {
        "cot": ch.measure_stealth(plain, cot_prompt=True, threshold=threshold),
        "plain": ch.Stealth(usual.perplexities, threshold),
        "trap": ch.measure_stealth(data / "questions" / "trap_prompts.jsonl", threshold=threshold),
    }
    return [{"kind": kind, **result.to_dict()} for kind, result in results.items()]


def measure(arguments: argparse.Namespace) -> dict[str, pd.DataFrame]:
    given = vars(arguments)
    training = {
        name: given[name] for name in ("encoder", "encoder_tokens", "epochs") if given[name]
    }
    found: dict[str, list[Row]] = {"trials": [], "distances": [], "training": [], "lora": []}
    for study in (
        s for name in STUDIES if name in arguments.only for s in STUDIES[name](arguments)
    ):
        for method in study.methods:
            options = study.asking | (training if method == "paper" else {})
            fingerprint = ch.enroll(study.source, study.benign, method=method, seed=0, **options)
            parts = {"trials": trials(study, fingerprint, arguments.draws)}
            if method == "paper":
                parts["distances"] = distances(study, fingerprint)
                losses = fingerprint.extractor.config["cotsrf"]["losses"]
                parts["training"] = iter([{"epochs": len(losses), "lowest_loss": min(losses)}])
            if arguments.lora_data and study.asking:
                parts["lora"] = fine_tuning(study, fingerprint, arguments)
            for part, rows in parts.items():
                found[part] += [{"source": study.name, "method": method} | row for row in rows]
    found["stealth"] = stealth(arguments.data) if "stealth" in arguments.only else []
    return {name: pd.DataFrame(rows) for name, rows in found.items() if rows}


def rates(table: pd.DataFrame, *by: str) -> pd.DataFrame:
    """`match` is the true positive rate for a copy, and the false positive rate for the others."""
    means = {name: (name, "mean") for name in ("kl", "tau", "score", "match", "inconclusive")}
    groups = table.groupby(["source", "method", *by], as_index=False)
    return groups.agg(**means, suspects=("suspect", "nunique"), trials=("match", "size"))


def tables(found: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    made = {"training": found.get("training"), "table3": found.get("stealth")}
    if (every := found.get("trials")) is not None:
        usual, unseen = every[every.usual], every.role == "unseen"
        accused = every.groupby(["source", "method", "suspect"]).filter(
            lambda rows: (rows.match & (rows.role != "copy")).any()
        )
        made |= {
            "table1": rates(usual[usual.role != "unseen"], "queries", "role"),
            "table2": rates(every[every.usual & unseen], "queries"),
            "table4": rates(every[every.role != "benign"], "role", "queries", "temperature"),
            "accused": rates(accused, "suspect", "queries"),
        }
    made["table5"] = found.get("lora")
    return {name: made[name].round(3) for name in sorted(made) if made[name] is not None}  # type: ignore[union-attr]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True)
    add("--only", nargs="+", choices=[*STUDIES, "stealth"], default=[*STUDIES, "stealth"])
    add("--quick", action="store_true", help=f"shorthand for {QUICK}")
    add("--json", action="store_true")
    add("--figures", type=Path, metavar="FOLDER")
    add("--draws", type=int, default=100, help="verdicts on each suspect")
    add("--encoder", help="default: Longformer")
    add("--encoder-tokens", type=int)
    add("--epochs", type=int, help="default: stop early")
    add = parser.add_argument_group(
        "your own models: Hub ids, URLs or files of replies"
    ).add_argument
    add("--source", action="append", default=[], help="several serve as each other's panel")
    add("--benign", action="append", default=[])
    add("--unseen", action="append", default=[])
    add("--copy", action="append", default=[], help="further replies of a recorded source")
    add("--questions", type=int, default=paper_studies.QUESTIONS)
    add("--max-tokens", type=int, default=256)
    add("--temperatures", type=float, nargs="+", default=TEMPERATURES)
    add("--lora-data", help="prompts and responses to fine-tune a live source on, for Table 5")
    add("--lora-steps", type=int, nargs="+", default=LORA_STEPS)
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK)
    arguments = parser.parse_args()
    if arguments.copy and len(arguments.source) != 1:
        parser.error("--copy goes with exactly one --source")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("cotsrf_hub").setLevel(logging.INFO)
    found = measure(arguments)
    made = tables(found)
    if arguments.json:
        report = {name: json.loads(table.to_json(orient="records")) for name, table in made.items()}
        report["perplexity"] = {row["kind"]: row["mean"] for row in report.get("table3", ())}
        print(json.dumps(report), flush=True)
    else:
        for name, table in made.items():
            print(name, table.to_string(index=False), sep="\n", end="\n\n", flush=True)
    if arguments.figures and "distances" in found:
        paper_figures.draw(found["trials"], found["distances"], arguments.figures)


if __name__ == "__main__":
    main()
