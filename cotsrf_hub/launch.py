"""Under `accelerate launch` every process runs the whole enrolment, and only training is shared."""

import os
from collections.abc import Iterable

from .errors import InputError
from .methods import Method


def is_main_process() -> bool:
    """Whether this is the one process that may save."""
    return not _launched() or os.environ["RANK"] == "0"


def check_launch(method: Method, recorded: Iterable[bool]) -> None:
    """Refuse, before a query is spent, what several processes would each do again."""
    if not _launched():
        return
    if not method.trains_in_parallel:
        raise InputError("This method trains in one process. Start just one.")
    if not all(recorded):
        raise InputError(
            "Each of several processes would ask the models again. Record their replies first, "
            "with `cotsrf collect --samples 4 --temperature 1.5`, and enrol those files."
        )


def _launched() -> bool:
    return "RANK" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"
