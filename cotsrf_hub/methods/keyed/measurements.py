"""What is read off a suspect's weights, kept as replies so that evidence can be rescored."""

import json
from contextlib import suppress
from typing import Any

from ...records import Reply

_MEASURED = "measured"


def measurement(prompt: str, values: dict[str, Any]) -> Reply:
    return Reply(prompt, json.dumps(values), finish_reason=_MEASURED)


def measured(reply: Reply) -> dict[str, Any] | None:
    """The values of a `measurement`, or None for any other reply. A file may hold anything."""
    with suppress(ValueError, RecursionError):
        if reply.finish_reason == _MEASURED and isinstance(values := json.loads(reply.text), dict):
            return values
    return None
