"""Replies are written down as they arrive, so that a killed run pays for nothing twice."""

import hashlib
import json
import logging
import os
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any, Self, TextIO

from filelock import FileLock, Timeout

from .errors import InputError
from .records import Reply

logger = logging.getLogger("cotsrf_hub")

RESUMABLE_FOR = timedelta(hours=24)  # after that, another model may stand behind the same URL


def digest(*parts: object) -> str:
    """128 bits, in hex, that are the same in every process given equal parts."""
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:32]


def journal_folder() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("COTSRF_CACHE") or user_cache / "cotsrf").expanduser() / "journals"


class Run:
    """One resumable job, such as an enrolment or a verification.

    Leaving the block normally deletes the journal. An exception or a kill keeps it, and the next
    run with the same `purpose`, `identity` and `seed` takes over its replies and its seed, unless
    it began more than `max_age` ago. `identity` holds JSON values, or objects with a stable repr.
    With `resume=False` no journal is read or written.
    """

    def __init__(
        self,
        purpose: str,
        identity: Sequence[object],
        *,
        seed: int | None = None,
        max_age: timedelta | None = None,
        resume: bool = True,
    ) -> None:
        self.purpose = purpose
        self.seed = secrets.randbits(128) if seed is None else int(seed)
        self._job = digest(purpose, list(identity), seed)
        self._max_age = max_age
        self._journaled = resume
        # Every journal has a name of its own, so identical runs at once never meet in one.
        self._path = journal_folder() / f"{self._job}-{secrets.token_hex(8)}.jsonl"
        self._file: TextIO | None = None
        self._resumed: dict[str, Reply] = {}
        self._recorded: dict[str, Reply] = {}
        self._askers: Counter[str] = Counter()
        self._held = ExitStack()

    def __enter__(self) -> Self:
        if not self._journaled:
            return self
        for path in sorted(self._path.parent.glob(f"{self._job}-*.jsonl")):
            with suppress(Timeout):  # a live run holds it
                self._lock(path)
                if self._resume(path):
                    break
                self._release(path, delete=True)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if not self._file:
            return
        self._release(self._path, delete=error_type is None)
        if error_type and (kept := len(self._resumed | self._recorded)):
            logger.info("Replies kept for the same call to resume from: %d", kept)

    def abandon(self, keep: Iterable[Reply] = ()) -> None:
        """The run is about to fail for its replies: the next may resume only those to `keep`."""
        spared, replies = set(map(id, keep)), self._resumed | self._recorded
        useless = [key for key, reply in replies.items() if id(reply) not in spared]
        if len(useless) == len(replies):
            self.__exit__(None)
            return
        for key in useless:
            self._append({"key": key, "reply": None})
            self._resumed.pop(key, None)
            self._recorded.pop(key, None)

    def new_stream(self, model_name: str) -> str:
        """A seed for one session, unlike that of any other session, even of the same model."""
        self._askers[model_name] += 1
        return digest(self.purpose, self.seed, model_name, self._askers[model_name])

    def recall(self, key: str) -> Reply | None:
        """The reply that an unfinished run obtained under `key`."""
        return self._resumed.get(key)

    @property
    def resumed_prompts(self) -> set[str]:
        return {reply.prompt for reply in self._resumed.values()}

    def begin_writing(self) -> None:
        """Create the journal before a query is spent. Runs that never need one touch no file."""
        if self._file or not self._journaled:
            return
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock(self._path)
            self._open()
        except OSError as error:
            raise InputError(
                f"Cannot keep a journal in {self._path.parent}: {error.strerror}. "
                "Set COTSRF_CACHE to a folder that you can write to."
            ) from error
        self._append({"seed": self.seed, "began": time.time()})

    def record(self, key: str, reply: Reply) -> None:
        if self._journaled:
            self._append({"key": key, "reply": asdict(reply)})
            self._recorded[key] = reply

    def _resume(self, path: Path) -> bool:
        try:
            header, *lines = path.read_bytes().splitlines()
            opening = json.loads(header)
            seed, age = int(opening["seed"]), timedelta(seconds=time.time() - opening["began"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return False
        if self._max_age is not None and age > self._max_age:
            return False
        for line in lines:
            with suppress(ValueError, KeyError, TypeError):  # torn by a kill
                entry = json.loads(line)
                if entry["reply"] is None:  # abandoned
                    del self._resumed[entry["key"]]
                else:
                    self._resumed[entry["key"]] = Reply(**entry["reply"])
        self.seed, self._path = seed, path
        self._open().write("\n")  # ends a torn last line
        return True

    def _open(self) -> TextIO:
        descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self._file = self._held.enter_context(os.fdopen(descriptor, "a", buffering=1))
        return self._file

    def _append(self, entry: dict[str, Any]) -> None:
        assert self._file, "begin_writing() comes first"
        self._file.write(json.dumps(entry) + "\n")

    def _lock(self, path: Path) -> None:
        lock = FileLock(path.with_suffix(".lock"), blocking=False, mode=0o600, thread_local=False)
        self._held.enter_context(lock)

    def _release(self, path: Path, *, delete: bool) -> None:
        if self._file:
            self._file.close()
            self._file = None
        if delete:
            path.unlink(missing_ok=True)  # while locked, so that no other run resumes it
        self._held.close()
        if delete:
            path.with_suffix(".lock").unlink(missing_ok=True)
