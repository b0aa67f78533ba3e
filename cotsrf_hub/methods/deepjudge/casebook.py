"""What the owner keeps private: the tests, and how the source and each reference took them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from ...errors import FingerprintError
from ...fingerprint import Fingerprint
from ...records import Request
from ..keyed import private_tensors

FEWEST_TESTS, MOST_TESTS = 16, 256
_WORD_TOKENS = 6  # enough for nearly any first word
_ARRAYS = ("neurons", "gram")


class Case(NamedTuple):
    """One test: a seed text, and the two cases that were grown from it."""

    seed: str
    adversarial: str  # on which the source changes its answer
    exciting: str  # which drives `neuron` of the source as high as it could be driven
    neuron: int


@dataclass(frozen=True)
class Suite:
    cases: list[Case]
    labels: list[str]  # a classifier's; none for a language model
    layer: int  # which MLP is read
    width: int  # its neurons in the source; 0 if none could be read

    @property
    def prompts(self) -> list[str]:
        return [prompt for case in self.cases for prompt in (case.seed, case.adversarial)]

    def requests(self, prompts: Sequence[str]) -> list[Request]:
        return [
            Request(prompt, temperature=0, max_tokens=_WORD_TOKENS, classify=bool(self.labels))
            for prompt in prompts
        ]


@dataclass(frozen=True)
class Profile:
    """How one model took the tests. What could not be seen is None.

    `answers` and `scores` follow the suite's prompts. The arrays have a row for each neuron case.
    """

    answers: list[str] | None = None  # a label, or a first word
    scores: list[dict[str, float]] | None = None  # of the labels, or of the likeliest next tokens
    neurons: np.ndarray | None = None  # the standardised output of each case's neuron
    gram: np.ndarray | None = None  # inner products of the whole layer's outputs
    build: dict[str, str] = field(default_factory=dict)  # its family, size and tokenizer


@dataclass(frozen=True)
class Casebook:
    suite: Suite
    source: Profile
    references: list[Profile]

    def tensors(self) -> dict[str, np.ndarray]:
        profiles = [self.source, *self.references]
        plain = [{k: v for k, v in vars(p).items() if k not in _ARRAYS} for p in profiles]
        text = json.dumps([vars(self.suite), plain], separators=(",", ":"))
        return {"json": np.frombuffer(text.encode(), np.uint8)} | {
            f"{name}.{number}": array.astype(np.float16)
            for number, profile in enumerate(profiles)
            for name in _ARRAYS
            if (array := getattr(profile, name)) is not None
        }

    @classmethod
    def of(cls, fingerprint: Fingerprint) -> Self:
        tensors = private_tensors(fingerprint)
        try:
            suite, plain = json.loads(tensors["json"].tobytes())
            source, *references = (
                Profile(**fields | {name: tensors.get(f"{name}.{number}") for name in _ARRAYS})
                for number, fields in enumerate(plain)
            )
            cases = [Case(*case) for case in suite.pop("cases")]
            return cls(Suite(cases, **suite), source, references)
        except (KeyError, TypeError, ValueError) as error:
            raise FingerprintError("The fingerprint's DeepJudge tests cannot be read.") from error
