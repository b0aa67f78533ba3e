"""Commands for the web page."""

from argparse import Namespace

import cotsrf_hub as ch

from ..extras import require
from .arguments import Commands, add_command, given


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "app", app)
    parser.add_argument("--host", help="default: 127.0.0.1; any other address implies --guarded")
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    parser.add_argument("--guarded", action="store_true", help="reach only public addresses")

    parser = add_command(commands, "push-space", push_space)
    parser.add_argument("repo_id", help="ORG/NAME")
    parser.add_argument("--public", action="store_true", help="default: a new Space is private")
    parser.add_argument("--clone", metavar="FOLDER", help="the source, if not run from a clone")


def app(arguments: Namespace) -> None:
    """Serve the web page."""
    require("gradio", "The web page")
    ch.launch_app(**given(arguments, "host", "port", "guarded"))


def push_space(arguments: Namespace) -> None:
    """Publish the web page as a Space of your own."""
    print(ch.push_space(arguments.repo_id, private=not arguments.public, clone=arguments.clone))
