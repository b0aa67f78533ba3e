"""Reference replies, laid out by model and by question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ...fingerprint import References
from ...text.ngrams import Ngrams, Passage, averager
from ...text.screening import passages

SOURCE = 0


@dataclass(frozen=True)
class Corpus:
    """One row a reply. Model 0 is the source, and the benign models follow in order."""

    ngrams: Ngrams
    model: np.ndarray
    prompt: np.ndarray
    temperature: np.ndarray  # NaN where unknown

    @classmethod
    def of(
        cls, references: References, window: int, read: Callable[[Sequence[Passage]], Ngrams]
    ) -> Self:
        rows = {  # a reply that a cache repeated counts once
            (model, passage): reply.temperature
            for model, replies in enumerate([references.source, *references.benign.values()])
            for reply, passage in zip(replies, passages(replies, window), strict=True)
            if passage.text
        }
        return cls(
            read([passage for _, passage in rows]),
            np.array([model for model, _ in rows]),
            np.array([passage.prompt for _, passage in rows], dtype=object),
            np.array(list(rows.values()), dtype=float),
        )

    def rows(self, kept: np.ndarray) -> Self:
        return type(self)(
            self.ngrams.rows(kept), self.model[kept], self.prompt[kept], self.temperature[kept]
        )

    def cool_and_hot(self) -> list[np.ndarray]:
        """The paired rows of the source's cooler half, and of its hotter half, if it has both."""
        own = self.model == SOURCE
        levels = np.unique(self.temperature[own & np.isfinite(self.temperature)])
        if len(levels) < 2:
            return []
        half = (len(levels) + 1) // 2
        halves = [own & np.isin(self.temperature, part) for part in (levels[:half], levels[-half:])]
        asked = len(set(self.prompt[own]))
        if any(4 * len(set(self.prompt[half])) < 3 * asked for half in halves):
            return []
        return [self.paired(half) for half in halves]

    def paired(self, own: np.ndarray | None = None) -> np.ndarray:
        """The source's rows, or those in `own`, and the panel's, on questions that both have."""
        benign = self.model != SOURCE
        own = ~benign if own is None else own
        both = set(self.prompt[own]) & set(self.prompt[benign])
        return np.flatnonzero((own | benign) & [prompt in both for prompt in self.prompt])

    def question_means(self) -> tuple[dict[str, int], sparse.csr_array, sparse.csr_array]:
        """Each prompt's number, and what averages the source's and the panel's rows by question.

        Every benign model has the same say, however many samples it gave.
        """
        numbers, question = numbered(self.prompt)
        cells, cell = np.unique(np.stack([question, self.model]), axis=1, return_inverse=True)
        sides = averager(2 * cells[0] + (cells[1] != SOURCE), 2 * len(numbers))
        means = sparse.csr_array(sides @ averager(cell, cells.shape[1]))
        return numbers, means[0::2], means[1::2]

    def question_counts(self) -> np.ndarray:
        """For each n-gram, on how many questions some model used it."""
        numbers, question = numbered(self.prompt)
        by_question = averager(question, len(numbers)) @ self.ngrams.present
        return np.bincount(by_question.indices, minlength=len(self.ngrams.keys))


def numbered(prompts: Sequence[str] | np.ndarray) -> tuple[dict[str, int], np.ndarray]:
    """A number for each distinct prompt, in order of appearance, and the number of each row."""
    numbers: dict[str, int] = {}
    return numbers, np.array([numbers.setdefault(prompt, len(numbers)) for prompt in prompts])
