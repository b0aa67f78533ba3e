"""Replies that repeat the published references, which anyone can serve without the model.

A reply's containment is the share of its n-grams that stand in one reference. If two samples of the
source reach some containment with chance p, even its likeliest reply does with chance at most about
the square root of p. A suspect that reaches it far more often is replaying.
"""

import numpy as np
from scipy import sparse

from ...stats import at_least
from .corpus import Corpus

LEVELS = (0.5, 0.7, 0.9)  # the lower ones catch a replay with some words changed
_ALPHA = 0.01
_FEWEST_SAMPLES = 16  # with another of their question, to show how often the source repeats itself
_SAMPLED = 0.7  # a temperature at which a reply does not come twice
_SELDOM = 0.05


class ReplayCheck:
    def __init__(self, published: Corpus) -> None:
        """`published` is the source's public rows."""
        published = published.rows(published.temperature != 0)  # those a true copy does repeat
        used, columns = np.unique(published.content.present.indices, return_inverse=True)
        present = published.content.present
        rows = sparse.csr_array(
            (present.data, columns, present.indptr), (present.shape[0], len(used))
        )
        self._keys, self._columns = published.content.keys[used], sparse.csr_array(rows.T)

        shared = sparse.coo_array(rows @ self._columns)
        shared.data[shared.row == shared.col] = 0
        several = np.bincount(published.question)[published.question] > 1
        own = _containment(shared, np.diff(rows.indptr))[several]
        if len(own) >= _FEWEST_SAMPLES:
            self._rates = {level: ((own >= level).sum() + 0.5) / (len(own) + 1) for level in LEVELS}
        else:
            is_sampled = (published.temperature >= _SAMPLED).all()
            self._rates = {LEVELS[-1]: _SELDOM} if is_sampled else {}
        self._questions = np.unique(published.question)

    def check(self, sample: Corpus) -> tuple[bool, bool]:
        """Whether the suspect replays, and whether most of its replies are word for word."""
        shared = sample.content.within(self._keys) @ self._columns
        found = _containment(shared, np.diff(sample.content.present.indptr))
        # Once a question, since a cache repeats any reply.
        questions, first = np.unique(sample.question, return_index=True)
        on_public = found[first[np.isin(questions, self._questions)]]
        replays = any(
            at_least(int((on_public >= level).sum()), len(on_public), rate**0.5) < _ALPHA
            for level, rate in self._rates.items()
        )
        return replays, bool(np.mean(found >= LEVELS[-1]) > 0.5)


def _containment(shared: sparse.sparray, sizes: np.ndarray) -> np.ndarray:
    most = shared.max(axis=1).toarray() if all(shared.shape) else np.zeros(len(sizes))
    return most / sizes.clip(min=1)
