"""Models behind an API."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from pathlib import PurePath
from typing import Any

import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal

from ..errors import ModelError
from ..journal import digest
from ..records import ModelFacts, Reply, Request
from .base import Backend, Deliver, Query
from .classifying import as_response
from .connection import Connection, FilteredError, RefusedError
from .credentials import Credentials
from .endpoint import Endpoint
from .retrying import RetryLoop
from .wire import Completion, generate_body, locate, read_completion

logger = logging.getLogger("cotsrf_hub")


class RemoteBackend(Backend):
    """Sends the least that every server takes, and adapts when a server names what it refuses."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._credentials = Credentials(endpoint)
        self._route, self._url = locate(endpoint)
        self._public_url = self._credentials.redact_reply(endpoint.public_url)
        self._model = endpoint.model
        if self._model and PurePath(self._model).is_absolute():
            self._model = PurePath(self._model).name
        name = f"{self._model} at {self._public_url}" if self._model else self._public_url
        self.facts = ModelFacts(name, "endpoint")
        # A key or a header may choose the model. A key in a variable can be renewed mid-run.
        access = [endpoint.api_key_env, endpoint.api_key, dict(endpoint.headers or {})]
        extras = dict(endpoint.extra_body or {})
        self.identity = digest(endpoint.url, self._route, endpoint.model, access, extras)
        self._length_field = "max_tokens"
        self._refused_temperatures: set[float] = set()
        self._needs_do_sample = False
        self._portal: BlockingPortal | None = None
        self._open = ExitStack()

    def answer(self, queries: Sequence[Query], deliver: Deliver) -> None:
        if (place := locate(self._endpoint, queries[0].request.classify))[0] != self._route:
            self.close()
            self._route, self._url = place
        portal = self._portal = self._portal or self._connect()
        work = portal.start_task_soon(self._loop.run, queries, deliver)
        try:
            _finish(work)
            work.result()
        except KeyboardInterrupt:
            portal.call(self._loop.stop)
            logger.warning("Waiting for the replies on their way. Ctrl-C again drops them.")
            _finish(work)  # no longer than the endpoint's timeout
            raise
        finally:
            work.cancel()

    def remark(self, request: Request, reply: Reply) -> str | None:
        if reply.temperature is not None or request.classify:
            return None
        if self._needs_do_sample:
            return "the server is `transformers serve`; told to sample from the second query on"
        return f"the server refused temperature {request.temperature:g}; asked without one"

    def close(self) -> None:
        self._portal = None
        self._open.close()

    def _connect(self) -> BlockingPortal:
        endpoint = self._endpoint
        self._connection = Connection(endpoint, self._url, self._credentials)
        self._loop = RetryLoop(self._attempt, endpoint.concurrency, endpoint.retries)
        request_log = logging.getLogger("httpx")
        request_log.addFilter(self._credentials)
        self._open.callback(request_log.removeFilter, self._credentials)
        # An event loop can abandon a trickling reply; in its own thread, it works in notebooks too.
        portal = self._open.enter_context(start_blocking_portal())
        self._open.callback(portal.call, self._connection.close)
        return portal

    async def _attempt(self, query: Query) -> Reply:
        request = query.request
        refused = request.temperature in self._refused_temperatures
        temperature = None if refused else request.temperature
        sent = self._body(request, temperature)
        try:
            body, headers = await self._connection.post(sent)
        except FilteredError:  # as an error, it would stop every repeat of the run at this prompt
            return self._reply(request, temperature, Completion("", "", "content_filter"))
        except RefusedError as refusal:
            if "max_tokens" in sent and _wants_other_length_field(refusal.complaint):
                self._length_field = "max_completion_tokens"
            elif temperature is not None and "temperature" in refusal.complaint.lower():
                self._refused_temperatures.add(temperature)
            else:
                raise
            return await self._attempt(query)
        if self._route == "classify":
            answer = self._credentials.redact_reply(as_response(body))
            return Reply(request.prompt, answer, url=self._public_url, model=self._model)
        if (completion := read_completion(body)) is None:
            raise ModelError(self._connection.describe("answered with no completion", str(body)))
        if _is_transformers_serve(body, headers) and "generation_config" not in sent:
            self._needs_do_sample = True
            temperature = None if temperature else temperature  # it may have been greedy
        return self._reply(request, temperature, completion)

    def _reply(self, request: Request, temperature: float | None, completion: Completion) -> Reply:
        redact = self._credentials.redact_reply
        return Reply(
            request.prompt,
            redact(completion.response),
            request.sample,
            redact(completion.reasoning),
            temperature=temperature,
            max_tokens=request.max_tokens,
            finish_reason=completion.finish_reason and redact(completion.finish_reason),
            url=self._public_url,
            model=self._model,
        )

    def _body(self, request: Request, temperature: float | None) -> dict[str, Any]:
        extras = dict(self._endpoint.extra_body or {})
        if self._route == "classify":
            return {"inputs": request.prompt, **extras}
        if self._route == "generate":
            body = generate_body(request.prompt, temperature, request.max_tokens)
            return body | {"parameters": extras | body["parameters"]}
        optional = {
            "model": self._endpoint.model,
            "temperature": temperature,
            "generation_config": '{"do_sample": true}' if self._needs_do_sample else None,
        }
        return {
            "messages": [{"role": "user", "content": request.prompt}],
            self._length_field: request.max_tokens,
            **{field: value for field, value in optional.items() if value is not None},
            **extras,
        }


def _finish(work: Future[None]) -> None:
    while not work.done():
        wait([work], 0.2)  # in steps, since Ctrl-C cannot break an endless wait on Windows


def _wants_other_length_field(complaint: str) -> bool:
    complaint = complaint.lower()
    unsupported = "max_tokens" in complaint and "unsupported" in complaint
    return unsupported or "max_completion_tokens" in complaint


def _is_transformers_serve(body: Any, headers: httpx.Headers) -> bool:
    """It ignores the temperature unless told to sample, in a field that other servers refuse."""
    same_id = isinstance(body, dict) and body.get("id", "") == headers.get("x-request-id")
    return same_id and headers.get("server") == "uvicorn"
