"""DRW behind `verify` and `load_mark`."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ...errors import InputError
from ...fingerprint import Fingerprint
from ...records import Reply, Request
from ...verdict import Finding, Outcome
from ..keyed import KeyedMethod
from ..keyed.method import NOT_FOUND
from ..keyed.sinusoid import FEWEST_ANCHORS
from .detection import detect
from .probes import target_of, wave_key
from .settings import Settings


class Drw(KeyedMethod):
    title = "DRW"
    about = (
        "The owner's classifier serves probabilities that rise and fall with a secret hash of one "
        "word, and a model that is trained on its answers learns that wave. The test needs a "
        "suspect's probabilities for the owner's private texts; labels alone show much less."
    )
    planted_by = "plant_drw"
    question = "Does the suspect serve, or did it learn from, the owner's marked answers?"
    caveats: ClassVar[Mapping[Outcome, tuple[str, ...]]] = {
        Outcome.MATCH: (
            "The mark shows where the answers come from, not who took them or with what right: a "
            "reseller carries it, and so does a model trained on data that someone else labelled.",
        ),
        Outcome.NO_MATCH: (
            NOT_FOUND,
            "The mark is in the served answers, so stolen weights lack it. A suspect that gives "
            "only its likeliest label can hide it.",
        ),
    }
    max_queries = 512
    first_look = FEWEST_ANCHORS
    prefers_unspent = False  # the best probes are much the best, and look like any other text

    def prompts(
        self, fingerprint: Fingerprint, questions: list[str] | int | None, seed: int
    ) -> list[str]:
        """Planting stored them best first."""
        if questions is not None:
            return super().prompts(fingerprint, questions, seed)
        return fingerprint.references.prompts

    def requests(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> list[Request]:
        return [Request(prompt, classify=True) for prompt in prompts]

    def weigh(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        key, probes = wave_key(fingerprint), fingerprint.references.source
        return detect(key, Settings.of(fingerprint), probes, replies, alpha)

    def load_mark(self, fingerprint: Fingerprint, model: Any) -> Any:
        if model is None:
            raise InputError("DRW marks a classifier: use load_mark(folder, model).")
        from .marking import mark, own_classifier

        network, tokenizer, _ = own_classifier(model)
        key, settings = wave_key(fingerprint), Settings.of(fingerprint)
        return mark(network, tokenizer, key, settings, target_of(fingerprint))
