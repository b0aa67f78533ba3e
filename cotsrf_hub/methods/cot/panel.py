"""How far a panel can be trusted to show how near an unrelated model may come.

Against a feeble panel the source's departure is mostly "writes well", which every able model
shares. Such a panel shows itself in one of two ways.
"""

import numpy as np

from ...text.ngrams import averager, unit_rows
from .corpus import SOURCE, Corpus
from .training import FEWEST_QUESTIONS

LEAST_TRUST = 0.25
_RESEMBLANCE = (0.62, 0.82)  # from no trust to full trust; able models mostly lie above 0.8
_USUAL_REMOTENESS = 3.5  # a source like any other lies about 1 from its panel


def panel_trust(corpus: Corpus) -> float:
    """From LEAST_TRUST to 1, for a panel that writes about as well as the source."""
    rows = unit_rows(corpus.ngrams.present[:, corpus.question_counts() >= FEWEST_QUESTIONS])
    _, model, replies = np.unique(corpus.model, return_inverse=True, return_counts=True)
    means = (averager(model, len(replies)) @ rows).toarray().astype(float)
    gram = means @ means.T
    squares = ((replies * np.diag(gram) - 1) / (replies - 1).clip(min=1)).clip(min=1e-6)
    distances = squares + squares[:, None] - 2 * gram

    # Either its models hardly write like the source at all,
    resemblance = np.median(gram[SOURCE, 1:] / np.sqrt(squares[SOURCE] * squares[1:]))
    trust = float(np.interp(resemblance, _RESEMBLANCE, (LEAST_TRUST, 1)))
    # or they huddle together, far from it.
    if len(among := distances[1:, 1:][np.triu_indices(len(replies) - 1, 1)]):
        trust = min(
            trust, _USUAL_REMOTENESS * among.mean() / max(distances[SOURCE, 1:].mean(), 1e-6)
        )
    return max(float(trust), LEAST_TRUST)
