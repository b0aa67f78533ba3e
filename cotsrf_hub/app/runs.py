"""Runs in progress. Each has its own thread, so the page stays live and can stop it."""

import asyncio
import logging
import threading
import traceback
from collections.abc import AsyncIterator, Callable, Iterable

import cotsrf_hub as ch

from . import limits, views
from .meter import Meter

logger = logging.getLogger("cotsrf_hub")

Work = Callable[[Meter], Iterable[views.Result]]
_REFRESH_SECONDS = 0.25


class _Run(threading.Thread):
    def __init__(self, work: Work, slots: threading.Semaphore) -> None:
        super().__init__(daemon=True)
        self._work, self._slots = work, slots
        self.meter = Meter()
        self.latest: views.Result | None = None
        self.problem: str | None = None

    def run(self) -> None:
        try:
            for self.latest in self._work(self.meter):  # noqa: B020
                pass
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


class Runs:
    def __init__(self) -> None:
        self._slots = threading.Semaphore(limits.RUNS_AT_ONCE)
        self._meters: dict[str, Meter] = {}

    def stop(self, visitor: str) -> None:
        if meter := self._meters.get(visitor):
            meter.stop()

    async def watch(self, visitor: str, work: Work) -> AsyncIterator[tuple[str, bool]]:
        """Start `work` in place of the visitor's last run. Yields HTML, and whether it is final."""
        self.stop(visitor)
        if not self._slots.acquire(blocking=False):
            busy = f"{limits.RUNS_AT_ONCE} tests are running, which is the limit. Try again soon."
            yield views.problem(busy), True
            return
        run = _Run(work, self._slots)
        meter = self._meters[visitor] = run.meter
        run.start()
        try:
            while run.is_alive() and not meter.halted:
                yield views.progress(meter, run.latest), False
                await asyncio.sleep(_REFRESH_SECONDS)
            cut_short = meter.halted if run.is_alive() else run.problem
            yield await asyncio.to_thread(views.ending, meter, run.latest, cut_short), True
        finally:
            meter.stop()  # also when the visitor has left
            if self._meters.get(visitor) is meter:
                del self._meters[visitor]
