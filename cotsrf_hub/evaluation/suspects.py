"""A recorded run as a suspect: disguised, and then drawn from or replayed."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from ..errors import InputError
from ..models.reasoning import split_reasoning
from ..records import Reply
from ..stress.editing import frame, strip_formatting, truncate


def parse_disguise(name: str) -> Callable[[str], str]:
    match str(name).split(":"):
        case ["strip"]:
            return strip_formatting
        case ["frame"]:
            return frame
        case ["truncate"]:
            return truncate
        case ["truncate", kept] if kept.isdecimal() and len(kept) < 10 and int(kept) > 0:
            return partial(truncate, characters=int(kept))
    raise InputError(
        f"{name!r:.80} is not a disguise. They are: strip, frame, truncate[:CHARACTERS]."
    )


def disguised(replies: Iterable[Reply], edit: Callable[[str], str]) -> list[Reply]:
    """The edit applies to the text that is scored, or it could be spent on a think block."""
    return [replace(reply, response=edit(split_reasoning(reply).text)) for reply in replies]


def by_prompt(replies: Iterable[Reply]) -> dict[str, list[Reply]]:
    samples: dict[str, list[Reply]] = {}
    for reply in replies:
        samples.setdefault(reply.prompt, []).append(reply)
    return samples


class ReplayedModel:
    """A callable model that gives a prompt's recorded samples in turn, and counts its queries."""

    def __init__(self, samples: dict[str, list[Reply]]) -> None:
        self._samples = samples
        self._asked: Counter[str] = Counter()

    @property
    def queries(self) -> int:
        return self._asked.total()

    @property
    def unanswered(self) -> int:
        return sum(count for prompt, count in self._asked.items() if prompt not in self._samples)

    def __call__(self, prompt: str) -> str:
        turn = self._asked[prompt]
        self._asked[prompt] += 1
        samples = self._samples.get(prompt)
        return samples[turn % len(samples)].response if samples else ""
