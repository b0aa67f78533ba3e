"""The `cotsrf` command. Each command parses, calls the public API, and prints."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import CotsrfError
from . import app, enrolling, evaluation, planting, publishing, stealth, stress, testing

_INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cotsrf",
        description="Is the model behind this API a copy of that one?",
        epilog="Exit status: 0 match, 3 no match, 4 inconclusive, 1 error, 2 wrong usage.",
    )
    parser.add_argument("--version", action="version", version=f"cotsrf {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in (testing, enrolling, planting, publishing, app, evaluation, stress, stealth):
        group.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that it cannot encode costs no verdict
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    logger, handler = logging.getLogger("cotsrf_hub"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        return arguments.run(arguments) or 0
    except (CotsrfError, OSError) as error:
        print(f"cotsrf: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("cotsrf: interrupted. The same command reuses the replies so far.", file=sys.stderr)
        return _INTERRUPTED
    finally:
        logger.removeHandler(handler)
