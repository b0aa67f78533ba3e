"""The web page on loopback, with its buttons pressed as a browser presses them.

gradio_client cannot do it, because the page offers no API: all of its events are private.
"""

import base64
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil
from speed_timing import Cost, peak_megabytes


@contextmanager
def space() -> Iterator[Callable[..., Cost]]:
    """Yields `press(label, *values)`. Its peak memory is the server's, since it started."""
    words = [sys.executable, "-u", "-m", "cotsrf_hub", "app"]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            with httpx.Client(base_url=_url_in(server.stdout or ()), timeout=600) as client:
                yield partial(_timed_press, client, psutil.Process(server.pid))
        finally:
            server.terminate()


def upload(file: Path) -> str:
    """A file as the page sends it."""
    return json.dumps({"name": file.name, "content": base64.b64encode(file.read_bytes()).decode()})


def _url_in(output: Iterable[str]) -> str:
    line = ""
    for line in output:
        if found := re.search(r"http://127\S+", line):
            return found[0]
    raise RuntimeError(f"The page did not start: {line}")


def _timed_press(client: httpx.Client, server: psutil.Process, label: str, *values: object) -> Cost:
    from test_space import press

    wall, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
    shown = press(client, label, values)
    wall, cpu = time.perf_counter() - wall, sum(server.cpu_times()[:2]) - cpu
    if "data-outcome" not in shown:
        raise RuntimeError(f"{label!r} gave no verdict: {shown}")
    return Cost(wall, cpu, peak_megabytes(server.pid))
