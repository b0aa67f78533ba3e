"""The conditions of one set: contexts that part its occurrences as evenly as they can."""

from collections import Counter
from collections.abc import Container, Mapping
from typing import TypeAlias

# The tags around a site, by none of its neighbours, by one, by two, and so on:
# ("_", "TO _", "TO _ THE", "NUMBER TO _ THE").
Contexts: TypeAlias = tuple[str, ...]

ANYWHERE = "_"
# Of any condition, in the corpus. A student does not learn the rule of a rarer one.
_FEWEST_OCCURRENCES, _SMALLEST_SHARE = 3, 0.04


def condition_of(contexts: Contexts, conditions: Container[str]) -> str:
    """The narrowest of `conditions` that holds."""
    return next((context for context in reversed(contexts) if context in conditions), ANYWHERE)


def choose_conditions(occurrences: Mapping[Contexts, int], most: int) -> list[str]:
    """Each next one is the context that comes nearest to halving a large condition."""
    conditions = [ANYWHERE]
    fewest = max(_FEWEST_OCCURRENCES, _SMALLEST_SHARE * sum(occurrences.values()))
    while len(conditions) < most:
        sizes: Counter[str] = Counter()
        parts: Counter[tuple[str, str]] = Counter()
        for contexts, count in occurrences.items():
            whole = condition_of(contexts, conditions)
            sizes[whole] += count
            for narrower in contexts[contexts.index(whole) + 1 :]:
                parts[whole, narrower] += count
        splits = [
            (min(size, sizes[whole] - size), -part.count(" "), part)
            for (whole, part), size in parts.items()
        ]
        smaller_side, _, best = max(splits, default=(0, 0, ANYWHERE))
        if smaller_side < fewest:
            break
        conditions.append(best)
    return conditions
