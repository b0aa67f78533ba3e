"""The methods, by the name that a fingerprint records."""

from importlib import import_module

from ..errors import InputError
from .base import Method, Suspect
from .keyed import KeyedMethod
from .learned import LearnedMethod, Sampling

__all__ = [
    "KeyedMethod",
    "LearnedMethod",
    "Method",
    "Sampling",
    "Suspect",
    "get_method",
    "method_names",
    "register_method",
]

_METHODS: dict[str, str] = {}


def register_method(name: str, path: str) -> None:
    """Make a `Method` subclass, given as "package.module:Class", known. It loads on first use."""
    _METHODS[name] = path


def method_names() -> list[str]:
    return list(_METHODS)


def get_method(name: str) -> Method:
    if name not in _METHODS:
        raise InputError(f"Unknown method {name!r}. This version has: {', '.join(_METHODS)}.")
    module, _, attribute = _METHODS[name].partition(":")
    return getattr(import_module(module), attribute)()


register_method("cot", "cotsrf_hub.methods.cot:ChainOfThought")
register_method("paper", "cotsrf_hub.methods.paper:Paper")
register_method("drw", "cotsrf_hub.methods.drw:Drw")
register_method("ginsew", "cotsrf_hub.methods.ginsew:Ginsew")
register_method("cater", "cotsrf_hub.methods.cater:Cater")
register_method("instructional-sft", "cotsrf_hub.methods.instructional:InstructionalSft")
register_method("instructional-adapter", "cotsrf_hub.methods.instructional:InstructionalAdapter")
register_method("deepjudge", "cotsrf_hub.methods.deepjudge:DeepJudge")
register_method("trap", "cotsrf_hub.methods.trap:Trap")
