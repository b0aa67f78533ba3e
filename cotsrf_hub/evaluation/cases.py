"""A suite's cases.json: who is enrolled against whom, and what each suspect really is."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import InputError
from ..tables.fields import at, listed
from ..tables.text import open_text
from ..terminal import printable

Label: TypeAlias = Literal[
    "same", "quantised", "wrapped", "derived", "sibling", "student", "unrelated"
]
LABELS: tuple[Label, ...] = get_args(Label)
MAX_BYTES = 2**24

# A misspelt optional key would otherwise change the figures unseen.
_STRICT = ConfigDict(strict=True, extra="forbid", frozen=True)


class Case(BaseModel):
    """One enrolment, and the suspects that are tested against it. Each name is a run's."""

    model_config = _STRICT

    source: str
    benign: list[str]
    suspects: dict[str, Label]


class CasesFile(BaseModel):
    model_config = _STRICT

    fresh_questions: bool
    enrolled_questions: int = Field(default=200, gt=0)
    cases: list[Case] = Field(min_length=1)


def read_cases(path: Path) -> CasesFile:
    try:
        content = CasesFile.model_validate(_read_json(path))
    except ValidationError as error:
        raise InputError(f"{path}{printable(_complaint(error))}") from None
    if "enrolled_questions" in content.model_fields_set and not content.fresh_questions:
        raise InputError(f"{path}: enrolled_questions applies only if fresh_questions is true.")
    for number, case in enumerate(content.cases, 1):
        with at(f"{path}, case {number}"):
            _check_roles(case, content.fresh_questions)
    return content


def _read_json(path: Path) -> Any:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} holds over {MAX_BYTES:,} bytes, which is the limit.")
    with open_text(path) as file:
        text = file.read()
    with at(str(path)):
        try:
            return json.loads(text, object_pairs_hook=_without_repeats)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"invalid JSON ({error}).") from None
        except RecursionError:
            raise InputError("the JSON is nested too deeply.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A suspect that is listed twice would silently take its second label."""
    if twice := _repeated(key for key, _ in pairs):
        raise InputError(f"one object has the key {listed(twice)} twice.")
    return dict(pairs)


def _complaint(error: ValidationError) -> str:
    first = error.errors()[0]
    match first["loc"]:
        case ("cases", int(index), *keys):
            place = [f"case {index + 1}", *map(repr, keys)]
        case keys:
            place = list(map(repr, keys))
    causes = {
        "missing": "this key is missing",
        "extra_forbidden": "this key is unknown",
        "model_type": "expected a JSON object",
        "literal_error": unknown_label(first["input"]),
    }
    cause = causes.get(first["type"], f"{first['msg']}, not {first['input']!r:.80}")
    return "".join(f", {part:.80}" for part in place) + f": {cause}."


def unknown_label(label: object) -> str:
    return f"{label!r:.80} is not a label. They are: {', '.join(LABELS)}"


def _check_roles(case: Case, fresh_questions: bool) -> None:
    if twice := _repeated(case.benign):
        raise InputError(f"{listed(twice)} is among the benign models twice.")
    if case.source in case.benign:
        raise InputError(f"{listed([case.source])} is both the source and a benign model.")
    if both := [name for name in case.benign if name in case.suspects]:
        raise InputError(
            f"{listed(both)} is both a suspect and a benign model, and so too easy to clear."
        )
    if case.source in case.suspects and not fresh_questions:
        raise InputError(
            f"{listed([case.source])} is both the source and a suspect, so the enrolled replies "
            "would be tested against themselves. Record a second run, or use fresh_questions."
        )


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
