"""The secret numbers: drawing them, asking for one, and reading it off a reply."""

import re

import numpy as np

from ...records import Request
from ..keyed import Key


def possible_targets(digits: int) -> int:
    """None begins with a zero."""
    return 9 * 10 ** (digits - 1)


def draw_targets(key: Key, count: int, digits: int) -> list[str]:
    """All different, so that a favourite number is right once at most."""
    order = np.argsort(key.stream("targets", possible_targets(digits)), kind="stable")
    return [str(10 ** (digits - 1) + place) for place in order[:count]]


def number_in(text: str, digits: int) -> str | None:
    """The first so many digits in a row. Later ones are not read, so a list gains nothing."""
    found = re.search(f"[0-9]{{{digits}}}", text)
    return found[0] if found else None


def request_for(prompt: str) -> Request:
    """Greedy, with room for a few words before the number."""
    return Request(prompt, temperature=0, max_tokens=40)
