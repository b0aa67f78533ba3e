"""Which replies count as evidence, and how much of each is read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..records import Reply
from ..stats import FIRST_LOOK
from .ngrams import Passage

FEWEST_QUESTIONS = FIRST_LOOK
SHORTEST_REPLY = 20  # in UTF-8 bytes, as a Chinese character says about as much as three letters
# Lengths in characters that replies are cut to. Few, so that references are seldom read again.
WINDOWS = (2000, 1400, 1000, 800, 640, 500, 400, 300, 200)
_LONGEST_NOTICE = 200
_WORD_WITH_DIGIT = re.compile(r"(?<![!-~])[!-~]*\d[!-~]*")  # not whole sentences of Chinese

EMPTY = "empty"
TOO_SHORT = "too short to show reasoning"
FILTERED = "stopped by a content filter"
CANNED = "canned: the same text for different questions"
REPEATED = "a repeat of an earlier reply to the same question"


@dataclass(frozen=True)
class Screened:
    usable: list[Reply]
    unusable: dict[str, int]  # how many, by cause

    @property
    def shortfall(self) -> str | None:
        """Why no verdict can rest on these replies, if so."""
        lost = {cause: count for cause, count in self.unusable.items() if cause != REPEATED}
        questions = len({reply.prompt for reply in self.usable})
        if sum(lost.values()) > len(self.usable):
            return f"Most replies are unusable ({max(lost, key=lost.__getitem__)})."
        if questions < FEWEST_QUESTIONS:
            return (
                f"Usable replies to {FEWEST_QUESTIONS} different questions are needed, "
                f"and there are {questions}."
            )
        return None


def screen(replies: Sequence[Reply]) -> Screened:
    forms = [_form(reply) for reply in replies]
    prompts_by_form = defaultdict(set)
    for reply, form in zip(replies, forms, strict=True):
        prompts_by_form[form].add(reply.prompt)
    usable: dict[tuple[str, str], Reply] = {}
    unusable: Counter[str] = Counter()
    for reply, form in zip(replies, forms, strict=True):
        if reply.finish_reason == "content_filter":
            unusable[FILTERED] += 1
        elif not reply.text:
            unusable[EMPTY] += 1
        elif len(reply.text[:SHORTEST_REPLY].encode(errors="replace")) < SHORTEST_REPLY:
            unusable[TOO_SHORT] += 1
        elif len(prompts_by_form[form]) > 1:
            unusable[CANNED] += 1
        elif (reply.prompt, reply.text) in usable:
            unusable[REPEATED] += 1
        else:
            usable[reply.prompt, reply.text] = reply
    return Screened(list(usable.values()), dict(unusable))


def common_window(*sides: Sequence[Reply]) -> int:
    """The length that all sides are cut to, so that a cap on one side is not read as a habit."""
    lengths = [sorted(len(reply.text) for reply in side) for side in sides]
    usual = max(side[len(side) // 2] for side in lengths)
    limit = WINDOWS[0]
    for side, side_lengths in zip(sides, lengths, strict=True):
        capped = sorted(len(reply.text) for reply in side if reply.finish_reason == "length")
        if not capped and side_lengths[-1] < usual:  # a recording may not say that it was capped
            capped = sorted(len(reply.text) for reply in side if reply.text[-1:].isalnum())
            capped = capped if 2 * len(capped) > len(side) else []
        if 5 * len(capped) > len(side):
            limit = min(limit, capped[len(capped) // 4])
    return next((window for window in WINDOWS if window <= limit), WINDOWS[-1])


def passages(replies: Iterable[Reply], window: int) -> list[Passage]:
    texts = [(reply, reply.text.replace("\r\n", "\n")) for reply in replies]
    return [
        Passage(
            reply.prompt, text[:window], len(text) <= window and reply.finish_reason != "length"
        )
        for reply, text in texts
    ]


def _form(reply: Reply) -> str:
    """A short notice is the same notice whatever prompt, time or request number it quotes."""
    own_words = reply.text.replace(reply.prompt.strip(), "")
    if len(own_words) > _LONGEST_NOTICE:
        return own_words
    return _WORD_WITH_DIGIT.sub("0", own_words)
