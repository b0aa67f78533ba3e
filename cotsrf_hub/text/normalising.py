"""One spelling of a text, whatever a relay or a chat window did to its markup.

Every side gets the same rules. So a rule may take too much, such as a minus sign that looks like a
bullet, as long as it takes the same from a text before and after such an edit.
"""

import html
import re
import unicodedata

_BACKSLASHES = re.compile(r"\\\\+")
_UNICODE_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_LATEX = re.compile(r"\\(?:boxed|text(?:bf|it)?|mathbf)\{([^{}]*)\}|\\[()\[\]]")
_OVERLONG_ENTITY = re.compile(r"&#\d{8,};?")  # no character, and `html` raises on the longest
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SPECIAL_TOKEN = re.compile(
    r"<\|[^<>\s]{1,40}>|<[^<>\s]{1,40}\|>|</?(?:s|[be]os|pad|unk|(?:start|end)_of_\w+)>|\[/?INST]"
)
_ATTRIBUTES = r"""(?:\s[\w-]+=(?:"[^"<>]*"|'[^'<>]*'))*"""
_HTML_BLOCK = re.compile(
    rf"</?(?:br|hr|p|div|li|[ou]l|h[1-6]|pre|blockquote|table|t[rdh]){_ATTRIBUTES}\s?/?>"
)
_HTML_INLINE = re.compile(rf"</?(?:a|b|i|em|strong|code|span){_ATTRIBUTES}>")
_MARKUP = re.compile(r"[*#`\\\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]")
_PLAIN = (
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2032", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
)
_TYPOGRAPHIC = re.compile(f"[{''.join(_PLAIN)}]")
# Anywhere, not only at the start of a line, since line breaks may have been collapsed.
_QUOTE_MARKER = re.compile(r"\s>+(?!=)")
_LIST_MARKER = re.compile(r"\s(?:[-+•·]|\(?\d{1,2}[.)])(?=\s)")
_RULE = re.compile(r"[-=][-=][-=]+")  # a pattern that starts with a set is searched far faster
_DOUBLED = re.compile(r"__+")


def normalise(text: str) -> str:
    """One line, without escapes, special tokens, Markdown, HTML or typographic variants."""
    if "\\" in text:
        text = _UNICODE_ESCAPES.sub(_unescaped, _BACKSLASHES.sub(r"\\", text))
        text = _ESCAPED_SPACE.sub(" ", _LATEX.sub(r"\1", text))
    text = html.unescape(_OVERLONG_ENTITY.sub("", _COLOUR.sub("", text)))
    if not text.isascii():
        text = _TYPOGRAPHIC.sub(lambda mark: _PLAIN[mark[0]], unicodedata.normalize("NFKC", text))
    text = _with_spaces(_SPECIAL_TOKEN.sub(" ", text))
    if "<" in text:
        text = _HTML_INLINE.sub("", _HTML_BLOCK.sub(" ", text))
    text = _MARKUP.sub("", _DOUBLED.sub("", text))
    text = _RULE.sub(" ", text.replace("~~", "").replace("$$", "")).replace("|", " ")
    text = _QUOTE_MARKER.sub(" ", f" {text}") if ">" in text else text
    return " ".join(_LIST_MARKER.sub("", f" {text} ").split())


def _unescaped(escapes: re.Match[str]) -> str:
    """A run at a time, since JSON writes an emoji as two halves."""
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "surrogatepass")


def _with_spaces(text: str) -> str:
    """A server that joins tokens without decoding them leaves their marks for white space."""
    if text.count("\u0120") > text.count(" "):  # byte-level BPE's marks are Maltese letters too
        text = text.replace("\u0120", " ").replace("\u010a", " ")
    return text.replace("\u2581", " ").replace("<0x0A>", " ")
