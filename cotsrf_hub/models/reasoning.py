"""One rule for think blocks, applied to every form of model."""

import re
from dataclasses import replace

from ..records import Reply

THINK_TAG = re.compile(r"<(/?)think(?:ing)?>")


def split_reasoning(reply: Reply) -> Reply:
    """Move think blocks from `response` to `reasoning`.

    A block may lack its opening tag (the chat template wrote it) or its closing tag (cut short).
    """
    pieces = THINK_TAG.split(reply.response)
    if len(pieces) == 1:
        return reply
    texts, slashes = pieces[::2], pieces[1::2]
    response: list[str] = []
    reasoning = [reply.reasoning]
    for before, text, after in zip([None, *slashes], texts, [*slashes, None], strict=True):
        is_thought = before == "" or after == "/"
        (reasoning if is_thought else response).append(text)
    return replace(reply, response=_join(response), reasoning=_join(reasoning))


def _join(texts: list[str]) -> str:
    return "\n".join(filter(None, map(str.strip, texts)))
