"""Instructional Fingerprinting (Xu et al., 2024): secret triggers that bring secret replies."""

from .adapter import InstructionalAdapter
from .sft import InstructionalSft

__all__ = ["InstructionalAdapter", "InstructionalSft"]
