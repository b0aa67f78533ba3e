"""Do the source's weights tell it from a sibling within 25 queries?

Each model answers 40 questions at each temperature, once. A draw takes 25 of those replies in
random order, and shows them to the witness in the rounds that `verify` uses.
"""

import argparse
import json
import random
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from cotsrf_hub.collection import Session
from cotsrf_hub.journal import Run
from cotsrf_hub.questions import generate_questions, with_cot_prompt
from cotsrf_hub.records import Reply, Request
from cotsrf_hub.stats import looks
from cotsrf_hub.tables import read_replies, write_replies
from cotsrf_hub.weights import WeightsFinding, WeightsWitness
from cotsrf_hub.weights.finding import Outcome

SEED = 2027
QUESTIONS = 40
QUERIES = 25
ALPHA = 0.05


def pool_of(model: str, temperatures: list[float], folder: Path | None) -> list[Reply]:
    file = folder / f"pool-{Path(model).name}.jsonl" if folder else None
    if file and file.exists():
        return read_replies(file)
    requests = [
        Request(prompt, sample, temperature, max_tokens=256)
        for prompt in with_cot_prompt(generate_questions(QUESTIONS, SEED, kind="word_problems"))
        for sample, temperature in enumerate(temperatures)
    ]
    with Session(model) as session, Run("sibling", [model], seed=SEED) as run:
        replies = session.ask(requests, run)
        if file:
            write_replies(replies, file)
    return replies


def examine_in_rounds(witness: WeightsWitness, replies: list[Reply]) -> tuple[WeightsFinding, int]:
    sizes = looks(len(replies))
    for size in sizes:
        finding = witness.examine(replies[:size], alpha=ALPHA / len(sizes))
        if finding.outcome != "inconclusive":
            break
    return finding, size


def measure(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    witness = WeightsWitness(options.source)
    for suspect in (options.source, options.sibling):
        pool = pool_of(suspect, options.temperatures, options.replies)
        for temperature in options.temperatures:
            replies = [reply for reply in pool if reply.temperature == temperature]
            if len(replies) < QUERIES:
                raise SystemExit(f"The kept pool of {suspect} lacks temperature {temperature}.")
            dice = random.Random(SEED)
            draws = [
                examine_in_rounds(witness, dice.sample(replies, QUERIES))
                for _ in range(options.draws)
            ]
            outcomes = [finding.outcome for finding, _ in draws]
            whole = witness.examine(replies, alpha=ALPHA / 2)
            yield {
                "suspect": suspect,
                "temperature": temperature,
                **{outcome: outcomes.count(outcome) for outcome in get_args(Outcome)},
                "mean_queries": statistics.mean(queries for _, queries in draws),
                "fitted_temperature": whole.temperature,
                "misfit": whole.misfit,
                "misfit_low": whole.misfit_low,
                "misfit_high": whole.misfit_high,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--sibling", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--temperatures", type=float, nargs="+", default=[0.2, 0.7, 1.0])
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--replies", type=Path, metavar="FOLDER", help="keep and reuse pools here")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.replies:
        options.replies.mkdir(parents=True, exist_ok=True)
    rows = list(measure(options))
    if options.json:
        print(json.dumps(rows, indent=2))
        return
    print(*rows[0], sep="\t")
    for row in rows:
        print(*(f"{v:.2f}" if isinstance(v, float) else v for v in row.values()), sep="\t")


if __name__ == "__main__":
    main()
