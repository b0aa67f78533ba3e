"""CATER: which of two synonyms is written depends, by a secret rule, on the context."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ...errors import InputError
from ...fingerprint import Fingerprint
from ...journal import digest
from ...records import Reply, Request
from ...verdict import Finding, Outcome
from ..keyed import KeyedMethod
from .detection import find_rules
from .marking import CaterMark
from .prompts import default_prompts
from .scheme import Scheme
from .synonyms import Synonyms
from .tagging import register_tagger

__all__ = ["Cater", "CaterMark", "Synonyms", "register_tagger"]


class Cater(KeyedMethod):
    title = "CATER"
    about = (
        "CATER marks the source's text by choosing between synonyms, with secret rules that depend "
        "on the neighbouring words. A model that is trained on that text learns the rules. The "
        "test needs only the suspect's text."
    )
    planted_by = "plant_cater"
    question = "Does the suspect choose between synonyms by the owner's secret rules?"
    caveats: ClassVar[Mapping[Outcome, tuple[str, ...]]] = {
        **KeyedMethod.caveats,
        Outcome.MATCH: (
            "The suspect learned from marked text, or passes it on. That text may have reached it "
            "through others, such as the web.",
        ),
    }
    max_queries = 256

    def check(self, fingerprint: Fingerprint) -> None:
        Scheme(fingerprint)

    def load_mark(self, fingerprint: Fingerprint, model: Any) -> CaterMark:
        if model is not None:
            raise InputError("CATER wraps no model: call the mark on the text that yours writes.")
        return CaterMark(Scheme(fingerprint))

    def prompts(
        self, fingerprint: Fingerprint, questions: list[str] | int | None, seed: int
    ) -> list[str]:
        if isinstance(questions, list):
            return sorted(questions, key=lambda prompt: digest(seed, prompt))
        return default_prompts(self.max_queries if questions is None else questions, seed)

    def requests(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> list[Request]:
        return [Request(prompt) for prompt in prompts]

    def weigh(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        return find_rules(Scheme(fingerprint), replies, alpha)
