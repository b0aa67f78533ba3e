"""The bundled fingerprint against attacked copies of its source, and of an unrelated model.

python benchmarks/robustness.py LINEAGE/replies.parquet [--model ID] [--attack NAME] [--plot FILE]

The copies are fine-tuned on the Guanaco models' short replies to AlpacaEval's instructions.
"""

import argparse
import logging

import pyarrow.parquet

import cotsrf_hub as ch
from cotsrf_hub.demo import DEMO_FINGERPRINT

ATTACKS = [
    *(f"temperature:{temperature}" for temperature in (0.2, 1.0, 1.4)),
    *("truncate", "strip", "system", "lora:8:150", "lora:16:150", "lora:16:150:5e-5"),
]
MOST_CHARACTERS = 800  # short examples buy more steps on a CPU


def instructions(file: str) -> list[dict[str, str]]:
    """One reply an instruction, so that held-out instructions are never trained on."""
    rows = {
        row["prompt"]: row
        for row in pyarrow.parquet.read_table(file).to_pylist()
        if row["run"].startswith("guanaco")
        and len(row["prompt"] + row["response"]) < MOST_CHARACTERS
    }
    return list(rows.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a Parquet file with the fields run, prompt and response")
    parser.add_argument("--model", help="the model to attack, if not the source")
    parser.add_argument("--attack", action="append")
    parser.add_argument("--paraphraser")
    parser.add_argument("--plot")
    parser.add_argument("--max-queries", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("cotsrf_hub").setLevel(logging.INFO)
    report = ch.stress_test(
        DEMO_FINGERPRINT,
        arguments.model,
        attacks=arguments.attack or ATTACKS,
        data=instructions(arguments.data),
        paraphraser=arguments.paraphraser,
        max_queries=arguments.max_queries,
        seed=arguments.seed,
    )
    print(report)
    if arguments.plot:
        report.save_plot(arguments.plot)


if __name__ == "__main__":
    main()
