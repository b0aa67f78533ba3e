"""The command that measures how ordinary questions look."""

import json
from argparse import Namespace

import cotsrf_hub as ch

from .arguments import Commands, add_command, add_questions, given


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "stealth", stealth)
    add_questions(parser, required=True)
    parser.add_argument("--cot-prompt", action="store_true", help="add it to each question")
    parser.add_argument("--normal", metavar="FILE", help="questions that the filter must let pass")
    parser.add_argument("--threshold", type=float, help="the filter's; default: the paper's")
    parser.add_argument("--model", help="the language model that measures; default: GPT-2")
    parser.add_argument("--seed", type=int, help="for generated questions")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def stealth(arguments: Namespace) -> None:
    """Would a perplexity filter block these questions?"""
    options = given(arguments, "cot_prompt", "normal", "threshold", "model", "seed")
    result = ch.measure_stealth(arguments.questions, **options)
    print(json.dumps(result.to_dict()) if arguments.json else result)
