"""Distil students from marked and unmarked teachers, and look for each watermark in them.

python benchmarks/watermarks.py --data DATA [--quick] [--json] [--only METHOD]

DATA holds questions/gsm8k_train.jsonl, and recorded replies in trials/*/replies.parquet.
"""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from experiments import Results, parse_arguments, show, timed, workers

METHODS = ("cater", "ginsew", "drw")  # the slowest first


def experiment(method: str, data: Path, work: Path, quick: bool) -> dict[str, Any]:
    (work / method).mkdir(exist_ok=True)
    return import_module(f"watermark_{method}").run(data, work / method, quick)


def main() -> None:
    with parse_arguments(__doc__, METHODS) as arguments, workers() as pool:
        run = partial(experiment, data=arguments.data, work=arguments.work, quick=arguments.quick)
        jobs = {method: pool.submit(timed, run, method) for method in arguments.only}
        results: Results = {method: jobs[method].result() for method in sorted(jobs)}
        show(results, arguments.json)


if __name__ == "__main__":
    main()
