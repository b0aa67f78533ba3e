"""Style: across questions, how near are a suspect's mean features to each model's?

Every inner product is taken between replies to different questions. So the noise of single replies
cancels, content plays no part, and no value drifts with the number of replies.
"""

import numpy as np
from scipy import sparse

from ...stats import pair_variance
from ...text.ngrams import averager
from .corpus import SOURCE, Corpus
from .extractor import Features, StyleExtractor

_ENOUGH_FOR_PAIRS = 128


class Style:
    """Its groups are the models, and then the source's temperature bands."""

    def __init__(self, extractor: StyleExtractor, corpus: Corpus) -> None:
        self.extractor = extractor
        groups = [corpus.model == model for model in corpus.models] + corpus.temperature_bands()
        self._groups, self._questions = count, questions = len(groups), len(corpus.prompts)
        cells, features = corpus.cell_means(groups), extractor(corpus.style)
        self._answered = (np.diff(cells.indptr) > 0).reshape(questions, count)
        self._cells = features.mixed(cells)
        totals = self._cells.mixed(
            averager(np.tile(np.arange(count), questions), count) * questions
        )
        self._totals = totals.ngrams.toarray().T.copy(), totals.noise.T

        answered = self._answered.astype(float)
        pairs = np.outer(answered.sum(0), answered.sum(0)) - answered.T @ answered
        sums = totals.gram() - self._within_questions()
        self.between = sums / pairs.clip(min=1)

        own = np.flatnonzero(corpus.model == SOURCE)
        self.source, self.source_question = features[own], corpus.question[own]
        own = own[np.unique(self.source_question, return_index=True)[1][:_ENOUGH_FOR_PAIRS]]
        # The spread of inner products between the source's replies, as a unit of distance.
        gram = features[own].gram()
        variance = pair_variance(gram) if len(own) > 3 else np.square(np.triu(gram, 1)).mean()
        self.spread = float(np.sqrt(max(variance, 1e-12)))

    def products(self, replies: Features, question: np.ndarray) -> np.ndarray:
        """Each reply's mean inner product with each group's replies to other questions."""
        sums = replies.ngrams @ self._totals[0] - replies.noise @ self._totals[1]
        others = np.tile(self._answered.sum(0), (len(question), 1))
        if len(enrolled := np.flatnonzero(question < self._questions)):
            cells = (question[enrolled, None] * self._groups + np.arange(self._groups)).ravel()
            own = self._cells[cells].dots_with(replies[enrolled], self._groups)
            sums[enrolled] -= own.reshape(-1, self._groups)
            others[enrolled] -= self._answered[question[enrolled]]
        return sums / others.clip(min=1)

    def _within_questions(self) -> np.ndarray:
        """The sum over questions of the groups' inner products on that question."""
        # With each question's columns set side by side, one product sums over them all.
        cells, count = sparse.coo_array(self._cells.ngrams), self._groups
        wide = cells.row.astype(np.int64) // count * cells.shape[1] + cells.col
        used, column = np.unique(wide, return_inverse=True)
        rows = sparse.csr_array((cells.data, (cells.row % count, column)), shape=(count, len(used)))
        noise = self._cells.noise.reshape(self._questions, count, -1)
        return (rows @ rows.T).toarray() - np.einsum("qad,qbd->ab", noise, noise)
