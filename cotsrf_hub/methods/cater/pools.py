"""For each set of synonyms, the rules that a key picks from. They do not depend on the key."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .conditions import Contexts, choose_conditions, condition_of
from .optimisation import best_rules, most_conditions
from .reading import Reader

FEWEST_BITS = 24  # of the key's choices: twice what a match needs, as no student learns them all

Written: TypeAlias = Counter[tuple[Contexts, int]]  # the words of one set, in their contexts


@dataclass(frozen=True, repr=False)
class Pool:
    set_index: int
    conditions: list[str]
    counts: np.ndarray  # in the corpus, by condition and word
    rules: np.ndarray  # the word, by rule and condition

    def bits(self, seen: np.ndarray | slice = slice(None)) -> float:
        """How much the words of the conditions `seen` can tell of the key's pick."""
        alike = Counter(map(np.ndarray.tobytes, self.rules[:, seen]))
        shares = np.array(list(alike.values())) / len(self.rules)
        return float(-shares @ np.log2(shares))


def fit_pools(reader: Reader, texts: Iterable[str], max_drift: float) -> list[Pool]:
    """A pool for each set that leaves the key a choice."""
    written: dict[int, Written] = defaultdict(Counter)
    for text in texts:
        for site, contexts in reader.read(text):
            written[site.set_index][contexts, site.member] += 1
    pools = []
    for index, choices in sorted(written.items()):
        words = len(reader.thesaurus.sets[index].words)
        occurrences = Counter(contexts for contexts, _ in choices.elements())
        conditions = choose_conditions(occurrences, most_conditions(words))
        counts = tabulated(choices, conditions, words)
        if len(conditions) > 1 and len(rules := best_rules(counts, max_drift)) > 1:
            pools.append(Pool(index, conditions, counts, rules))
    return pools


def tabulated(written: Written, conditions: list[str], words: int) -> np.ndarray:
    """How often each word was written under each condition."""
    counts = np.zeros((len(conditions), words), int)
    for (contexts, member), count in written.items():
        counts[conditions.index(condition_of(contexts, conditions)), member] += count
    return counts
