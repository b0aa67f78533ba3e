"""Fingerprints at rest: in a folder, or on the Hugging Face Hub."""

from typing import TYPE_CHECKING, Any

from .listing import SearchResult
from .load import load_fingerprint
from .search import search_fingerprints

if TYPE_CHECKING:
    from .push import push_fingerprint

__all__ = ["SearchResult", "load_fingerprint", "push_fingerprint", "search_fingerprints"]


def __getattr__(name: str) -> Any:
    # Loading a folder should not pay for importing the Hub's client.
    if name != "push_fingerprint":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .push import push_fingerprint

    return push_fingerprint
