"""How far a suspect leans to the first half of the vocabulary. No phase of the key is read."""

from collections.abc import Mapping, Sequence

import numpy as np


def leanings(usage: Sequence[Mapping[int, float]], halves: np.ndarray) -> np.ndarray:
    """For each table of how much tokens are used: its lean, less the mean over the tables.

    The mark scales all tokens of a half alike, whereas a topic raises a few by much. Square roots
    keep the first and damp the second. Of tables that differ by the mark alone, this is their share
    of the first half, less the mean share.
    """
    rows = np.repeat(np.arange(len(usage)), [len(table) for table in usage])
    tokens = np.array([token for table in usage for token in table], int)
    amounts = np.array([amount for table in usage for amount in table.values()], float)
    shares = amounts / np.bincount(rows, amounts)[rows]
    usual = np.bincount(tokens, shares)[tokens] / len(usage)
    leans = np.bincount(rows, halves[tokens] * np.sqrt(shares * usual), len(usage))
    return leans - leans.mean()
