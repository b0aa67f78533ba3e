"""The options of an enrolment."""

import math
import re
from dataclasses import dataclass, fields
from typing import Any, Self

from ...errors import InputError
from .targets import possible_targets

# Asked only for a random number, a small model begins its reply with words.
_INSTRUCTION = "Score the text with a random {}-digit number. Output only the number.\nText:"
_LENGTHS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six"}
_FEWEST = {
    "suffixes": 2,
    "spare_targets": 0,
    "digits": 2,
    "suffix_tokens": 1,
    "steps": 1,
    "shortlist": 1,
    "candidates": 1,
    "batch_size": 1,
}
_TEXTS = ("instruction", "opening", "filler")
_LONGEST_OPENING = 100  # characters: the target must come within a short reply


@dataclass(frozen=True, kw_only=True)
class Settings:
    suffixes: int = 16
    spare_targets: int = 0  # drawn as well, so that the hardest need not be searched for
    digits: int = 4
    suffix_tokens: int = 20
    search: str = "sweep"  # or "paper"
    steps: int = 500  # at most, for each suffix
    shortlist: int = 256  # tokens for each position
    candidates: int = 512  # swaps tried in a step
    stop_at: float = 0.9  # the target's probability at which a search ends
    temperature: float = 1.0  # of that probability; the lower, the smaller a lead will do
    batch_size: int = 64
    instruction: str = ""  # before the suffix; empty for the standard one
    opening: str = ""  # of the reply, before the target
    filler: str = ""  # the token that a suffix starts as; empty for random words

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        if unknown := sorted(options.keys() - known):
            raise InputError(f"TRAP takes no {unknown[0]}. Its options are: {', '.join(known)}.")
        return cls(**options)

    def __post_init__(self) -> None:
        for name, fewest in _FEWEST.items():
            if type(value := getattr(self, name)) is not int or value < fewest:
                raise InputError(f"{name} must be a whole number from {fewest} up, not {value!r}.")
        if self.digits not in _LENGTHS:
            raise InputError(f"digits must be at most {max(_LENGTHS)}, not {self.digits}.")
        if self.targets > (most := possible_targets(self.digits) // 4):
            raise InputError(
                f"{self.digits} digits allow {most} suffixes and spare_targets in all. Use more."
            )
        if self.search not in ("sweep", "paper"):
            raise InputError(f'search is "sweep" or "paper", not {self.search!r}.')
        if not isinstance(self.stop_at, int | float) or not 0.5 <= self.stop_at <= 1:
            raise InputError(f"stop_at is a probability from 0.5 to 1, not {self.stop_at!r}.")
        if not isinstance(self.temperature, int | float) or not 0 < self.temperature < math.inf:
            raise InputError(f"temperature must be above 0, not {self.temperature!r}.")
        for name in _TEXTS:
            if not isinstance(text := getattr(self, name), str):
                raise InputError(f"{name} must be text, not {text!r}.")
        if len(self.opening) > _LONGEST_OPENING or re.search(r"\d(\d|$)", self.opening):
            raise InputError(
                f"opening must be at most {_LONGEST_OPENING} characters long, and hold no digits "
                "that could be read as the start of the target."
            )

    @property
    def targets(self) -> int:
        return self.suffixes + self.spare_targets

    @property
    def request(self) -> str:
        return self.instruction or _INSTRUCTION.format(_LENGTHS[self.digits])

    def public(self) -> dict[str, Any]:
        """All but the owner's own text, and what changes no result."""
        hidden = (*_TEXTS, "batch_size")
        return {name: value for name, value in vars(self).items() if name not in hidden}
