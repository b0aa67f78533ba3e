"""Time and peak memory of one call or command, each in a process of its own. Linux only."""

import os
import pickle
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COTSRF = (sys.executable, "-m", "cotsrf_hub")
_NO_ERROR = (0, 3, 4)  # the exit statuses of the three verdicts


@dataclass
class Cost:
    wall: float = 0.0
    cpu: float = 0.0
    megabytes: float = 0.0
    value: Any = None  # what the call returned


_timed: list[Cost] = []


@contextmanager
def timed() -> Iterator[None]:
    """Within a measured call, marks the only part that counts. The first to end is kept."""
    wall, cpu = time.perf_counter(), _cpu_seconds()
    yield
    _timed.append(Cost(time.perf_counter() - wall, _cpu_seconds() - cpu))


def call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Cost:
    """The clock starts once the function's module is imported."""
    job = pickle.dumps((function, arguments, options))
    worker = [sys.executable, "-c", "import speed_timing; speed_timing.work()"]
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    done = subprocess.run(worker, input=job, capture_output=True, env=environment)
    if done.returncode:
        raise RuntimeError(done.stderr.decode()[-2000:])
    return pickle.loads(done.stdout)


def command(*words: object, deadline: float | None = None) -> Cost:
    """Its value is the standard output, or None if it was stopped at the deadline."""
    # Started from a small process, because a child inherits its parent's peak memory.
    return call(_run, list(map(str, words)), deadline)


def peak_megabytes(process: int | str = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def work() -> None:
    function, arguments, options = pickle.load(sys.stdin.buffer)
    with redirect_stdout(sys.stderr), timed():
        value = function(*arguments, **options)
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    cost = Cost(_timed[0].wall, _timed[0].cpu, max(peak_megabytes(), children), value)
    pickle.dump(cost, sys.stdout.buffer)


def _run(words: list[str], deadline: float | None) -> str | None:
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=deadline)
    except subprocess.TimeoutExpired:
        return None
    if done.returncode not in _NO_ERROR:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr[-1500:]}")
    return done.stdout


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
