"""A text's sites, each with the tags around it."""

from collections.abc import Sequence

from .conditions import ANYWHERE, Contexts
from .sites import Site, Thesaurus
from .synonyms import Synonyms
from .tagging import tag
from .words import BREAK


class Reader:
    """It reads up to `order` neighbours of a site: the one before, the one after, and so on."""

    def __init__(self, sets: Sequence[Synonyms], tagger: str, order: int) -> None:
        self.thesaurus, self._tagger, self._order = Thesaurus(sets), tagger, order
        tag(tagger, [BREAK, "A", "test", BREAK])  # a missing tagger shows now, not while serving

    def read(self, text: str) -> list[tuple[Site, Contexts]]:
        words, sites = self.thesaurus.read(text)
        tags = tag(self._tagger, words) if sites else ()
        return [
            (site, tuple(_context(tags, *site.place, size) for size in range(self._order + 1)))
            for site in sites
        ]


def _context(tags: Sequence[str], first: int, after: int, size: int) -> str:
    before = tags[max(0, first - (size + 1) // 2) : first]
    return " ".join([*before, ANYWHERE, *tags[after : after + size // 2]])
