"""Where in a text one synonym can be put for another, and putting it there."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .synonyms import Synonyms
from .words import BREAK, WORD, article_for, folded, word_class

# Nothing here counts characters, so what is verbatim is the same after a substitution.
_VERBATIM = re.compile(
    r"""
      (?P<fence>`{3,}+|~{3,}+|\$\$) (?s:.*?) (?:(?P=fence)|\Z)    # a block of code or TeX
    | <(?P<tag>code|pre|script|style)\b (?s:.*?) (?:</(?P=tag)>|\Z)
    | \\[(\[] (?s:.*?) (?:\\[)\]]|\Z)
    | ^(?:\ {4}|\t) [ \t]*+ (?![-*+]\ |\d+[.)]\ ) .*              # indented, and not in a list
    | ^\ *+ (?:>|(?:def|class|import|return)\ ) .*                # a quotation, or bare code
    | ^.*[{}]\ *$ | ^(?=.*[=(]) .*;\ *$
    | (?P<ticks>`++) [^`\n]*+ (?P=ticks)
    | "[^"\n]*+" | \u201c[^\u201c\u201d\n]*+\u201d
    | (?<!\w)['\u2018] (?:[^'\u2018\u2019\n]|\b['\u2019]\b)*+ ['\u2019]
    | </?[a-zA-Z][^<>\n]*+> | \{[^{}\n]*+\}                       # a tag, or a placeholder
    | (?:://|\bwww\.)\S*
    | \b\w++ (?:\([^()\n]*+\)?|\[|\ ?=)                           # a call, an index, a variable
    """,
    re.MULTILINE | re.VERBOSE,
)
_ANY_WORDS = r"[^\W_]+(?:['-][^\W_]+)*", r"[^\W_]+"  # compounds whole, and in parts
_STEM = re.compile(r"\b\w{4}")
_SENTENCE_OPENERS = {"BREAK", "STOP", "COLON", "BULLET"}
_OPENING_SIGNS = set("([\"'\u201c\u2018")

Span = tuple[int, int]


@dataclass(frozen=True)
class Site:
    """A listed word or phrase that any other of its set could replace."""

    set_index: int
    member: int
    span: Span  # in the text
    place: Span  # among the neutral words
    article: Span | None  # the "a" or "an" that must agree with it


class Thesaurus:
    """No two listed phrases may overlap: then every substitution leaves the same sites."""

    def __init__(self, sets: Sequence[Synonyms]) -> None:
        self.sets = sets
        self._stems = [set(_STEM.findall(" ".join(synonyms.words))) for synonyms in sets]
        self._by_first_word = defaultdict(list)
        for index, synonyms in enumerate(sets):
            for member, phrase in enumerate(synonyms.words):
                self._by_first_word[phrase.split()[0]].append((phrase.split(), index, member))

    def suggested_by(self, text: str) -> set[int]:
        """The sets with a word anywhere in `text`, and those of other inflections of its words."""
        words, parts = (re.findall(each, folded(text)) for each in _ANY_WORDS)
        present = {index for each in (words, parts) for _, _, index, _ in self._listed(each)}
        stems = set().union(*(self._stems[index] for index in present))
        return present | {index for index, own in enumerate(self._stems) if own & stems}

    def read(self, text: str) -> tuple[list[str], list[Site]]:
        """The text's neutral words, and its sites.

        Neutral words are the same whichever synonyms were written: each is its set's first.
        """
        tokens = list(WORD.finditer(text))
        written = [token[0] for token in tokens]
        listed = {found[0]: found[1:] for found in self._listed([folded(w) for w in written])}
        verbatim = bytearray(len(text))
        for match in _VERBATIM.finditer(text):
            verbatim[match.start() : match.end()] = b"\1" * len(match[0])
        words, aliases, candidates = [BREAK], {}, []
        at = 0
        while at < len(tokens):
            if at not in listed:
                words.append({"an": "a", "An": "A"}.get(written[at], written[at]))
                at += 1
                continue
            end, index, member = listed[at]
            span, phrases = (tokens[at].start(), tokens[end - 1].end()), self.sets[index].words
            place = len(words), len(words) + len(phrases[0].split())
            words += _cased_like(written[at], phrases[0]).split()
            aliases[place[0]] = {phrase.split()[0] for phrase in phrases}
            aliases[place[1] - 1] = aliases.get(place[1] - 1, set()) | {
                phrase.split()[-1] for phrase in phrases
            }
            plain = text[slice(*span)].replace("\u2019", "'")
            if plain == _cased_like(plain, phrases[member]) and not any(verbatim[slice(*span)]):
                candidates.append(Site(index, member, span, place, _article_before(tokens, at)))
            at = end
        words += [BREAK, BREAK]

        def names(place: int) -> set[str]:
            return {folded(words[place]), word_class(words[place]), *aliases.get(place, ())}

        def is_site(site: Site) -> bool:
            first, after = site.place
            preceding, following = names(first - 1), names(after)
            if words[first][0].isupper() and (
                preceding.isdisjoint(_SENTENCE_OPENERS) or "NAME" in following
            ):
                return False  # part of a name or a title
            following |= {f"{one} {two}" for one in following for two in names(after + 1)}
            return self.sets[site.set_index].fits(preceding, following)

        return words, list(filter(is_site, candidates))

    def rewrite(self, text: str, choices: Iterable[tuple[Site, int]]) -> str:
        """`text` with the chosen member at each of these sites, which come in order."""
        edits = []
        for site, member in choices:
            if member == site.member:
                continue
            old, new = text[slice(*site.span)], self.sets[site.set_index].words[member]
            if site.article and article_for(old) != article_for(new):
                edits.append((site.article, article_for(new)))
            edits.append((site.span, new.replace("'", "\u2019") if "\u2019" in text else new))
        pieces: list[str] = []
        done = 0
        for (start, end), new in edits:
            pieces += text[done:start], _cased_like(text[start], new)
            done = end
        return "".join(pieces) + text[done:]

    def _listed(self, words: list[str]) -> Iterator[tuple[int, int, int, int]]:
        """The start, end, set and member of each listed phrase."""
        for start, word in enumerate(words):
            for phrase, index, member in self._by_first_word.get(word, ()):
                if words[start : start + len(phrase)] == phrase:
                    yield start, start + len(phrase), index, member


def _cased_like(model: str, phrase: str) -> str:
    return phrase[0].upper() + phrase[1:] if model[0].isupper() else phrase


def _article_before(tokens: list[re.Match[str]], at: int) -> Span | None:
    at -= 2 if at > 1 and tokens[at - 1][0] in _OPENING_SIGNS else 1
    if at < 0:
        return None
    opens_sentence = at == 0 or word_class(tokens[at - 1][0]) in _SENTENCE_OPENERS
    articles = ("a", "an", "A", "An") if opens_sentence else ("a", "an")  # not "plan A"
    return tokens[at].span() if tokens[at][0] in articles else None
