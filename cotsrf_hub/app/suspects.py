"""From what a visitor gave to an `Endpoint` or a list of replies. Never to a string, which the
library could take for a path, a data set or a model to download."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from pydantic import Base64Bytes, BaseModel, ValidationError

import cotsrf_hub as ch

from . import limits
from .meter import Meter, MeteredTransport

Connect = Callable[[str], httpx.AsyncBaseTransport]

# No Parquet: it is compressed, so a small file can be huge inside.
SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")


class _Supplied(BaseModel):
    """What page.js sends: a file, or else pasted pairs of prompt and reply."""

    name: str = ""
    content: Base64Bytes | None = None
    pasted: list[tuple[str, str]] | None = None


def endpoint(url: str, model: str, key: str, connect: Connect, meter: Meter) -> ch.Endpoint:
    if max(len(url), len(key)) > 4096 or len(model) > 256:
        raise ch.InputError("The URL, the model's name or the key is too long.")
    plain = ch.Endpoint(
        url.strip(),
        model.strip() or None,
        api_key=key.strip() or None,
        concurrency=4,  # few are on their way when the visitor stops
        timeout=limits.REPLY_SECONDS,
        retries=3,
    )
    # Guarded now, before the other side of a comparison is paid for.
    transport = MeteredTransport(connect(plain.public_url), meter)
    return replace(plain, transport=lambda _: transport)


def supplied_replies(supplied: str) -> list[ch.Reply]:
    try:
        given = _Supplied.model_validate_json(supplied)
    except ValidationError:
        raise ch.InputError("The replies did not arrive whole. Reload the page.") from None
    if given.pasted is None:
        replies = _read_file(given.name, given.content)
    elif not (replies := [ch.Reply(*pair) for pair in given.pasted if pair[1].strip()]):
        raise ch.InputError("Paste the chatbot's reply under each question first.")
    if len(replies) > limits.SUPPLIED_REPLIES:
        raise ch.InputError(
            f"That is {len(replies):,} replies, and the limit is {limits.SUPPLIED_REPLIES}."
        )
    return replies


def _read_file(name: str, content: bytes | None) -> list[ch.Reply]:
    if not name:
        raise ch.InputError("Choose a file of replies first.")
    if content is None or len(content) > limits.UPLOAD_BYTES:  # page.js withholds a large one
        raise ch.InputError(f"The file is over {limits.UPLOAD_BYTES // limits.MIB} MiB, the limit.")
    suffix = next((suffix for suffix in SUFFIXES if name.lower().endswith(suffix)), None)
    if suffix is None:
        raise ch.InputError(f"The file's name must end in one of {', '.join(SUFFIXES)}.")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"replies{suffix}")  # not the visitor's name, which can hold options
        path.write_bytes(content)
        try:
            return ch.read_replies(path)
        except ch.InputError as error:
            raise ch.InputError(str(error).replace(str(path), "Your file")) from None
