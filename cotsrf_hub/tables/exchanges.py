"""The prompts and responses in one row: plain fields, or a chat."""

import json
from typing import Any

from ..errors import InputError
from .fields import CHAT_FIELDS, cell_text, folded

_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant"}


def prompt_of(row: dict[str, Any], field: str) -> str:
    prompt = _said_by("user", row[field], field)
    if field == "instruction" and (detail := cell_text(row.get("input"), "input")):
        prompt += f"\n\n{detail}"  # Alpaca's layout keeps one prompt in two fields
    if not prompt.strip():
        raise InputError(f"the {field!r} field is empty.")
    return prompt


def exchanges_of(
    row: dict[str, Any], prompt_field: str, response_field: str
) -> list[tuple[str, str]]:
    """Each prompt of the row with its response. Only a chat can hold more than one."""
    if response_field not in CHAT_FIELDS:
        response = _said_by("assistant", row[response_field], response_field)
        return [(prompt_of(row, prompt_field), response)]
    exchanges: list[tuple[str, str]] = []
    for role, text in _turns(row[response_field], response_field):
        if role == "user":
            exchanges.append((text, ""))
        elif role == "assistant" and exchanges:
            prompt, earlier = exchanges[-1]
            exchanges[-1] = prompt, f"{earlier}\n\n{text}" if earlier else text
    if not exchanges or not all(prompt.strip() for prompt, _ in exchanges):
        raise InputError(f"the user's message in {response_field!r} is missing or empty.")
    return exchanges


def _said_by(speaker: str, cell: Any, field: str) -> str:
    """The text of a cell or, if it holds a chat, of the speaker's last message."""
    if field not in CHAT_FIELDS and not isinstance(cell, list):
        return cell_text(cell, field)
    return dict(_turns(cell, field)).get(speaker, "")


def _turns(chat: Any, field: str) -> list[tuple[str, str]]:
    try:
        messages = [folded(turn) for turn in (json.loads(chat) if isinstance(chat, str) else chat)]
        roles = [(turn.get("role") or turn["from"]).lower() for turn in messages]
        texts = [_content(turn.get("content", turn.get("value"))) for turn in messages]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(
            f'{field!r} is not a JSON list of messages, each with a "role" and a "content".'
        ) from None
    return [(_ROLES.get(role, role), text) for role, text in zip(roles, texts, strict=True)]


def _content(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return cell_text(content, "content")
