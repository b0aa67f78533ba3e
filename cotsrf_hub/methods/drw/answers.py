"""What a classifier's reply says at each anchor of its prompt."""

import re
from typing import Any

from ...models.classifying import label_scores, read_answer, span_scores
from ...records import Reply
from .anchors import Word, anchors_among, split_words
from .settings import Settings

Scores = dict[str, float]

_PROBABILITY = re.compile(r"0\.\d+|1\.0+|\d(\.\d+)?e-\d+", re.ASCII)  # "0" and "1" are labels


def scores_by_anchor(reply: Reply, settings: Settings) -> dict[Word, Scores] | None:
    """None if the reply is no answer of this kind of classifier. An untagged word has no scores."""
    words, answer = anchors_among(split_words(reply.prompt), settings), read_answer(reply)
    if not settings.tags_tokens:
        scores = _sequence_scores(answer)
        return dict.fromkeys(words, scores) if scores else None
    if (spans := span_scores(answer)) is None:
        return None
    # Where tokens share a character, the last completes it, and is the one that was marked.
    return {
        word: next((scores for span, scores in reversed(spans) if word.start in span), {})
        for word in words
    }


def _sequence_scores(answer: Any) -> Scores:
    """It also reads numbers with no names: a row of probabilities, or that of one class in two."""
    match answer:
        case str() if _PROBABILITY.fullmatch(answer):
            answer = [1 - float(answer), float(answer)]
        case [list() as inner]:  # a batch of one
            answer = inner
    match answer:
        case [int() | float(), *_]:
            return label_scores({str(place): p for place, p in enumerate(answer)})
        case [list()]:
            return {}
    return label_scores(answer)
