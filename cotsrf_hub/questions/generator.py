"""A private set of reasoning questions, from a seed."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from numbers import Integral
from typing import Literal, TypeVar, get_args

from ..errors import InputError
from .dice import Dice, settle_seed
from .families import OPEN_FAMILIES, WORD_PROBLEMS

T = TypeVar("T")
Family = Callable[[Dice], tuple[str, ...]]
Kind = Literal["mixed", "word_problems"]

KINDS: tuple[Kind, ...] = get_args(Kind)
MAX_GENERATED = 100_000


def generate_questions(count: int, seed: int | None = None, *, kind: Kind = "mixed") -> list[str]:
    """`count` distinct reasoning questions, without the chain-of-thought prompt.

    Of "mixed" questions, three in four are open (plan, explain, estimate, diagnose, choose) and
    every fourth is a multi-step word problem. `kind="word_problems"` gives only the latter.

    One seed always gives the same list, and a shorter list is the start of a longer one. Whoever
    knows or guesses the seed can rebuild the list; None takes a fresh secret one.
    """
    if not isinstance(count, Integral) or not 0 <= count <= MAX_GENERATED:
        raise InputError(f"The number of questions must be 0 to {MAX_GENERATED:,}, not {count!r}.")
    if kind not in KINDS:
        raise InputError(f"kind must be {' or '.join(map(repr, KINDS))}, not {kind!r}.")
    seed = settle_seed(seed)
    if kind == "mixed":
        label, families = "mixed question", _mixed_families(seed)
    else:
        label, families = "question", _in_turn(WORD_PROBLEMS, seed, "order")
    questions: dict[str, None] = {}
    for index, family in zip(range(count), families, strict=False):
        for attempt in itertools.count():
            dice = Dice(seed, f"{label} {index} {attempt}")
            question = dice.word(dice.pick(family(dice)))
            if question not in questions:
                questions[question] = None
                break
    return list(questions)


def _mixed_families(seed: int) -> Iterator[Family]:
    open_families = _open_families(seed)
    for word_problem in _in_turn(WORD_PROBLEMS, seed, "mixed order"):
        yield from itertools.islice(open_families, 3)
        yield word_problem


def _open_families(seed: int) -> Iterator[Family]:
    """Each with its subject settled, so that none comes again until the family has used all."""
    with_subjects = [
        (family, _in_turn(family.subjects, seed, f"subjects {number}"))
        for number, family in enumerate(OPEN_FAMILIES)
    ]
    for family, subjects in _in_turn(with_subjects, seed, "open order"):
        yield partial(family.phrasings, next(subjects))


def _in_turn(options: Sequence[T], seed: int, label: str) -> Iterator[T]:
    """Every option once before any comes again, so that each prefix is evenly spread."""
    for turn in itertools.count():
        yield from Dice(seed, f"{label} {turn}").several(options, len(options))
