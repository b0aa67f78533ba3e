"""Fingerprints at rest: in a folder, or on the Hugging Face Hub."""

from .listing import SearchResult
from .load import load_fingerprint
from .search import search_fingerprints

__all__ = ["SearchResult", "load_fingerprint", "search_fingerprints"]
