"""Which target to search for next, and from which suffix."""

import json
import logging
import math
from dataclasses import asdict
from typing import Any

from tqdm.auto import tqdm

from ...errors import InputError
from ...journal import Run
from ...records import Reply
from ..keyed import Key
from .frame import Frame
from .scoring import Scorer
from .search import Attempt, Search
from .settings import Settings
from .targets import draw_targets

logger = logging.getLogger("cotsrf_hub")


def search_all(
    network: Any, frame: Frame, key: Key, settings: Settings, run: Run, progress: bool
) -> list[Attempt]:
    """The easiest target comes first. An interrupted run loses only the search that it was at."""
    scorer = Scorer(network, settings.temperature, settings.batch_size)
    first = frame.first_suffix(key.seed("first suffix"))
    targets = draw_targets(key, settings.targets, settings.digits)
    context = getattr(network.config, "max_position_embeddings", None) or math.inf
    if len(frame.prompt(first)[0]) + max(len(frame.reply(t)) for t in targets) > context:
        raise InputError(f"The prompt and its reply exceed the source's {context} tokens.")
    starts = {target: Attempt(target, first, math.inf) for target in targets}

    def offer(suffix: list[int]) -> None:
        prompt = frame.prompt(suffix)[0][None]
        for target, start in starts.items():
            if (loss := float(scorer.losses(prompt, frame.reply(target)))) < start.loss:
                starts[target] = Attempt(target, suffix, loss)

    offer(first)
    attempts = []
    for number in range(1, settings.suffixes + 1):
        label = f"Suffix {number} of {settings.suffixes}"
        if earlier := run.recall(label):
            attempt = Attempt(**json.loads(earlier.response))
        else:
            easiest = min(starts.values(), key=lambda start: start.loss)
            search = Search(scorer, frame, easiest, settings, key.seed(label))
            attempt = _finish(search, label, settings.steps, progress)
            run.record(label, Reply("", json.dumps(asdict(attempt))))
        attempts.append(attempt)
        del starts[attempt.target]
        if settings.search == "sweep":  # it has already learnt to draw out a number
            offer(attempt.suffix)
    return attempts


def _finish(search: Search, label: str, most: int, progress: bool) -> Attempt:
    hidden = None if progress else True  # None: shown only on a terminal
    with tqdm(search, label, most, leave=False, unit="step", disable=hidden) as bar:
        for attempt in bar:
            bar.set_postfix(probability=math.exp(-attempt.loss), refresh=False)
    logger.info("%s: probability %.2g at step %d.", label, math.exp(-attempt.loss), attempt.steps)
    return attempt
