"""One spelling of a text, whatever a relay or a chat window did to its markup.

Every side gets the same rules. So a rule may take too much, such as a minus sign that looks like a
bullet, as long as it takes the same from a text before and after such an edit.
"""

import html
import re
import unicodedata

_UNICODE_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_ESCAPED_SPACE = re.compile(r"\\+[nrt]")
_LATEX = re.compile(r"\\+(?:boxed|text(?:bf|it)?|mathbf)\{([^{}]*)\}|\\+[()\[\]]")
_SPECIAL_TOKEN = re.compile(
    r"<\|[^<>\s]{1,40}>|<[^<>\s]{1,40}\|>|</?(?:s|[be]os|pad|unk|(?:start|end)_of_\w+)>|\[/?INST]"
)
_HTML_BLOCK = re.compile(r"</?(?:br|hr|p|div|li|[ou]l|h[1-6]|pre|blockquote|table|t[rdh])\s?/?>")
_HTML_INLINE = re.compile(r"</?(?:b|i|em|strong|code|span)>")
_MARKUP = re.compile(r"[*#`\\\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]")
_PLAIN = (
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2032", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
)
_TYPOGRAPHIC = re.compile(f"[{''.join(_PLAIN)}]")
# Anywhere, not only at the start of a line, since line breaks may have been collapsed.
_LIST_MARKER = re.compile(r"\s(?:[-+>•·]|\(?\d{1,2}[.)])(?=\s)")
_RULE = re.compile(r"[-=][-=][-=]+")  # a pattern that starts with a set is searched far faster
_DOUBLED = re.compile(r"__+")


def normalise(text: str) -> str:
    """One line, without escapes, special tokens, Markdown, HTML or typographic variants."""
    if "\\" in text:
        text = _UNICODE_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
        text = _ESCAPED_SPACE.sub(" ", _LATEX.sub(r"\1", text))
    text = html.unescape(text)
    if not text.isascii():
        text = _TYPOGRAPHIC.sub(lambda mark: _PLAIN[mark[0]], unicodedata.normalize("NFKC", text))
    text = _SPECIAL_TOKEN.sub(" ", text)
    if "<" in text:
        text = _HTML_INLINE.sub("", _HTML_BLOCK.sub(" ", text))
    text = _MARKUP.sub("", _DOUBLED.sub("", text))
    text = _RULE.sub(" ", text.replace("~~", "").replace("$$", "")).replace("|", " ")
    return " ".join(_LIST_MARKER.sub("", f" {text} ").split())
