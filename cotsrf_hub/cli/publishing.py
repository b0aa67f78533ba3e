"""Commands for the Hugging Face Hub."""

from argparse import Namespace

import cotsrf_hub as ch

from .arguments import Commands, add_command


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "push", push)
    parser.add_argument("folder", help="a saved fingerprint")
    parser.add_argument("repo_id", help="ORG/NAME, for both the model repo and the dataset repo")
    parser.add_argument("--public", action="store_true", help="default: private")
    parser.add_argument("--gated", choices=("auto", "manual"), help="readers must ask for access")


def push(arguments: Namespace) -> None:
    """Upload a fingerprint, without its reserve."""
    private, gated = not arguments.public, arguments.gated or False
    print(ch.push_fingerprint(arguments.folder, arguments.repo_id, private=private, gated=gated))
