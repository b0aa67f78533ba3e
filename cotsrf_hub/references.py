"""Turning the replies of an enrolment into a public part and a reserve."""

import re
from collections.abc import Sequence, Set

from .errors import ModelError
from .fingerprint import References
from .journal import digest
from .records import Reply
from .screening import screen

FEWEST_QUESTIONS = 16
FEWEST_RESERVED = 5
_WORD = re.compile(r"\w+")
_LEAST_FAMILIAR = 0.5


def checked(references: References, source_name: str) -> tuple[References, list[str]]:
    """The replies worth enrolling, and notes on those left out."""
    screened = screen(references.source)
    notes = [
        f"{n} of the source's replies were left out ({why})" for why, n in screened.unusable.items()
    ]
    if screened.shortfall:
        raise ModelError(f"{source_name} cannot be enrolled. {screened.shortfall}")
    source = _without_word_salad(screened.usable)
    if salad := len(screened.usable) - len(source):
        notes.append(f"{salad} of the source's replies were left out (word salad, from the heat)")
    prompts = {reply.prompt for reply in source}
    benign = {
        name: tuple(reply for reply in replies if reply.text and reply.prompt in prompts)
        for name, replies in references.benign.items()
    }
    for name, replies in benign.items():
        if (shared := len({reply.prompt for reply in replies})) < FEWEST_QUESTIONS:
            raise ModelError(
                f"Enrolment needs {FEWEST_QUESTIONS} questions that both {source_name} and {name} "
                f"answered, with the very same prompt, and there are {shared}."
            )
        if len({reply.text for reply in replies}) == 1:
            raise ModelError(f"The benign model {name} gave one canned reply to every question.")
    answered = {reply.prompt for replies in benign.values() for reply in replies}
    if unpaired := len(prompts - answered):
        notes.append(f"{unpaired} questions were left out, as no benign model answered them")
    return _only(References(tuple(source), benign), answered), notes


def split(references: References, share: float, seed: int) -> tuple[References, References]:
    """The public part and the reserve, which share no question."""
    prompts = sorted(references.prompts, key=lambda prompt: digest(seed, "reserve", prompt))
    cut = max(round(share * len(prompts)), FEWEST_RESERVED)
    return _only(references, set(prompts[cut:])), _only(references, set(prompts[:cut]))


def _only(references: References, prompts: Set[str]) -> References:
    def kept(replies: Sequence[Reply]) -> tuple[Reply, ...]:
        return tuple(reply for reply in replies if reply.prompt in prompts)

    benign = {name: kept(replies) for name, replies in references.benign.items()}
    return References(kept(references.source), benign)


def _without_word_salad(replies: Sequence[Reply]) -> list[Reply]:
    """Without top-k, heat makes any model write salad, and one model's is like another's."""

    def hot(reply: Reply) -> bool:
        return (reply.temperature or 0) > 1

    familiar = {word for reply in replies if not hot(reply) for word in _WORD.findall(reply.text)}

    def coherent(reply: Reply) -> bool:
        words = _WORD.findall(reply.text)
        return sum(word in familiar for word in words) >= _LEAST_FAMILIAR * len(words)

    return [reply for reply in replies if not (familiar and hot(reply)) or coherent(reply)]
