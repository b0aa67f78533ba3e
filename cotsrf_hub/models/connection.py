"""One attempt over HTTP, to a server that is not trusted, with its failure classified."""

import asyncio
import json
import zlib
from typing import Any

import httpx

from ..errors import InputError, ModelError
from ..terminal import printable
from .credentials import Credentials
from .endpoint import Endpoint
from .retrying import BusyError, DeadlineError, TransientError, UnreachableError, parse_retry_after
from .wire import Complaint, read_error

MAX_REPLY_BYTES = 4 << 20

_HEADERS = {"accept-encoding": "gzip", "content-type": "application/json"}
_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
_ADVICE = {
    401: "Check the API key (api_key_env); your Hugging Face token is sent only if you ask",
    402: "Check the account's credit",
    403: "Check the API key and what it may use",
}


class RefusedError(ModelError):
    """The server found fault with the request. `complaint` is what it said."""

    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint


class FilteredError(ModelError):
    """A content filter refused this one prompt, and would again."""


class Connection:
    """Shares no pool or cookie with any other server, and follows no redirect."""

    def __init__(self, endpoint: Endpoint, url: str, credentials: Credentials) -> None:
        self._credentials = credentials
        self._timeout = endpoint.timeout
        self._name = credentials.redact_reply(endpoint.public_url)
        try:
            self._url = httpx.URL(url)
        except (httpx.InvalidURL, ValueError):
            raise InputError(f"{self._name} is not a valid URL.") from None
        self._client = httpx.AsyncClient(
            headers=_HEADERS | credentials.headers,
            timeout=httpx.Timeout(None, connect=20),
            limits=httpx.Limits(max_connections=None),
            transport=endpoint.transport(self._name) if endpoint.transport else None,
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def post(self, request: dict[str, Any]) -> tuple[Any, httpx.Headers]:
        """The JSON and the headers of a successful reply."""
        sent = json.dumps(request)  # in ASCII: httpx's own UTF-8 fails on half a character
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._client.stream("POST", self._url, content=sent) as response,
            ):
                content = await self._read(response)
        except TimeoutError:
            problem = f"sent no whole reply in {self._timeout:g} s"
            advice = "Raise the endpoint's timeout, or lower its concurrency"
            raise DeadlineError(self.describe(f"{problem}. {advice}")) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise UnreachableError(self.describe("cannot be reached", _said(error))) from None
        except (httpx.HTTPError, zlib.error) as error:
            raise TransientError(self.describe("broke off its reply", _said(error))) from None
        return self._accept(response, content.decode("utf-8-sig", "replace")), response.headers

    def describe(self, problem: str, detail: str = "") -> str:
        """One line. `detail` comes from the server, so it may hold a key or terminal codes."""
        detail = " ".join(printable(self._credentials.redact(detail)[:300]).split())
        return f"{self._name} {problem}" + (f": {detail}" if detail else "")

    async def _read(self, response: httpx.Response) -> bytes:
        # httpx would inflate a compressed reply without bound.
        content = bytearray()
        async for chunk in response.aiter_raw():
            content += chunk
            self._check_size(content)
        if response.headers.get("content-encoding") != "gzip":
            return bytes(content)
        inflated = zlib.decompressobj(wbits=31).decompress(content, MAX_REPLY_BYTES + 1)
        self._check_size(inflated)
        return inflated

    def _check_size(self, content: bytes | bytearray) -> None:
        if len(content) > MAX_REPLY_BYTES:
            raise ModelError(self.describe(f"sent a reply of over {MAX_REPLY_BYTES >> 20} MiB"))

    def _accept(self, response: httpx.Response, text: str) -> Any:
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = None
        is_page = text.lstrip().startswith("<")
        error = read_error(body)
        if response.is_success and not error:
            if is_page:
                raise ModelError(self.describe("answered with an HTML page. Is it the API's URL?"))
            if response.headers.get("content-type", "").startswith("text/event-stream"):
                cure = 'Ask it not to, with extra_body={"stream": False}'
                raise ModelError(self.describe(f"streams its reply. {cure}"))
            if body is None:
                raise TransientError(self.describe("answered with no JSON", text))
            return body
        error = error or Complaint("an HTML page" if is_page else text)
        # Gateways wrap the errors of the server behind them in a 200.
        status = (error.status or 200) if response.is_success else response.status_code
        raise self._classify(status, error, response.headers)

    def _classify(self, status: int, error: Complaint, headers: httpx.Headers) -> ModelError:
        said = error.message
        message = self.describe(f"answered {status}" + " with an error" * (status == 200), said)
        retry_after = parse_retry_after(headers.get("retry-after", ""))
        if error.code in _FILTER_CODES:
            return FilteredError(message)
        if error.code == "insufficient_quota":  # OpenAI's 429 for an empty account
            status = 402
        if status in (429, 503, 529):
            return BusyError(message, retry_after)
        if status in (200, 408, 424) or status >= 500:
            return TransientError(message, retry_after)
        if 300 <= status < 400:
            target = headers.get("location", "").partition("?")[0]
            return ModelError(self.describe("redirects, which is never followed", target))
        if status == 400 and "paused" in said.lower():
            return ModelError(self.describe("is paused. Its owner must resume it"))
        if status in (400, 422):
            return RefusedError(message, said)
        if status in (404, 405):
            path = self._credentials.redact_reply(self._url.path)
            advice: str | None = f"Check the URL and the model name; the request went to {path}"
        else:
            advice = _ADVICE.get(status)
        return ModelError(f"{message.rstrip('.')}. {advice}." if advice else message)


def _said(error: Exception) -> str:
    return str(error) or type(error).__name__
