"""The user's own questions, from a list, a file or a data set."""

from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..records import Reply
from ..tables.exchanges import prompt_of
from ..tables.fields import PROMPT_FIELDS, at, choose_field, folded, is_blank
from ..tables.sources import name_of, read_rows, split_options
from .dice import Dice, settle_seed
from .standard import STANDARD, standard_questions

_FIELDS = (*PROMPT_FIELDS, "text", "sentence")  # the last two are a classifier's inputs


def load_questions(source: Any, *, count: int | None = None, seed: int | None = None) -> list[str]:
    """The questions of a list, a Dataset, a file, `"dataset:org/name"` or `"standard"`.

    They come as they stand: all, in order, or `count` distinct ones drawn by `seed` (None takes a
    fresh secret one). `with_cot_prompt` adds the chain-of-thought prompt.
    """
    source, options = split_options(source)
    if isinstance(source, str) and source == STANDARD:
        source = standard_questions()
    questions = list(_questions_in(source, options.get("prompt")))
    if not questions:
        raise InputError(f"{name_of(source)} holds no questions.")
    if count is None:
        return questions
    distinct = list(dict.fromkeys(questions))
    if not 0 <= count <= len(distinct):
        raise InputError(
            f"{name_of(source)} holds {len(distinct):,} distinct questions, so {count:,} cannot "
            "be drawn."
        )
    return Dice(settle_seed(seed), "loaded").several(distinct, count)


def _questions_in(source: Any, field: str | None) -> Iterator[str]:
    for place, item in read_rows(source, field, "train", _FIELDS):
        if isinstance(item, Reply):
            item = item.prompt
        with at(place):
            row = {"prompt": item} if isinstance(item, str) else folded(item)
            if not is_blank(row):
                yield prompt_of(row, choose_field(row, _FIELDS, field))
