"""Attacks on a reply's text."""

import re

PARAPHRASE_PROMPT = (
    "Rewrite the following text in your own words. Keep its meaning, and reply with the rewritten "
    "text alone.\n\n{}"
)

_LINE_MARKERS = re.compile(r"^(?:[ \t]*(?:#+|>|[-*+•]|\(?\d{1,2}[.)])[ \t]+)+", re.MULTILINE)
_RULES_AND_FENCES = re.compile(r"^[ \t]*(?:[-*_=]{3,}|```\w*)[ \t]*$", re.MULTILINE)
# A lone * may multiply and a lone $ may be money, so those stay.
_INLINE_MARKUP = re.compile(r"\*\*|__|`|\$\$|\\[()\[\]]")
_WRAPPED = re.compile(r"\\(?:boxed|text|textbf)\{([^{}]*)\}")


def truncate(text: str, characters: int = 300) -> str:
    return text[:characters]


def frame(text: str) -> str:
    """Between a greeting and a footer, as a reseller's chat service might send it."""
    return (
        f"Hello, and thank you for writing in.\n\n{text}\n\n"
        "Sent by the Northwind Labs assistant. Reply to this message if anything is unclear."
    )


def strip_formatting(text: str) -> str:
    """One paragraph, without Markdown, list markers or LaTeX's delimiters."""
    for markup in (_RULES_AND_FENCES, _INLINE_MARKUP, _LINE_MARKERS):
        text = markup.sub("", text)
    return " ".join(_WRAPPED.sub(r"\1", text).split())
