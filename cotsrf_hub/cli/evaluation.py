"""The command that measures error rates on recorded replies."""

import json
from argparse import Namespace

import cotsrf_hub as ch

from .arguments import Commands, add_command, given


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", evaluate)
    parser.add_argument("suite", help="a folder with cases.json and replies.parquet")
    parser.add_argument(
        "--budgets",
        type=lambda text: [int(item) if item.isdecimal() else item for item in _items(text)],
        metavar="N,N",
        help="replies in each trial, or live to ask until the verdict settles; default: 25",
    )
    parser.add_argument("--method", help="to enrol with; default: that of enroll")
    parser.add_argument("--cases", type=int, metavar="N", help="only the first N cases")
    parser.add_argument("--benign", type=int, metavar="N", help="only the first N benign models")
    parser.add_argument(
        "--labels", type=_items, metavar="LABEL,LABEL", help="only suspects with these labels"
    )
    parser.add_argument("--compare", action="store_true", help="use compare in place of verify")
    parser.add_argument(
        "--disguise",
        metavar="NAME",
        help="edit suspects' replies: strip, frame or truncate[:CHARACTERS]",
    )
    parser.add_argument("--seed", type=int, help="for everything random; default: 0")
    parser.add_argument("--plot", metavar="FILE", help="draw the scores: .png, .svg or .pdf")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def evaluate(arguments: Namespace) -> None:
    """How often are the verdicts right on a suite of recorded replies?"""
    from ..evaluation.plot import check_plot

    if arguments.plot is not None:
        check_plot(arguments.plot)
    options = ("budgets", "method", "cases", "benign", "labels", "compare", "disguise", "seed")
    result = ch.evaluate(arguments.suite, **given(arguments, *options))
    try:
        print(json.dumps(result.to_dict()) if arguments.json else result, flush=True)
    finally:  # a closed pipe must not cost the plot
        if arguments.plot is not None:
            result.save_plot(arguments.plot)


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()
