"""Running independent experiments, one to a core, and printing what they found."""

import json
import os
import sys
import time
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Results = dict[str, dict[str, Any]]


@contextmanager
def parse_arguments(description: str, names: Sequence[str]) -> Iterator[Namespace]:
    """`work` is a folder that lasts as long as the block, unless the caller named one."""
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="smaller experiments")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--only", action="append", choices=names, help="repeatable")
    parser.add_argument("--work", type=Path, help="a new folder in which to keep the models made")
    arguments = parser.parse_args()
    if not (arguments.data / "questions/gsm8k_train.jsonl").is_file():
        parser.error(f"{arguments.data} holds no questions/gsm8k_train.jsonl")
    arguments.only = [name for name in names if name in (arguments.only or names)]
    with TemporaryDirectory() as temporary:
        arguments.work = arguments.work or Path(temporary)
        arguments.work.mkdir(parents=True, exist_ok=True)
        yield arguments


def workers() -> ProcessPoolExecutor:
    """Small models gain more from a process a core than from threads."""
    os.environ["OMP_NUM_THREADS"] = "1"
    count = min(os.cpu_count() or 1, 4)
    return ProcessPoolExecutor(count, get_context("spawn"), _print_to_standard_error)


def timed(experiment: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    began = time.process_time()
    results = experiment(*arguments) | {"cpu_seconds": round(time.process_time() - began)}
    print(f"{arguments[0]}: {json.dumps(results)}", flush=True)
    return results


def show(results: Results, as_json: bool) -> None:
    if as_json:
        print(json.dumps(results))
        return
    for name, figures in results.items():
        print(name, *(f"  {label}: {json.dumps(v)}" for label, v in figures.items()), sep="\n")


def _print_to_standard_error() -> None:
    sys.stdout = sys.stderr  # a library's chatter must not break --json
