"""The user's own questions, from a list, a file or a data set."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..records import Reply
from ..tables.exchanges import prompt_of
from ..tables.fields import PROMPT_FIELDS, at, cell_text, choose_field, folded, is_blank
from ..tables.sources import name_of, read_rows, split_options
from .dice import Dice, settle_seed
from .standard import STANDARD, standard_questions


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
    for place, item in read_rows(source, field, default_split="train"):
        if isinstance(item, Reply):
            item = item.prompt
        with at(place):
            row = {"prompt": item} if isinstance(item, str) else folded(item)
            if not is_blank(row):
                yield _question(row, choose_field(row, PROMPT_FIELDS, field))


def _question(row: dict[str, Any], field: str) -> str:
    question = prompt_of(row, field)
    if field != "question":
        return question
    if body := cell_text(row.get("body"), "body").strip():  # SVAMP
        question = f"{body} {question}"
    if options := _options(row.get("options")):  # AQuA, whose options read "A)12"
        question += " Answer Choices: " + " ".join(re.sub(r"^(?=\w\))", "(", o) for o in options)
    return question


def _options(cell: Any) -> list[str]:
    if isinstance(cell, list | tuple):
        return [cell_text(option, "options") for option in cell]
    text = cell_text(cell, "options")
    try:  # a CSV cell holds the list as JSON, or as Python prints it
        return [cell_text(option, "options") for option in json.loads(text)]
    except (ValueError, TypeError):
        quoted = re.findall(r"""(['"])(.*?)\1[\s,\]]""", text) if text.startswith("[") else []
        return [option for _, option in quoted] or text.splitlines()
