"""Do a suspect's synonyms follow the key's rules more than they follow the pools' other rules?"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...records import Reply
from ...text.screening import screen
from ...verdict import Finding
from ..keyed import conclude, redrawn_p_value
from .conditions import Contexts
from .pools import FEWEST_BITS, Pool, Written, tabulated
from .reading import Reader
from .scheme import Scheme
from .sites import Site

# How far one model's choices under one condition are a single habit. It sets weights, and so
# the power: the p-value is exact whatever they are.
_HABIT = 0.05


def find_rules(scheme: Scheme, replies: Sequence[Reply], alpha: float) -> Finding:
    screened = screen(replies)
    written: dict[int, Written] = defaultdict(Counter)
    for reply in screened.usable:
        for site, contexts in _own_choices(scheme.reader, reply.prompt, reply.text):
            written[site.set_index][contexts, site.member] += 1
    scores, observed = [], 0.0
    totals: dict[str, float] = defaultdict(float)
    for pool, pick in zip(scheme.pools, scheme.picks, strict=True):
        seen = tabulated(written[pool.set_index], pool.conditions, pool.counts.shape[1])
        if seen.any():
            scores.append(_by_rule(_support(pool, seen), pool))
            observed += scores[-1][pick]
            obeying = _by_rule(seen, pool)
            totals["occurrences"] += seen.sum()
            totals["obeying"] += obeying[pick]
            totals["by chance"] += obeying.mean()
            cells = np.flatnonzero(seen.any(1))
            totals["cells"] += len(cells)
            totals["bits"] += pool.bits(cells)

    def decoys(rng: np.random.Generator, count: int) -> np.ndarray:
        return sum((rng.choice(by_rule, count) for by_rule in scores), np.zeros(count))

    occurrences = int(totals["occurrences"])
    obeying_share, chance = (totals[n] / max(occurrences, 1) for n in ("obeying", "by chance"))
    shortfall = screened.shortfall
    if not shortfall and totals["bits"] < FEWEST_BITS:
        shortfall = (
            "The replies use too few of the marked words to rule the mark out: ask more, or "
            "give questions like those that the source answers."
        )
    evidence = (
        f"{obeying_share:.0%} of {occurrences:,} choices between synonyms obey the key's rules, "
        f"against {chance:.0%} for other keys"
    )
    return conclude(
        redrawn_p_value(observed, decoys, scheme.key, alpha),
        alpha,
        evidence if occurrences else "no choice between marked synonyms was seen",
        shortfall=shortfall,
        statistics={
            "occurrences": occurrences,
            "obeying": float(obeying_share),  # the authors' statistic
            "obeying_by_chance": float(chance),
            "cell_coverage": float(totals["cells"] / sum(len(p.conditions) for p in scheme.pools)),
            "key_bits": float(totals["bits"]),
        },
        unusable=screened.unusable,
    )


@lru_cache(maxsize=1024)  # each look reads the earlier replies again, and a tagger may be slow
def _own_choices(reader: Reader, prompt: str, text: str) -> list[tuple[Site, Contexts]]:
    """The sites whose word the prompt cannot have suggested.

    A prompt may itself be marked text. Whole sets are left out, whichever of their words it
    holds, so that what is counted does not depend on the key.
    """
    echoes = reader.thesaurus.suggested_by(prompt)
    return [found for found in reader.read(text) if found[0].set_index not in echoes]


def _support(pool: Pool, seen: np.ndarray) -> np.ndarray:
    """For each condition and word, the log-likelihood ratio of a rule that is obeyed half the time.

    Otherwise the suspect is taken to write partly as the corpus does under that condition, and
    partly as it does itself under all: a plain liking for one word says little of the key.
    """
    in_corpus, own = pool.counts + 1, seen.sum(0) + 0.5
    usual = (in_corpus / in_corpus.sum(1, keepdims=True) + own / own.sum()) / 2
    independent = seen / (1 + _HABIT * (seen.sum(1, keepdims=True) - 1))
    return independent * np.log1p(1 / usual)


def _by_rule(by_cell: np.ndarray, pool: Pool) -> np.ndarray:
    """Each rule's sum over the words that it names."""
    return by_cell[np.arange(len(by_cell)), pool.rules].sum(1)
