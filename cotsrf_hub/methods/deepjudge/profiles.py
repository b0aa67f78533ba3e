"""From any replies to a profile. The source, the references and a suspect all take this path."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ...models.classifying import label_scores, read_answer
from ...records import Reply
from ..keyed import measured
from .casebook import Profile, Suite

_FIRST_WORD = re.compile(r"\w{1,40}|\S")
_LARGEST = 1e4  # standardised outputs are far smaller


def read_profile(
    suite: Suite, replies: Sequence[Reply]
) -> tuple[Profile, list[int], dict[str, int]]:
    """The profile, the tests whose two prompts both have a reply, and what was unusable.

    A reply that holds no answer counts as a wrong one: left out, it would choose the tests.
    """
    grouped: dict[str, list[Reply]] = {prompt: [] for prompt in suite.prompts}
    strays: list[Reply] = []
    for reply in replies:
        grouped.get(reply.prompt, strays).append(reply)
    taken = [n for n, c in enumerate(suite.cases) if grouped[c.seed] and grouped[c.adversarial]]
    pairs = ((suite.cases[n].seed, suite.cases[n].adversarial) for n in taken)
    read = {prompt: _commonest(suite, grouped[prompt]) for pair in pairs for prompt in pair}
    answers = [answer for answer, _ in read.values()]
    unusable = Counter({"to other prompts": len(strays), "with no answer": answers.count("")})
    answered = 2 * answers.count("") < len(answers) and len(set(answers) - {""}) > 1
    scored = answered and all(scores for answer, scores in read.values() if answer)
    rows = [read.get(prompt, ("", {})) for prompt in suite.prompts]
    inside = {n: measured(grouped[suite.cases[n].seed][0]) or {} for n in taken}
    build = inside[taken[0]].get("build") if taken else None
    profile = Profile(
        [answer for answer, _ in rows] if answered else None,
        [scores for _, scores in rows] if scored else None,
        _square(inside, "neurons", len(suite.cases)),
        _square(inside, "gram", len(suite.cases)),
        build if isinstance(build, dict) else {},
    )
    return profile, taken, dict(+unusable)


def answer_of(suite: Suite, reply: Reply) -> tuple[str, dict[str, float]]:
    """A label or a first word, and the probabilities behind it if the reply has them all."""
    values = measured(reply)
    if suite.labels:
        given = label_scores(read_answer(reply) if values is None else values.get("scores"))
        names = {f"label_{n}": label for n, label in enumerate(suite.labels)}
        names |= {str(n): label for n, label in enumerate(suite.labels)}
        names |= {label.casefold(): label for label in suite.labels}
        scores = {names.get(name.casefold(), ""): p for name, p in given.items()}
        label = max(scores, key=scores.__getitem__) if any(scores.values()) else ""
        return label, scores if scores.keys() == set(suite.labels) else {}
    text = reply.text if values is None else values.get("text")
    word = _FIRST_WORD.search(text) if isinstance(text, str) else None
    return word[0] if word else "", label_scores(values and values.get("scores"))


def _commonest(suite: Suite, samples: Sequence[Reply]) -> tuple[str, dict[str, float]]:
    """Among enough samples at any temperature, that is the model's likeliest answer."""
    read = [answer_of(suite, reply) for reply in samples]
    counts = Counter(answer for answer, _ in read if answer)
    return max(read, key=lambda one: counts[one[0]])


def _square(inside: dict[int, dict[str, Any]], name: str, size: int) -> np.ndarray | None:
    """None unless every test that was taken has a sound row."""
    with suppress(TypeError, ValueError, OverflowError):
        rows = np.array([values.get(name) for values in inside.values()], float)
        if rows.shape == (len(inside), size) and (abs(rows) < _LARGEST).all():
            square = np.zeros((size, size))
            square[list(inside)] = rows
            return square
    return None
