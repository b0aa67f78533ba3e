"""What distances mean. `scripts/fit_comparison.py` fits these numbers to recorded replies."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

LIMITS_FILE = Path(__file__).with_name("limits.json")


@dataclass(frozen=True)
class Limits:
    margin: float  # nearly every sibling is at least this far away
    tolerance: float  # an honest server, with its own numerics, may be this far away
    style_tolerance: float  # and this far in style alone
    content_tolerance: float  # or in content alone
    # The most that other sampling settings move one model from itself:
    style_per_repetition: float  # in style, for each unit of `Style.repetition`
    style_if_hotter: float  # the same, if the setting is the temperature
    content_per_variation: float  # in content, for each unit of `Content.extra_variation`
    content_if_hotter: float  # in content, if the suspect's own variation is not seen


@cache
def fitted_limits() -> Limits:
    return Limits(**json.loads(LIMITS_FILE.read_text(encoding="utf-8")))
