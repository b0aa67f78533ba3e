"""The one loop through which every form of model is asked."""

import logging
import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self

from tqdm.auto import tqdm

from .errors import InputError
from .journal import Run, digest
from .models import ModelLike, open_model
from .models.base import Backend, Query, Recording
from .models.in_process import InProcessBackend
from .models.reasoning import split_reasoning
from .questions import generate_questions, load_questions, with_cot_prompt
from .records import ModelFacts, Reply, Request
from .tables import check_destination, write_replies

logger = logging.getLogger("cotsrf_hub")


class Session:
    """One model, asked any number of times. Weights load on the first ask and are freed on exit."""

    def __init__(
        self, model: ModelLike, *, max_queries: int | None = None, progress: bool = True
    ) -> None:
        self._model = open_model(model)
        self._max_queries = max_queries
        self._progress = progress
        self._run: Run | None = None
        self._stream = ""
        self._times_asked: Counter[Request] = Counter()
        self.identity = self._model.identity
        self.recorded = self._model.replies if isinstance(self._model, Recording) else None
        self.queries = 0
        self.notes: list[str] = []

    @property
    def facts(self) -> ModelFacts:
        return self._model.facts

    @property
    def weights(self) -> Callable[[], tuple[Any, Any]] | None:
        """Loads the model and its tokenizer. None unless it runs in this process."""
        if not isinstance(self._model, InProcessBackend):
            return None
        self._model.pin()
        return self._model.weights

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if isinstance(self._model, Backend):
            self._model.close()

    def ask(self, requests: Sequence[Request], run: Run) -> list[Reply]:
        """One reply for each request, in order. A request made twice is asked twice."""
        backend = self._model
        if isinstance(backend, Recording):
            raise InputError(f"{self.facts.name} holds recorded replies, which cannot be asked.")
        self._check(requests)
        backend.pin()
        queries = self._seeded(requests, run)
        replies = {q: reply for q in queries if (reply := run.recall(self._journal_key(q)))}
        self.queries += len(replies)
        if unanswered := [query for query in queries if query not in replies]:
            resumed = f" ({len(replies)} more resumed)" if replies else ""
            logger.info("Queries to %s: %d%s", self.facts.name, len(unanswered), resumed)
            replies |= self._spend(backend, unanswered, run)
        for query in queries:
            self._note(backend.remark(query.request, replies[query]))
        return [replies[query] for query in queries]

    def _check(self, requests: Sequence[Request]) -> None:
        needed = self.queries + len(requests)
        if self._max_queries is not None and needed > self._max_queries:
            raise InputError(
                f"This needs {needed} queries to {self.facts.name}, "
                f"but max_queries is {self._max_queries}."
            )
        for request in requests:
            if not 0 <= request.temperature < math.inf:
                raise InputError(f"temperature must be 0 or more, not {request.temperature}.")
            if request.max_tokens < 1:
                raise InputError(f"max_tokens must be 1 or more, not {request.max_tokens}.")

    def _seeded(self, requests: Sequence[Request], run: Run) -> list[Query]:
        if run is not self._run:
            self._run, self._stream = run, run.new_stream(self.facts.name)
            self._times_asked.clear()
        queries = []
        for request in requests:
            self._times_asked[request] += 1
            seed = digest(self._stream, request, self._times_asked[request])
            queries.append(Query(request, int(seed, 16)))
        return queries

    def _journal_key(self, query: Query) -> str:
        return digest(self.identity, self.facts.revision, query.seed)

    def _spend(self, backend: Backend, queries: list[Query], run: Run) -> dict[Query, Reply]:
        replies = {}
        if self.identity:
            run.begin_writing()

        def deliver(query: Query, reply: Reply) -> None:
            now = datetime.now(UTC).isoformat(timespec="seconds")
            replies[query] = split_reasoning(replace(reply, time=now))
            if self.identity:
                run.record(self._journal_key(query), replies[query])
            self.queries += 1
            bar.update()

        with tqdm(
            desc=f"Asking {self.facts.name}",
            total=len(queries),
            unit="query",
            leave=False,
            delay=backend.quiet_seconds,
            disable=None if self._progress else True,  # None: only on a terminal
        ) as bar:
            backend.answer(queries, deliver)
        return replies

    def _note(self, remark: str | None) -> None:
        if remark and remark not in self.notes:
            self.notes.append(remark)
            logger.warning("%s: %s", self.facts.name, remark)


def collect(
    model: ModelLike,
    questions: Any,
    *,
    cot_prompt: bool = False,
    samples: int = 1,
    temperature: float = 0.7,
    max_tokens: int = 256,
    max_queries: int | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> list[Reply]:
    """Ask `model` each question `samples` times, and write the replies to `out`.

    `questions` is a list, a file or a data set, asked as it stands unless `cot_prompt` is set, or
    a count to generate, which always get that prompt. If interrupted, repeat the call to resume.
    """
    if out is not None:
        check_destination(out)
    if samples < 1:
        raise InputError(f"samples must be 1 or more, not {samples}.")
    given = questions if isinstance(questions, int) else load_questions(questions)
    identity = [given, cot_prompt, samples, temperature, max_tokens]
    with (
        Session(model, max_queries=max_queries, progress=progress) as session,
        Run("collect", [session.identity, *identity], seed=seed) as run,
    ):
        if isinstance(given, int):
            given, cot_prompt = generate_questions(given, run.seed), True
        requests = [
            Request(prompt, sample, temperature, max_tokens)
            for prompt, count in Counter(with_cot_prompt(given) if cot_prompt else given).items()
            for sample in range(count * samples)
        ]
        replies = session.ask(requests, run)
        if out is not None:
            write_replies(replies, out)  # inside the run, so a failure here loses nothing
    return replies
