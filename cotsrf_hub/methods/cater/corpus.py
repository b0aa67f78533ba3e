"""The owner's typical outputs, with or without their prompts."""

from collections.abc import Iterator
from typing import Any

from ...records import Reply
from ...tables import read_replies
from ...tables.fields import (
    PROMPT_FIELDS,
    RESPONSE_FIELDS,
    at,
    cell_text,
    choose_field,
    folded,
    is_blank,
)
from ...tables.sources import read_rows, split_options

_TEXT_FIELDS = (*RESPONSE_FIELDS, "text", "generated_text")


def load_corpus(corpus: Any) -> list[str]:
    """The texts of a list, a file or a data set: recorded replies, or texts alone."""
    corpus = list(corpus) if isinstance(corpus, Iterator) else corpus
    source, options = split_options(corpus)
    texts = []
    named = options.get("prompt") or options.get("response")
    for place, item in read_rows(source, named, "train", PROMPT_FIELDS + _TEXT_FIELDS):
        with at(place):
            row = {"text": item} if isinstance(item, str) else item
            if isinstance(row, Reply) or not (row := folded(row)).keys().isdisjoint(PROMPT_FIELDS):
                break
            if is_blank(row):
                continue
            field = choose_field(row, _TEXT_FIELDS, options.get("response"))
            texts.append(cell_text(row[field], field))
    else:
        return texts
    return [reply.text for reply in read_replies(corpus)]
