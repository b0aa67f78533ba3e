"""Runs in progress. Each has its own thread, so the page stays live and can stop it."""

import asyncio
import logging
import threading
import traceback
from collections.abc import AsyncIterator, Callable, Iterable
from typing import NamedTuple

import cotsrf_hub as ch

from . import limits, views
from .meter import Meter

logger = logging.getLogger("cotsrf_hub")

Work = Callable[[Meter], Iterable[views.Result]]
_REFRESH_SECONDS = 0.25


class Frame(NamedTuple):
    """What the visitor sees, as HTML."""

    status: str
    result: str = ""
    running: bool = False


class _Run(threading.Thread):
    def __init__(self, work: Work, slots: threading.Semaphore) -> None:
        super().__init__(daemon=True)
        self._work, self._slots = work, slots
        self.meter = Meter()
        self.result = ""
        self.problem: str | None = None

    def run(self) -> None:
        try:
            for outcome in self._work(self.meter):
                self.result = views.result(outcome)
        except ch.CotsrfError as error:
            self.problem = str(error)
        except Exception as error:
            # Without its message, which could quote a key.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("A run failed with %s:\n%s", type(error).__name__, frames)
            self.problem = "Something went wrong on our side, and there is no verdict."
        finally:
            del self._work  # it holds the keys
            self._slots.release()

    def frame(self) -> Frame:
        alive, result = self.is_alive(), self.result
        if self.meter.halted and (alive or self.problem):
            return Frame(views.stopped(self.meter, weighed=bool(result)), result)
        if alive:
            return Frame(views.progress(self.meter, weighed=bool(result)), result, running=True)
        return Frame(views.problem(self.problem) if self.problem else "", result)


class Runs:
    def __init__(self) -> None:
        self._slots = threading.Semaphore(limits.RUNS_AT_ONCE)
        self._meters: dict[str, Meter] = {}

    def stop(self, visitor: str) -> None:
        if meter := self._meters.get(visitor):
            meter.stop()

    async def watch(self, visitor: str, work: Work) -> AsyncIterator[Frame]:
        """Start `work` in place of the visitor's last run."""
        self.stop(visitor)
        if not self._slots.acquire(blocking=False):
            busy = f"{limits.RUNS_AT_ONCE} tests are running, which is the limit. Try again soon."
            yield Frame(views.problem(busy))
            return
        run = _Run(work, self._slots)
        meter = self._meters[visitor] = run.meter
        run.start()
        try:
            while (frame := run.frame()).running:
                yield frame
                await asyncio.sleep(_REFRESH_SECONDS)
            yield frame
        finally:
            meter.stop()  # also when the visitor has left
            if self._meters.get(visitor) is meter:
                del self._meters[visitor]
