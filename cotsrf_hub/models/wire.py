"""The JSON that servers take and give: the chat route, TGI's /generate, and a classifier's."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .endpoint import Endpoint

_FINISH_REASONS = {"eos_token": "stop", "stop_sequence": "stop"}


class Completion(NamedTuple):
    response: str
    reasoning: str
    finish_reason: str | None


class Complaint(NamedTuple):
    message: str
    code: str = ""  # an HTTP status, or a name such as "content_filter"

    @property
    def status(self) -> int | None:
        return int(self.code) if re.fullmatch(r"[45]\d\d", self.code, re.ASCII) else None


def locate(endpoint: Endpoint, classify: bool = False) -> tuple[str, str]:
    """The route, and the URL to post to, with its query but no password."""
    url = endpoint.public_url
    route: str = endpoint.route or (
        "generate" if urlsplit(url).path.endswith("/generate") else "chat"
    )
    if classify and not endpoint.route:
        route = "classify"
    elif route == "generate":
        url = url if urlsplit(url).path.endswith("/generate") else f"{url}/generate"
    elif not url.endswith("/chat/completions"):
        has_version = re.search(r"/v\d+((alpha|beta)\d*)?(/openai)?$", urlsplit(url).path)
        url += "/chat/completions" if has_version else "/v1/chat/completions"
    query = urlsplit(endpoint.url).query
    return route, f"{url}?{query}" if query else url


def generate_body(prompt: str, temperature: float | None, max_tokens: int) -> dict[str, Any]:
    # TGI refuses temperature 0 here, and is greedy without do_sample.
    sampling = {"temperature": temperature} if temperature else {}
    options = {"do_sample": temperature != 0, "max_new_tokens": max_tokens, "details": True}
    return {"inputs": prompt, "parameters": {**sampling, **options, "return_full_text": False}}


def read_completion(body: Any) -> Completion | None:
    """The completion in a reply of either route, or None if it holds none."""
    match body:
        case {"choices": [{"message": dict() | None as message} as choice, *_]}:
            message = message or {}
            response = _text(message.get("content")) or _text(message.get("refusal"))
            reasoning = _text(message.get("reasoning")) or _text(message.get("reasoning_content"))
        case {"generated_text": _} | [{"generated_text": _}]:
            first = body[0] if isinstance(body, list) else body
            response, reasoning, choice = _text(first["generated_text"]), "", first.get("details")
        case _:
            return None
    reason = _text(choice.get("finish_reason")) if isinstance(choice, dict) else ""
    return Completion(response, reasoning, _FINISH_REASONS.get(reason, reason) or None)


def read_error(body: Any) -> Complaint | None:
    """What an error body says. None if it is no error."""
    match body:
        case {"error": error} | {"choices": [{"error": error}, *_]} if error:
            return read_error({"detail": error}) or Complaint(str(error))
        case {"choices": [{"finish_reason": "error"}, *_]}:
            return Complaint("the generation failed part of the way")
        case {"choices": [_, *_]} | {"generated_text": _}:  # some add "message": "success"
            return None
        case {"detail": {"message": message} as error} | ({"message": message} as error):
            code, field = str(error.get("code")), error.get("param")
            return Complaint(f"{message} ({field})" if field else str(message), code)
        case {"detail": detail}:
            return Complaint(str(detail))
    return None


def _text(value: Any) -> str:
    match value:
        case str():
            return value.encode(errors="replace").decode()  # JSON allows halves of characters
        case list():
            return "".join(_text(part.get("text")) for part in value if isinstance(part, dict))
    return ""
