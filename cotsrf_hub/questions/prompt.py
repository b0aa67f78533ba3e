"""The chain-of-thought prompt that turns a question into a query."""

from collections.abc import Iterable

from ..errors import InputError

# Plan-and-Solve prompting (Wang et al., 2023), as quoted in section 5.1 of the CoTSRF paper.
COT_PROMPT = (
    "Let's first understand the problem and devise a plan to solve it. "
    "Then, let's carry out the plan and solve the problem step by step."
)


def with_cot_prompt(questions: Iterable[str]) -> list[str]:
    """Each question followed by `COT_PROMPT`, unless it holds that prompt already."""
    if isinstance(questions, str):
        raise InputError("with_cot_prompt takes a list of questions, not one string.")
    return [text if COT_PROMPT in text else f"{text}\n\n{COT_PROMPT}" for text in questions]
