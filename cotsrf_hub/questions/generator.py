"""A private set of reasoning questions, from a seed."""

import itertools
from collections.abc import Callable, Iterator
from numbers import Integral

from ..errors import InputError
from .dice import Dice, settle_seed
from .families import FAMILIES

MAX_GENERATED = 100_000


def generate_questions(count: int, seed: int | None = None) -> list[str]:
    """`count` distinct multi-step word problems, without the chain-of-thought prompt.

    One seed always gives the same list, and a shorter list is the start of a longer one. Whoever
    knows or guesses the seed can rebuild the list; None takes a fresh secret one.
    """
    if not isinstance(count, Integral) or not 0 <= count <= MAX_GENERATED:
        raise InputError(f"The number of questions must be 0 to {MAX_GENERATED:,}, not {count!r}.")
    seed = settle_seed(seed)
    questions: dict[str, None] = {}
    for index, family in zip(range(count), _families_in_turn(seed), strict=False):
        for attempt in itertools.count():
            dice = Dice(seed, f"question {index} {attempt}")
            question = dice.word(dice.pick(family(dice)))
            if question not in questions:
                questions[question] = None
                break
    return list(questions)


def _families_in_turn(seed: int) -> Iterator[Callable[[Dice], tuple[str, ...]]]:
    """Every family once before any comes again, so that each prefix is evenly spread."""
    for turn in itertools.count():
        yield from Dice(seed, f"order {turn}").several(FAMILIES, len(FAMILIES))
