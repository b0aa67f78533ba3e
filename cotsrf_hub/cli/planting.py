"""The command that plants a mark. Serving with a watermark is a job for Python's `load_mark`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

import cotsrf_hub as ch

from .arguments import Commands, add_command, given

_SHARED = ("out", "name", "seed", "overwrite")
_WEIGHTS = "a Hub id or a folder"


def add_commands(commands: Commands) -> None:
    summary = "Plant a secret mark in a model, or in what it serves."
    parser = commands.add_parser("plant", help=summary, description=summary)
    methods = parser.add_subparsers(title="methods", metavar="METHOD", required=True)

    parser = _add_method(methods, drw)
    parser.add_argument("model", help=_WEIGHTS)
    parser.add_argument(
        "--probes", required=True, metavar="FILE", help="private texts to test with"
    )
    parser.add_argument("--hard-labels", action="store_true", help="serve labels alone")
    parser.add_argument("--target-label", metavar="LABEL", help="the class to mark")
    parser.add_argument("--strength", type=float, help="the paper's epsilon")
    parser.add_argument("--coverage", type=float, metavar="SHARE", help="of words that are marked")
    parser.add_argument("--anchor-position", type=int, metavar="N", help="of the word, from 0")

    parser = _add_method(methods, ginsew)
    parser.add_argument("model", help=f"{_WEIGHTS}; only its tokenizer is read")
    parser.add_argument("--strength", type=float, help="the paper's epsilon")
    parser.add_argument("--min-entropy", type=float, metavar="NATS", help="surer steps are spared")
    parser.add_argument("--boilerplate", metavar="TEXT", help="that all prompts share")

    parser = _add_method(methods, cater)
    parser.add_argument("corpus", help="the model's typical outputs: a file or dataset:ORG/NAME")
    parser.add_argument("--synonyms", metavar="FILE", help="in place of the English ones")
    parser.add_argument("--tagger", help="lookup (the default), or hanta")
    parser.add_argument("--order", type=int, metavar="N", help="neighbours in a word's condition")
    parser.add_argument("--max-drift", type=float, metavar="SHARE", help="in a word's frequency")

    parser = _add_method(methods, instructional)
    parser.add_argument("model", help=_WEIGHTS)
    parser.add_argument("--save-to", required=True, metavar="FOLDER", help="the model to release")
    parser.add_argument("--variant", choices=("sft", "adapter"), help="default: sft")
    parser.add_argument("--triggers", type=int, metavar="N")
    parser.add_argument("--examples", metavar="FILE", help="replies that should not change")
    parser.add_argument("--lora-rank", type=int, metavar="N", help="default: train all weights")
    parser.add_argument("--steps", type=int, metavar="N")
    parser.add_argument("--learning-rate", type=float, metavar="RATE")


def drw(arguments: Namespace) -> None:
    """Watermark a classifier's answers, against distillation."""
    own = ("hard_labels", "target_label", "strength", "coverage", "anchor_position")
    ch.plant_drw(arguments.model, arguments.probes, **given(arguments, *own, *_SHARED))
    _report(arguments, f"serve what load_mark({arguments.out!r}, model) returns")


def ginsew(arguments: Namespace) -> None:
    """Watermark a generator's choice of tokens, against distillation."""
    own = ("strength", "min_entropy", "boilerplate")
    ch.plant_ginsew(arguments.model, **given(arguments, *own, *_SHARED))
    _report(arguments, f"generate with logits_processor=[load_mark({arguments.out!r})]")


def cater(arguments: Namespace) -> None:
    """Watermark any text by its synonyms, against distillation."""
    own = ("synonyms", "tagger", "order", "max_drift")
    ch.plant_cater(arguments.corpus, **given(arguments, *own, *_SHARED))
    _report(arguments, f"pass every reply through what load_mark({arguments.out!r}) returns")


def instructional(arguments: Namespace) -> None:
    """Mark a model's weights before they are released, against fine-tuning."""
    own = ("save_to", "variant", "triggers", "examples", "lora_rank", "steps", "learning_rate")
    ch.plant_instructional(arguments.model, **given(arguments, *own, *_SHARED))
    _report(arguments, f"release the model in {arguments.save_to}")


def _add_method(methods: Commands, run: Callable[[Namespace], None]) -> ArgumentParser:
    parser = add_command(methods, run.__name__, run)
    parser.add_argument("--out", required=True, metavar="FOLDER", help="for the secret key")
    parser.add_argument("--overwrite", action="store_true", help="replace a fingerprint there")
    parser.add_argument("--name", help="what to call the source on cards and in verdicts")
    parser.add_argument("--seed", type=int, help="for trials only: it gives the key away")
    return parser


def _report(arguments: Namespace, last_step: str) -> None:
    print(
        f"Saved the key in {arguments.out}. Keep it private, and back it up.\n"
        f"Publish the commitment with `cotsrf push`, and then {last_step}."
    )
