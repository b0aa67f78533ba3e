"""Which trials an evaluation runs. Whatever is wrong with its settings is found here."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ..errors import InputError
from ..methods import LearnedMethod, get_method
from ..tables.fields import listed
from .cases import LABELS, Case, Label, unknown_label
from .suite import Suite
from .suspects import by_prompt, parse_disguise

Budget: TypeAlias = int | Literal["live"]

# Suites hold few copies and many other models, so each copy is drawn from more often.
_COPIES = ("same", "quantised", "wrapped", "derived")
_DRAWS_OF_A_COPY, _DRAWS_OF_ANOTHER = 10, 3


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `evaluate` that decide its figures."""

    budgets: tuple[Budget, ...]
    method: str | None
    cases: int | None
    benign: int | None
    labels: tuple[str, ...]
    compare: bool
    disguise: str | None
    seed: int

    def __post_init__(self) -> None:
        if not self.budgets or not self.labels:
            raise InputError("An evaluation needs at least one budget and one label.")
        for budget in self.budgets:
            if budget != "live" and not _is_whole(budget, 1):
                raise InputError(f'A budget is a number of replies or "live", not {budget!r:.80}.')
        for name, least in (("cases", 1), ("benign", 1), ("seed", 0)):
            value = getattr(self, name)
            if not _is_whole(value, least) and (value is not None or name == "seed"):
                raise InputError(
                    f"{name} must be a whole number of at least {least}, not {value!r:.80}."
                )
        if unknown := [label for label in self.labels if label not in LABELS]:
            raise InputError(f"{unknown_label(unknown[0])}.")
        if self.disguise is not None:
            parse_disguise(self.disguise)
        if self.compare and (self.method is not None or self.benign is not None):
            raise InputError("compare enrols nothing, so it takes no method and no benign models.")
        if self.method is not None and not isinstance(get_method(self.method), LearnedMethod):
            raise InputError(f"The {self.method} method cannot enrol from recorded replies.")


def each_once(values: Any) -> tuple[Any, ...]:
    """One value or several, in order and without repeats."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(dict.fromkeys(values if several else [values]))


def chosen_cases(suite: Suite, settings: Settings) -> dict[int, Case]:
    """By their number in the suite, with only the benign models and suspects that were chosen."""
    if settings.compare and suite.fresh_questions:
        raise InputError(
            "compare needs both sides' replies to the same questions, and this suite's suspects "
            "answer fresh ones."
        )
    cases = {}
    for number, case in enumerate(suite.cases[: settings.cases], 1):
        suspects = {run: label for run, label in case.suspects.items() if label in settings.labels}
        if not suspects:
            continue
        if not case.benign and not settings.compare:
            raise InputError(f"Case {number} has no benign models, so it cannot be enrolled.")
        benign = case.benign[: settings.benign]
        cases[number] = Case(source=case.source, benign=benign, suspects=suspects)
    if not cases:
        raise InputError(f"The chosen cases have no suspect labelled {listed(settings.labels)}.")
    most = max((budget for budget in settings.budgets if budget != "live"), default=0)
    for run in dict.fromkeys(run for case in cases.values() for run in case.suspects):
        if (available := len(by_prompt(suite.asked(run)))) < most:
            raise InputError(
                f"A budget of {most} replies needs as many questions, and the suspect "
                f"{listed([run])} answered {available}."
            )
    return cases


def draws(label: Label, budget: Budget) -> int:
    """How many trials one suspect gets."""
    if budget == "live":
        return 1
    return _DRAWS_OF_A_COPY if label in _COPIES else _DRAWS_OF_ANOTHER


def _is_whole(value: object, least: int) -> bool:
    return type(value) is int and value >= least
