"""Reasoning questions: generated from a seed, or loaded from the user's own."""

from .generator import generate_questions
from .loading import load_questions
from .prompt import COT_PROMPT, with_cot_prompt
from .standard import standard_questions

__all__ = [
    "COT_PROMPT",
    "generate_questions",
    "load_questions",
    "standard_questions",
    "with_cot_prompt",
]
