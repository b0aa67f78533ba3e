"""How near unrelated models come to a source, and how often they match, for thin or feeble panels.

    python benchmarks/panels.py SUITE --panels 1 2 3 feeble

A panel is a size, "feeble", or runs joined by commas.
SUITE is a folder with `replies.parquet` (run, question, sample, prompt, response) and `cases.json`
(for each case a source run, benign runs, and a label for each suspect run). `nearest_1%` is how far
below 1 the nearest 1% of unrelated models' habits lie, in the units of the calibration's ALLOWANCE.
"""

import argparse
import json
import logging
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import cotsrf_hub as ch
from cotsrf_hub.methods.cot.calibration import ALLOWANCE

Rows = list[dict[str, str]]
ENROLLED = 200  # where the suite asks fresh questions, suspects answer only the others
REPLIES = 50


def rows(table: pd.DataFrame) -> Rows:
    return table[["prompt", "response"]].to_dict("records")


def feeble_panel(source: Rows) -> dict[str, Rows]:
    """Stand-ins for models that cannot reason: one echoes, one guesses, two ramble."""
    dice, prompts = random.Random(0), list(dict.fromkeys(row["prompt"] for row in source))
    words = " ".join(prompts).split()
    writers = {
        "echo": lambda prompt: " ".join(prompt.split()[:40] * 3),
        "guess": lambda _: f"The answer is {dice.choice(words)}.",
        "ramble": lambda _: " ".join(dice.choices(words, k=100)),
        "digress": lambda _: dice.choice(prompts),
    }
    return {
        name: [{"prompt": prompt, "response": write(prompt)} for prompt in prompts]
        for name, write in writers.items()
    }


def trials(suite: Path, panel: str, cases: int | None, cut: int | None) -> Iterator[dict[str, Any]]:
    plan = json.loads((suite / "cases.json").read_text())
    table = pd.read_parquet(suite / "replies.parquet")
    enrolled, asked = table, table[table["sample"] == 0]
    if plan["fresh_questions"]:
        enrolled, asked = table[table.question < ENROLLED], table[table.question >= ENROLLED]
    for case in plan["cases"][:cases]:
        source = rows(enrolled[enrolled.run == case["source"]])
        if panel == "feeble":
            benign = feeble_panel(source)
        else:
            names = case["benign"][: int(panel)] if panel.isdecimal() else panel.split(",")
            benign = {name: rows(enrolled[enrolled.run == name]) for name in names}
        fingerprint = ch.enroll(source, benign)
        for name, label in case["suspects"].items():
            if name in benign or label not in ("same", "unrelated"):
                continue
            replies = rows(asked[asked.run == name].sample(REPLIES, random_state=0))
            capped = [
                ch.Reply(row["prompt"], row["response"][:cut], finish_reason="length")
                if cut and len(row["response"]) > cut
                else ch.Reply(row["prompt"], row["response"])
                for row in replies
            ]
            verdict = ch.verify(fingerprint, capped)
            gap = 1 - verdict.statistics.get("habit", 0)
            yield {
                "label": label,
                "match": verdict.outcome == "match",
                "gap": gap / fingerprint.extractor.config["variation"] ** 0.5,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--panels", nargs="+", default=[*map(str, ALLOWANCE), "feeble"])
    parser.add_argument("--cases", type=int, help="only the first N")
    parser.add_argument("--cut", type=int, help="cap suspects' replies at this many characters")
    arguments = parser.parse_args()
    logging.getLogger("cotsrf_hub").setLevel(logging.ERROR)
    for panel in arguments.panels:
        table = pd.DataFrame(trials(arguments.suite, panel, arguments.cases, arguments.cut))
        unrelated, same = (table[table.label == label] for label in ("unrelated", "same"))
        figures = {
            "panel": panel,
            "unrelated_matched": f"{unrelated.match.sum()} of {len(unrelated)}",
            "same_matched": f"{same.match.sum()} of {len(same)}",
            "nearest_1%": round(unrelated.gap.quantile(0.01), 3),
        }
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
