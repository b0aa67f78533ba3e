"""What may reach Gradio at all, and what the browser may load."""

import json
import re
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import limits

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")

# Gradio's other routes serve and store files, fetch URLs, and save a session's inputs to disk.
_OPEN_ROUTES = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|(assets|static|svelte)/.+"
    r"|gradio_api/(info|app_id|startup-events|queue/(join|data)|run/predict|heartbeat/\w+))"
)
# Should markup ever slip through, it loads nothing from elsewhere.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'none'"


class _RefusedError(Exception):
    """With a status and a message."""


class Gate:
    """ASGI middleware. A `private` app can reach the user's own servers, so it serves only them."""

    def __init__(self, app: ASGIApp, *, private: bool) -> None:
        self._app, self._private = app, private
        self._policy = _POLICY + "; frame-ancestors 'none'" * private

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            if not _OPEN_ROUTES.fullmatch(scope["path"]):
                raise _RefusedError(404, "Not found.")
            if self._private and not _is_own(request):
                raise _RefusedError(403, "This app serves only its own page, on this machine.")
            unread = [{"type": "http.request", "body": await _checked_body(request)}]
        except ClientDisconnect:
            return None
        except _RefusedError as refusal:
            status, detail = refusal.args
            return await JSONResponse({"detail": detail}, status)(scope, receive, send)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["content-security-policy"] = self._policy
            await send(message)

        return await self._app(scope, replay, send_with_policy)


def _is_own(request: Request) -> bool:
    """False for another website's request, a name rebound to loopback, and a proxy or tunnel."""
    headers = request.headers
    host = headers.get("host", "")
    return (
        re.sub(r":\d+$", "", host) in LOOPBACK_HOSTS
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and not any("forwarded" in name for name in headers)
    )


async def _checked_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            raise _RefusedError(413, f"That is over {limits.REQUEST_BYTES // limits.MIB} MiB.")
    try:
        json.loads(body or "{}", object_hook=_refuse_file)
    except (ValueError, RecursionError):
        raise _RefusedError(400, "That is not JSON.") from None
    return bytes(body)


def _refuse_file(value: dict[str, Any]) -> None:
    # Gradio opens or downloads whatever is shaped like a file, in any input.
    if "path" in value:
        raise _RefusedError(400, "This app takes no file references.")
