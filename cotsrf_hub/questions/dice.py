"""The secret randomness behind a generated question."""

import hmac
import re
import secrets
from collections.abc import Sequence
from numbers import Integral
from typing import TypeVar

from ..errors import InputError

T = TypeVar("T")

_ALTERNATIVES = re.compile(r"\[([^][]*)]")


def settle_seed(seed: int | None) -> int:
    if seed is None:
        return secrets.randbits(128)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"A seed must be a whole number of at least 0, not {seed!r}.")
    return int(seed)


class Dice:
    """Draws by HMAC from a seed and a label.

    Unlike `random`, draws under one label reveal nothing of those under another, and no Python
    release can change them.
    """

    def __init__(self, seed: int, label: str) -> None:
        # Hexadecimal, as Python refuses to write very long integers in decimal.
        self._key = hmac.digest(f"{seed:x}".encode(), label.encode(), "sha256")
        self._draws = 0

    def pick(self, options: Sequence[T]) -> T:
        self._draws += 1
        digest = hmac.digest(self._key, self._draws.to_bytes(8), "sha256")
        return options[int.from_bytes(digest) % len(options)]

    def between(self, low: int, high: int, step: int = 1) -> int:
        """A number from `low` to `high`, both included."""
        return self.pick(range(low, high + 1, step))

    def several(self, options: Sequence[T], count: int) -> list[T]:
        """`count` different options, in random order."""
        left = list(options)
        return [left.pop(self.pick(range(len(left)))) for _ in range(count)]

    def word(self, template: str) -> str:
        """`template` with each `[this|that]` replaced by one of its alternatives."""
        return _ALTERNATIVES.sub(lambda found: self.pick(found[1].split("|")), template)
