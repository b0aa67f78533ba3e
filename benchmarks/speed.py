"""Each feature's time against its baseline, and at ten times the usual size, with peak memory.

    python benchmarks/speed.py [--only NAME ...] [--json]

It needs Linux, the `dev` extra and an otherwise idle machine. docs/speed.md has the method.
"""

import argparse
import json
import logging
import os
import secrets
import sys
import time
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for the stand-in server and the page

from speed_inputs import Inputs
from speed_rows import ROWS, Bench, Line

_HEAD = (
    "| What | Figure | Against | Ratio | Target | Peak MB |\n| --- | --- | --- | --- | --- | --- |"
)
_RESULTS = {True: ", met", False: ", **missed**", None: ", not settled"}


def as_markdown(line: Line) -> str:
    ratio = f"{'over ' * line.lower_bound}{line.ratio:.3g}{line.unit}"
    target = line.target and line.target + _RESULTS[line.met]
    cells = line.what, line.figure, line.against, ratio, target, f"{line.megabytes:,.0f}"
    return f"| {' | '.join(cells)} |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", action="extend", choices=ROWS, metavar="NAME", help=", ".join(ROWS))
    add("--json", action="store_true", help="print one JSON object a line")
    add("--seed", type=int, default=secrets.randbits(32), help="of the inputs; default: a new one")
    add("--data", type=Path, metavar="FILE.parquet", help="replies to imitate: run, response")
    add("--clock", choices=("wall", "cpu"), default="wall", help="cpu, for a shared machine")
    add(
        "--paper-seconds",
        type=float,
        default=0,
        help="when to stop the paper's method; default: at 21 times the default method's time",
    )
    return parser.parse_args()


def main() -> None:
    arguments, start = parse_arguments(), time.monotonic()
    logging.getLogger("cotsrf_hub").setLevel(logging.ERROR)
    if not arguments.json:
        print(_HEAD)
    with TemporaryDirectory() as folder:
        os.environ["COTSRF_CACHE"] = folder  # so that nothing is resumed, or left behind
        inputs = Inputs(Path(folder), arguments.seed, arguments.data)
        bench = Bench(inputs, arguments.clock, arguments.paper_seconds)
        for name in arguments.only or ROWS:
            for line in ROWS[name](bench):
                record = {"row": name, "seed": arguments.seed, "clock": arguments.clock}
                shown = json.dumps(record | asdict(line)) if arguments.json else as_markdown(line)
                print(shown, flush=True)
    if not arguments.json:
        minutes = (time.monotonic() - start) / 60
        print(f"\nSeed {arguments.seed}, {arguments.clock} time, {minutes:.1f} minutes in all.")


if __name__ == "__main__":
    main()
