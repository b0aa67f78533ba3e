"""`evaluate`: enrol each case of a suite, and test its suspects."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from tqdm.auto import tqdm

from ..comparison import compare
from ..enrollment import enroll
from ..errors import CotsrfError
from ..fingerprint import Fingerprint
from ..journal import digest
from ..models import ModelLike
from ..questions.dice import Dice
from ..records import Reply
from ..verdict import Verdict
from ..verification import verify
from .cases import LABELS, Case
from .planning import Budget, Settings, chosen_cases, draws, each_once
from .rates import TrialResult
from .report import Evaluation, FailedCase
from .suite import Suite, load_suite
from .suspects import ReplayedModel, by_prompt, disguised, parse_disguise

logger = logging.getLogger("cotsrf_hub")


def evaluate(
    suite: Suite | str | os.PathLike[str],
    *,
    budgets: Budget | Iterable[Budget] = 25,
    method: str | None = None,
    cases: int | None = None,
    benign: int | None = None,
    labels: str | Iterable[str] = LABELS,
    compare: bool = False,
    disguise: str | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Evaluation:
    """How often are the verdicts right on `suite`, a folder with cases.json and replies.parquet?

    Each of `budgets` is how many replies a trial draws from a suspect, or "live" to replay the
    suspect as a model that is asked until the verdict settles. `method` is that of `enroll`, with
    the same default. `cases` keeps only the first so many cases, `benign` the first so many benign
    models of each, and `labels` the suspects so labelled. With `compare`, nothing is enrolled, and
    `compare` gives the verdicts in place of `verify`. `disguise` edits every suspect's replies:
    "strip", "frame" or "truncate[:CHARACTERS]". The same `seed` gives the same result.
    `progress` shows a bar on a terminal.
    """
    settings = Settings(
        budgets=each_once(budgets),
        method=method,
        cases=cases,
        benign=benign,
        labels=each_once(labels),
        compare=compare,
        disguise=disguise,
        seed=seed,
    )
    suite = suite if isinstance(suite, Suite) else load_suite(suite)
    runners = [
        _CaseRunner(suite, settings, *item) for item in chosen_cases(suite, settings).items()
    ]
    total = sum(len(runner.planned()) for runner in runners)
    trials, failed = [], []
    hidden = None if progress else True  # None: only on a terminal
    with _notes_unlogged(), tqdm(total=total, unit="trial", leave=False, disable=hidden) as bar:
        for runner in runners:
            bar.set_description(f"Case {runner.number}")
            results: Iterable[TrialResult]
            try:
                results = runner.run(runner.reference())
            except CotsrfError as error:  # only from enrolment, as `run` is a generator
                failed.append(FailedCase(runner.number, runner.case.source, str(error)))
                results = runner.planned()
            for result in results:
                trials.append(result)
                bar.update()
    return Evaluation(suite.name, settings, tuple(trials), tuple(failed))


@dataclass(frozen=True)
class _CaseRunner:
    suite: Suite
    settings: Settings
    number: int
    case: Case

    def planned(self) -> list[TrialResult]:
        """Its trials, as they stand if they are never run."""
        return [
            TrialResult(self.number, self.case.source, run, label, budget, draw)
            for run, label in self.case.suspects.items()
            for budget in self.settings.budgets
            for draw in range(draws(label, budget))
        ]

    def reference(self) -> Fingerprint | list[Reply]:
        """What suspects are tested against: a fingerprint or, to compare, the source's replies."""
        source, method = self.suite.enrolled(self.case.source), self.settings.method
        if self.settings.compare:
            return source
        # Numbered, as `enroll` would take a run's name for a Hub id and act on it.
        panel = {f"benign-{n}": self.suite.enrolled(r) for n, r in enumerate(self.case.benign, 1)}
        options: dict[str, Any] = {} if method is None else {"method": method}
        return enroll(source, panel, seed=self._seed("enroll"), progress=False, **options)

    def run(self, reference: Fingerprint | list[Reply]) -> Iterator[TrialResult]:
        suspects = {run: by_prompt(self._asked(run)) for run in self.case.suspects}
        for trial in self.planned():
            samples = suspects[trial.suspect]
            seed = self._seed(trial.suspect, trial.budget, trial.draw)
            if trial.budget == "live":
                model = ReplayedModel(samples)
                questions = list(samples) if self.suite.fresh_questions else None
                verdict = _verdict(reference, model, seed, questions)
                queries, unanswered = model.queries, model.unanswered
            else:
                drawn = Dice(seed, "evaluate").several(list(samples), trial.budget)
                verdict = _verdict(reference, [samples[prompt][0] for prompt in drawn], seed)
                queries, unanswered = trial.budget, 0
            yield replace(
                trial,
                outcome=verdict.outcome,
                relation=verdict.relation,
                score=verdict.score,
                threshold=verdict.threshold,
                queries=queries,
                unanswered=unanswered,
            )

    def _asked(self, run: str) -> list[Reply]:
        replies, disguise = self.suite.asked(run), self.settings.disguise
        return replies if disguise is None else disguised(replies, parse_disguise(disguise))

    def _seed(self, *parts: object) -> int:
        """One for each trial, so that leaving some trials out changes no other."""
        return int(digest(self.settings.seed, self.number, *parts), 16)


def _verdict(
    reference: Fingerprint | list[Reply],
    suspect: ModelLike,
    seed: int,
    questions: list[str] | None = None,
) -> Verdict:
    options: dict[str, Any] = {"seed": seed, "resume": False, "progress": False}
    if isinstance(reference, list):
        return compare(reference, suspect, **options)
    # Reserve questions that one live trial spent would be asked last in the next.
    reference.spent = set()
    return verify(reference, suspect, questions=questions, **options)


@contextmanager
def _notes_unlogged() -> Iterator[None]:
    """Each enrolment and each live round logs advice that is meant for a single call."""

    def keep(record: logging.LogRecord) -> bool:
        return record.levelno > logging.WARNING

    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)
