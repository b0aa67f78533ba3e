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
_MARKUP = re.compile(r"[*#`\\\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]+|__+|~~|\$\$")
_LOOKALIKES = [
    (re.compile(r"[\u2018-\u201b\u2032]"), "'"),
    (re.compile(r"[\u201c-\u201f\u00ab\u00bb]"), '"'),
    (re.compile(r"[\u2010-\u2015\u2212]"), "-"),
]
# Anywhere, not only at the start of a line, since line breaks may have been collapsed.
_LIST_MARKER = re.compile(r"\s(?:[-+>•·]|\(?\d{1,2}[.)])(?=\s)")
_RULE = re.compile(r"[-=]{3,}|\|")


def normalise(text: str) -> str:
    """One line, without escapes, special tokens, Markdown, HTML or typographic variants."""
    if "\\" in text:
        text = _UNICODE_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
        text = _ESCAPED_SPACE.sub(" ", _LATEX.sub(r"\1", text))
    text = html.unescape(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        for lookalikes, plain in _LOOKALIKES:
            text = lookalikes.sub(plain, text)
    text = _SPECIAL_TOKEN.sub(" ", text)
    if "<" in text:
        text = _HTML_INLINE.sub("", _HTML_BLOCK.sub(" ", text))
    text = _RULE.sub(" ", _MARKUP.sub("", text))
    return " ".join(_LIST_MARKER.sub("", f" {text} ").split())
