"""Equation 1's triplets: two replies of the source and one of a benign model, to one question."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...fingerprint import References
from .samples import by_prompt, trainable

Triplet = tuple[str, str, str]


@dataclass(frozen=True)
class Question:
    own: list[str]
    others: list[list[str]]  # of each benign model that answered it


def questions_of(references: References) -> list[Question]:
    benign = [by_prompt(replies) for replies in references.benign.values()]
    return [
        Question(trainable(samples), [texts[prompt] for texts in benign if prompt in texts])
        for prompt, samples in by_prompt(references.source).items()
        if len(samples) > 1
    ]


def fixed_triplets(questions: Sequence[Question]) -> list[Triplet]:
    """One for each question and benign model, to measure every epoch by the same ones."""
    return [(q.own[0], q.own[1], texts[0]) for q in questions for texts in q.others]


def draw_batches(
    questions: Sequence[Question], size: int, length: Callable[[str], int], dice: random.Random
) -> list[list[Triplet]]:
    """One epoch: a new triplet for each question, in shuffled batches of like length."""
    triplets = []
    for question in questions:
        anchor, positive = dice.sample(question.own, 2)
        triplets.append((anchor, positive, dice.choice(dice.choice(question.others))))
    triplets.sort(key=lambda triplet: max(map(length, triplet)))
    batches = [triplets[start : start + size] for start in range(0, len(triplets), size)]
    dice.shuffle(batches)
    return batches
