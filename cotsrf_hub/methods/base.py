"""What a method provides. Methods know nothing of HTTP, the Hub or reports."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..fingerprint import Calibration, Extractor, Fingerprint, References
from ..records import Reply
from ..stats import looks
from ..verdict import Finding


@dataclass(frozen=True)
class Sampling:
    """How models are asked by default. Each temperature listed is one sample a question."""

    questions: int
    source_temperatures: tuple[float, ...]
    benign_temperatures: tuple[float, ...]
    suspect_temperature: float
    max_tokens: int = 256


class Method(ABC):
    sampling: Sampling
    max_queries: int  # that `verify` spends by default
    fewest_samples = 1  # of the source, for each question

    def looks(self, most: int) -> list[int]:
        """After how many of `most` queries to weigh the evidence. They share alpha."""
        return looks(most)

    @abstractmethod
    def check_options(self, **options: Any) -> None:
        """Refuse the method's own arguments to `enroll`, if wrong, before queries are spent."""

    @abstractmethod
    def train(
        self, public: References, reserve: References, seed: int, **options: Any
    ) -> tuple[Extractor, Calibration]:
        """Train on `public` alone, and calibrate on `reserve`."""

    @abstractmethod
    def objection(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> str | None:
        """Why replies to these prompts could not be judged, if so."""

    @abstractmethod
    def judge(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        """Weigh usable replies, once. The same arguments always give the same finding."""
