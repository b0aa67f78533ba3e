"""Finding the user's last message in text that went through a chat template."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any

from jinja2 import TemplateError

_SLOT = "qxzslotzxq"  # stands for a message


@dataclass(frozen=True)
class Turns:
    """What a template puts around a user's message, less spaces, which tokenizers may move."""

    openers: tuple[str, ...]
    closer: str

    def last_message(self, text: str) -> str | None:
        starts = [found.end() for opener in self.openers for found in _spaced(opener, text)]
        if not starts:
            return None
        rest = text[max(starts) :]
        ends = _spaced(self.closer, rest)
        return rest[: ends[0].start()] if ends else rest


def turns_of(tokenizer: Any) -> tuple[Turns, bool]:
    """Learnt by rendering conversations. Also: whether a system prompt merges into the message."""
    before, after = _around(tokenizer, ["user"]) or ("", "")
    if later := _around(tokenizer, ["user", "assistant", "user"]):
        # What both turns share leaves out a default system prompt, and today's date.
        before = _shared_start(before[::-1], later[2][::-1])[::-1]
        after = _shared_start(after, later[1])
    openers = [before] if before else []
    instructed = _around(tokenizer, ["system", "user"])
    gap = instructed[1] if instructed else before
    if openers and gap and not gap.endswith(before):
        openers.append(gap)
    return Turns(tuple(openers), after), bool(openers) and not gap


def _around(tokenizer: Any, roles: Sequence[str]) -> list[str] | None:
    """The template's text before, between and after messages. None if it refuses or drops one."""
    messages = [{"role": role, "content": _SLOT} for role in roles]
    try:
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    except TemplateError:
        return None
    parts = [
        "".join(tokenizer.decode(tokenizer.encode(part, add_special_tokens=False)).split())
        for part in text.split(_SLOT)
    ]
    return parts if len(parts) == len(roles) + 1 else None


def _shared_start(one: str, other: str) -> str:
    return commonprefix([one, other])  # noqa: RUF071 (these are not paths)


def _spaced(marker: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(r"\s*".join(map(re.escape, marker)), text)) if marker else []
