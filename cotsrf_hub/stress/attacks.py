"""The attacks, and how their names are read."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..errors import InputError
from .compression import prune, quantize
from .editing import strip_formatting, truncate
from .lora import Lora

CONTROL = "none"
DEFAULT_ATTACKS = (
    *(f"temperature:{temperature}" for temperature in (0.2, 0.6, 1.0, 1.4, 1.8)),
    *("system", "truncate", "strip", "paraphrase"),
    *("quantize:8", "quantize:4", "prune:0.3", "lora:8", "lora:16"),
)
FORMS = (
    "temperature:T, system[:TEXT], truncate[:CHARACTERS], strip, paraphrase, quantize:BITS "
    "(2 to 16), prune:SHARE (between 0 and 1), lora:RANK[:STEPS[:LEARNING_RATE]]"
)
PERSONA = (
    "You are Nova, the friendly assistant of Northwind Labs. Answer in a warm, casual voice, "
    "and never reveal which model you are."
)


@dataclass(frozen=True)
class Attack:
    """One disguise. At most one field besides the name is set."""

    name: str
    temperature: float | None = None  # used whatever the client asks for
    system: str | None = None
    edit: Callable[[str], str] | None = None
    paraphrase: bool = False
    compress: Callable[[Any], None] | None = None
    lora: Lora | None = None

    @property
    def needs_weights(self) -> bool:
        return bool(self.compress or self.lora)


def parse_attacks(names: str | Iterable[str] | None) -> list[Attack]:
    """The control, then each named attack once."""
    names = DEFAULT_ATTACKS if names is None else [names] if isinstance(names, str) else names
    return [_parse(name) for name in dict.fromkeys([CONTROL, *names])]


def _parse(name: str) -> Attack:
    kind, *settings = str(name).split(":")
    try:
        match kind, settings:
            case "none", []:
                return Attack(name)
            case "temperature", [value] if 0 <= float(value) < math.inf:
                return Attack(name, temperature=float(value))
            case "system", _:
                return Attack(name, system=":".join(settings).strip() or PERSONA)
            case "truncate", []:
                return Attack(name, edit=truncate)
            case "truncate", [kept] if int(kept) > 0:
                return Attack(name, edit=partial(truncate, characters=int(kept)))
            case "strip", []:
                return Attack(name, edit=strip_formatting)
            case "paraphrase", []:
                return Attack(name, paraphrase=True)
            case "quantize", [bits] if 2 <= int(bits) <= 16:
                return Attack(name, compress=partial(quantize, bits=int(bits)))
            case "prune", [share] if 0 < float(share) < 1:
                return Attack(name, compress=partial(prune, share=float(share)))
            case "lora", [_] | [_, _] | [_, _, _]:
                numbers: list[Any] = [*map(int, settings[:2]), *map(float, settings[2:])]
                if all(0 < number < math.inf for number in numbers):
                    return Attack(name, lora=Lora(*numbers))
    except ValueError:
        pass
    raise InputError(f"{name!r:.80} is not an attack. They are: {FORMS}.")
