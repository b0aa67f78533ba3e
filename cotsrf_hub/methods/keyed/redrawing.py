"""The p-value of a keyed statistic: how often a key drawn afresh does as well as the owner's."""

from collections.abc import Callable

import numpy as np

from ...errors import InputError
from .keys import Key

USUAL_DECOYS, MOST_DECOYS = 99_999, 9_999_999
_ENOUGH_RIVALS = 100
_BATCH = 1000


def redrawn_p_value(
    observed: float,
    decoys: Callable[[np.random.Generator, int], np.ndarray],
    key: Key,
    alpha: float,
) -> float:
    """`decoys(rng, count)` gives the statistic, on the same replies, under `count` fresh keys.

    If the replies do not depend on the key, the owner's is just one more draw, and the result is
    exact. Drawing stops once enough decoys have done as well (Besag and Clifford, 1991).
    """
    if alpha < 1 / MOST_DECOYS:
        raise InputError(f"No watermark can reach p = {alpha:.2g} at one look. Raise alpha.")
    most = min(max(USUAL_DECOYS, round(10 / alpha)), MOST_DECOYS)
    rng = np.random.default_rng(key.seed("decoys"))
    bar = observed - 1e-9 * (1 + abs(observed))  # a tie counts against the owner
    rivals: list[int] = []
    for drawn in range(0, most, _BATCH):
        statistics = decoys(rng, min(_BATCH, most - drawn))
        rivals += (drawn + 1 + np.flatnonzero(~(statistics < bar))).tolist()  # and so does NaN
        if len(rivals) >= _ENOUGH_RIVALS:
            return _ENOUGH_RIVALS / rivals[_ENOUGH_RIVALS - 1]
    return (1 + len(rivals)) / (most + 1)
