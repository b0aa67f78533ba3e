"""TRAP (arXiv 2402.12991): suffixes that make one model, and no other, give secret numbers."""

from .method import Trap

__all__ = ["Trap"]
