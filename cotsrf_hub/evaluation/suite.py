"""A suite: a folder of recorded runs, and the cases that say how they are related."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import InputError
from ..records import Reply
from ..tables.fields import at, cell_text, folded, listed
from ..tables.parquet_file import read_parquet
from .cases import Case, read_cases

COLUMNS = ("run", "question", "sample", "prompt", "response")

_Run: TypeAlias = dict[tuple[int, int], Reply]  # by question and sample


@dataclass(frozen=True, repr=False)
class Suite:
    """What `load_suite` read."""

    name: str
    cases: tuple[Case, ...]
    first_fresh: int | None  # the first question that is not enrolled; None if all are
    _runs: dict[str, _Run]

    @property
    def fresh_questions(self) -> bool:
        """Whether suspects answer other questions than the enrolled ones."""
        return self.first_fresh is not None

    def enrolled(self, run: str) -> list[Reply]:
        """The replies of `run` as a source or a benign model, by question and then sample."""
        return self._replies(run, fresh=False)

    def asked(self, run: str) -> list[Reply]:
        """The replies of `run` as a suspect, by question and then sample."""
        return self._replies(run, fresh=True)

    def __repr__(self) -> str:
        return f"<Suite {self.name!r}: {len(self.cases)} cases, {len(self._runs)} runs>"

    def _replies(self, run: str, fresh: bool) -> list[Reply]:
        if run not in self._runs:
            raise InputError(f"the run {listed([run])} has no replies in replies.parquet.")
        return [
            reply
            for (question, _), reply in sorted(self._runs[run].items())
            if self.first_fresh is None or (question >= self.first_fresh) == fresh
        ]


def load_suite(path: str | os.PathLike[str]) -> Suite:
    """Read and check the folder `path`, which holds cases.json and replies.parquet."""
    folder = Path(path).expanduser()
    cases_file, replies_file = folder / "cases.json", folder / "replies.parquet"
    try:
        if not folder.is_dir():
            raise InputError(f"A suite is a folder, and {folder} is none.")
        if missing := [file.name for file in (cases_file, replies_file) if not file.is_file()]:
            raise InputError(f"The suite {folder} has no {' and no '.join(missing)}.")
        content = read_cases(cases_file)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename!r:.300}: {error.strerror}.") from None
    first_fresh = content.enrolled_questions if content.fresh_questions else None
    suite = Suite(folder.resolve().name, tuple(content.cases), first_fresh, _runs(replies_file))
    for number, case in enumerate(suite.cases, 1):
        with at(f"{cases_file}, case {number}"):
            _check_replies(suite, case)
    return suite


def _runs(path: Path) -> dict[str, _Run]:
    runs: dict[str, _Run] = defaultdict(dict)
    for place, item in read_parquet(path):
        with at(str(path)):
            row = folded(item)
            if missing := [name for name in COLUMNS if name not in row]:
                raise InputError(f"there is no column {listed(missing)}, only {listed(row)}.")
        with at(place):
            name, prompt = _text(row, "run"), _text(row, "prompt")
            question, sample = _index(row, "question"), _index(row, "sample")
            if (question, sample) in runs[name]:
                raise InputError(
                    f"{listed([name])} has sample {sample} of question {question} twice."
                )
            response = cell_text(row["response"], "response")
            runs[name][question, sample] = Reply(prompt, response, sample)
    return dict(runs)


def _text(row: dict[str, Any], column: str) -> str:
    if not (text := cell_text(row[column], column)).strip():
        raise InputError(f"{column!r} is empty.")
    return text


def _index(row: dict[str, Any], column: str) -> int:
    cell = row[column]
    if type(cell) not in (int, float) or not float(cell).is_integer() or cell < 0:
        raise InputError(f"{column!r} must be a whole number of at least 0, not {cell!r:.80}.")
    return int(cell)


def _check_replies(suite: Suite, case: Case) -> None:
    for names, replies, numbered in (
        ([case.source, *case.benign], suite.enrolled, f"below {suite.first_fresh}"),
        (list(case.suspects), suite.asked, f"{suite.first_fresh} or above"),
    ):
        if silent := [name for name in names if not replies(name)]:
            raise InputError(
                f"{listed(silent)} answered no question numbered {numbered}. "
                "Set enrolled_questions to the number of the first fresh question."
            )
