"""Servers on loopback: a stand-in for OpenAI-style servers, TGI and Inference Endpoints, and a
real `transformers serve`.

    with StandIn(lambda prompt: "Four.") as server:
        collect(server.url, ["What is 2 + 2?"])
        assert server.requests[0].prompt == "What is 2 + 2?"
"""

import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx


@dataclass
class Received:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def prompt(self):
        return (
            self.body["inputs"] if "inputs" in self.body else self.body["messages"][-1]["content"]
        )


@dataclass
class Raw:
    """Sent as it stands. `body` is text, bytes, an iterator of bytes, or else JSON."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


HANG_UP = Raw(0)


def chat_reply(content, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    return Raw(200, {"choices": [{"message": message, "finish_reason": finish_reason}]})


def tgi_error(status, message, error_type):
    return Raw(status, {"error": message, "error_type": error_type})


class StandIn(ThreadingHTTPServer):
    """Serves `reply(prompt)`, which gives text, None or a `Raw`, and is called from many threads.

    `intercept(received)` may answer first, with a `Raw`. With `key`, other keys get a 401 that
    echoes them. With `slots`, one request more is refused with a 429, as TGI does.
    """

    request_queue_size = 256

    def __init__(self, reply=str.upper, *, intercept=None, key=None, slots=1000):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.intercept, self.key = reply, intercept, key
        self.requests = []
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self._slots = threading.Semaphore(slots)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def respond(self, received):
        self.requests.append(received)
        if self.intercept and (raw := self.intercept(received)):
            return raw
        given = received.headers.get("authorization")
        if self.key and given != f"Bearer {self.key}":
            return Raw(401, {"error": {"message": f"Incorrect API key provided: {given}"}})
        route = received.path.partition("?")[0]
        if route not in ("/generate", "/v1/chat/completions"):
            return Raw(404, {"detail": "Not Found"})
        if received.body.get("parameters", {}).get("temperature", 1) <= 0:
            return tgi_error(422, "`temperature` must be strictly positive", "validation")
        if not self._slots.acquire(blocking=False):
            return tgi_error(429, "Model is overloaded", "overloaded")
        try:
            text = self.reply(received.prompt)
        finally:
            self._slots.release()
        if isinstance(text, Raw):
            return text
        if route == "/generate":
            return Raw(200, {"generated_text": text, "details": {"finish_reason": "eos_token"}})
        return chat_reply(text)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # clients hang up on purpose
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.server.respond(Received(self.path, headers, body))
        if raw is HANG_UP:
            self.close_connection = True
            return
        self.send_response(raw.status)
        chunks = raw.body
        if isinstance(chunks, Iterator):
            self.send_header("connection", "close")
        else:
            content = chunks if isinstance(chunks, str | bytes) else json.dumps(chunks)
            chunks = [content.encode() if isinstance(content, str) else content]
            self.send_header("content-length", str(len(chunks[0])))
        for name, value in raw.headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


@contextmanager
def transformers_serve(model):
    """Start the real server, pinned to a Hub id or folder, and yield its URL."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", str(model)]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen([*command, *options], stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + 600
            while not _is_healthy(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"transformers serve did not start:\n{log.read()}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def _is_healthy(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health").is_success
    except httpx.TransportError:
        return False
