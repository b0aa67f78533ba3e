"""Where a server is, and how to talk to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from ..errors import InputError

if TYPE_CHECKING:
    import httpx

_OWN_FIELDS = {"messages", "temperature", "max_tokens", "max_completion_tokens"}


@dataclass(frozen=True, repr=False)
class Endpoint:
    """TGI, an Inference Endpoint or an OpenAI-style server.

    Keys, header values, and the URL's password and query appear in no repr, error or file.
    """

    url: str
    model: str | None = None
    _: KW_ONLY
    api_key_env: str | None = None  # the name of the variable that holds the key
    api_key: str | None = None
    send_hf_token: bool = False
    headers: Mapping[str, str] | None = None
    extra_body: Mapping[str, Any] | None = None  # added to each request
    route: Literal["chat", "generate"] | None = None  # None: "generate" if the URL ends so
    concurrency: int = 32  # at most: it falls while the server pushes back
    timeout: float = 300  # seconds for one whole reply
    retries: int = 12  # at most: only a busy or waking server gets them all
    # Given the URL, returns the transport for it or raises: the place for an address guard.
    transport: Callable[[str], httpx.AsyncBaseTransport] | None = None

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not self.url.isprintable():
            raise InputError("A server's URL must look like https://host/v1 or http://host:8080.")
        if self.route not in ("chat", "generate", None):
            raise InputError(f'route must be "chat" or "generate", not {self.route!r}.')
        if self.concurrency < 1 or self.timeout <= 0 or self.retries < 0:
            raise InputError("concurrency and timeout must be above 0, and retries 0 or more.")
        if taken := _OWN_FIELDS & set(self.extra_body or ()):
            raise InputError(f"extra_body cannot set {min(taken)}: each query sets it.")
        if (self.extra_body or {}).get("stream"):
            raise InputError("extra_body cannot turn streaming on: replies are read whole.")
        if bool(self.api_key_env) + bool(self.api_key) + self.send_hf_token > 1:
            raise InputError("Give only one of api_key_env, api_key and send_hf_token.")

    @property
    def public_url(self) -> str:
        """The URL without the parts that may be secret."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    def __repr__(self) -> str:
        return f"Endpoint({self.public_url!r}, model={self.model!r})"
