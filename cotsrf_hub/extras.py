"""Libraries that only some features need."""

from importlib.util import find_spec

from .errors import InputError


def require(library: str, purpose: str) -> None:
    if find_spec(library) is None:
        raise InputError(f"{purpose} needs {library}: pip install {library}")
