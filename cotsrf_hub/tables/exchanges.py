"""The prompts and responses in one row: plain fields, or a chat."""

import json
import re
from typing import Any

from ..errors import InputError
from .fields import CHAT_FIELDS, cell_text, folded, listed

_ROLES = {
    **dict.fromkeys(["user", "human", "prompter"], "user"),
    **dict.fromkeys(["assistant", "gpt", "chatgpt", "model", "bot", "ai"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function", "function_call", "observation", "ipython"], "tool"),
}
_CHAT_AS_TEXT = re.compile(r"""\[\s*\{\s*["'](role|content|from)["']\s*:""")


def prompt_of(row: dict[str, Any], field: str) -> str:
    prompt = _said_by("user", row, field, field)
    if field == "instruction" and (detail := cell_text(row.get("input"), "input")):
        prompt += f"\n\n{detail}"  # Alpaca's layout keeps one prompt in two fields
    if not prompt.strip():
        raise InputError(f"the {field!r} field is empty.")
    if field == "question":
        if body := cell_text(row.get("body"), "body").strip():  # SVAMP
            prompt = f"{body} {prompt}"
        if options := _options(row.get("options")):  # AQuA, whose options read "A)12"
            prompt += " Answer Choices: " + " ".join(re.sub(r"^(?=\w\))", "(", o) for o in options)
    return prompt


def exchanges_of(
    row: dict[str, Any], prompt_field: str, response_field: str
) -> list[tuple[str, str]]:
    """Each prompt of the row with its response. Only a chat can hold more than one."""
    if response_field not in CHAT_FIELDS:
        response = _said_by("assistant", row, response_field, prompt_field)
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


def _said_by(speaker: str, row: dict[str, Any], field: str, prompt_field: str) -> str:
    """The text of a cell or, if it holds a chat, of the speaker's last message."""
    cell = row[field]
    # A model may well answer with a chat in JSON, so the prompt has to look like one too.
    is_chat = isinstance(cell, list) or (_spells_chat(cell) and _spells_chat(row[prompt_field]))
    if is_chat or field in CHAT_FIELDS:
        return dict(_turns(cell, field)).get(speaker, "")
    return cell_text(cell, field)


def _spells_chat(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_CHAT_AS_TEXT.match(cell))


def _turns(chat: Any, field: str) -> list[tuple[str, str]]:
    try:
        messages = [folded(turn) for turn in (json.loads(chat) if isinstance(chat, str) else chat)]
        roles = [(turn.get("role") or turn["from"]).strip().lower() for turn in messages]
        texts = [_content(turn.get("content", turn.get("value"))) for turn in messages]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(
            f'{field!r} is not a JSON list of messages, each with a "role" and a "content".'
        ) from None
    if unknown := set(roles) - _ROLES.keys():
        raise InputError(
            f"{field!r} has a message from {listed(sorted(unknown))}. "
            'Rename that role to "user", "assistant", "system" or "tool".'
        )
    return [(_ROLES[role], text) for role, text in zip(roles, texts, strict=True)]


def _content(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return cell_text(content, "content")


def _options(cell: Any) -> list[str]:
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        try:  # a CSV cell holds them as JSON, or as Python prints a list
            cell = json.loads(cell)
        except (ValueError, RecursionError):
            quoted = re.findall(r"""(['"])(.*?)\1[\s,\]]""", cell) if cell[0] == "[" else []
            cell = [option for _, option in quoted] or cell
    if isinstance(cell, dict):
        return [f"{label}){cell_text(option, 'options')}" for label, option in cell.items()]
    if isinstance(cell, list | tuple):
        return [cell_text(option, "options") for option in cell]
    return cell_text(cell, "options").splitlines()
