"""The group sequential test of `verify`, `identify` and `compare`."""

from collections.abc import Callable, Generator, Sequence
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")


def in_rounds(
    looks: Sequence[int], ask: Callable[[slice], T], is_over: Callable[[T], bool]
) -> Generator[T, None, T]:
    """Yield the result of each round but the last, and return that one.

    `looks` says after how many questions the evidence is weighed. `ask` puts a slice of the
    questions, and weighs all replies so far. The last result is returned, not yielded, so that the
    caller can close its journal before anyone stops reading.
    """
    for start, end in pairwise([0, *looks]):
        result = ask(slice(start, end))
        if end == looks[-1] or is_over(result):
            break
        yield result
    return result
