"""A thief who knows the default synonym list, and scrambles it before training a student."""

import random

from cotsrf_hub.methods.cater.english import DEFAULT_SYNONYMS
from cotsrf_hub.methods.cater.sites import Thesaurus

_THESAURUS = Thesaurus(DEFAULT_SYNONYMS)


def swap_synonyms(text: str, rng: random.Random) -> str:
    """Each listed word becomes a random member of its set, wherever that keeps the sense."""
    _, sites = _THESAURUS.read(text)
    choices = [(site, rng.randrange(len(DEFAULT_SYNONYMS[site.set_index].words))) for site in sites]
    return _THESAURUS.rewrite(text, choices)
