"""GINSEW (Zhao, Wang and Li, 2023): a watermark in a generator's choice of tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from ...errors import InputError
from ...fingerprint import Fingerprint
from ...records import Reply, Request
from ...verdict import Finding, Outcome
from ..base import Suspect
from ..keyed import KeyedMethod, measurement
from ..keyed.method import NOT_FOUND
from ..keyed.sinusoid import FEWEST_ANCHORS
from .detection import LEAN, find_mark
from .probes import default_probes, in_order
from .scheme import Scheme

_REPLY_TOKENS = 128
_PASSAGES_TRIED = 4


class Ginsew(KeyedMethod):
    title = "GINSEW"
    about = (
        "GINSEW marks the source's replies as they are written: one word of the prompt decides how "
        "far they lean to a secret half of the vocabulary. A student trained on such replies "
        "learns to lean likewise. The test needs only the suspect's text, and is sharper with its "
        "weights. It reads that text with the source's tokenizer, which this repo also holds."
    )
    planted_by = "plant_ginsew"
    question = "Did the suspect learn from the source's marked replies?"
    caveats: ClassVar[Mapping[Outcome, tuple[str, ...]]] = {
        Outcome.MATCH: (
            "A service that passes on the source's replies matches too, and so may a model that "
            "met them at second hand.",
        ),
        Outcome.NO_MATCH: (
            NOT_FOUND,
            "A student shows the mark only for words that it was trained on, so probe with prompts "
            "like those that its maker sent (questions=, --questions).",
        ),
    }
    max_queries = 512
    first_look = FEWEST_ANCHORS

    def load_mark(self, fingerprint: Fingerprint, model: Any) -> Any:
        from .processor import GinsewProcessor

        return GinsewProcessor(Scheme(fingerprint))

    def prompts(
        self, fingerprint: Fingerprint, questions: list[str] | int | None, seed: int
    ) -> list[str]:
        anchor = Scheme(fingerprint).anchor
        if not isinstance(questions, list):
            probes = in_order(default_probes(), anchor, seed)
            if questions is not None and not 0 < questions <= len(probes):
                raise InputError(f"GINSEW has 1 to {len(probes)} probes to ask, not {questions}.")
            return probes[:questions]
        return in_order(questions, anchor, seed) or questions  # so that the objection says why

    def objection(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> str | None:
        anchors = set(map(Scheme(fingerprint).anchor, prompts)) - {None}
        if len(anchors) >= FEWEST_ANCHORS:
            return None
        return (
            f"Probes with {FEWEST_ANCHORS} different anchors are needed, and these have "
            f"{len(anchors)}. A prompt's anchor is its first word that is not a common one."
        )

    def requests(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> list[Request]:
        return [Request(prompt, temperature=1.0, max_tokens=_REPLY_TOKENS) for prompt in prompts]

    def ask(
        self, fingerprint: Fingerprint, suspect: Suspect, prompts: Sequence[str]
    ) -> list[Reply]:
        if suspect.weights:
            from .probabilities import PASSAGE_TOKENS, read_leanings

            # The suspect writes the passage, so that it is in its own language and manner.
            requests = self.requests(fingerprint, prompts[:_PASSAGES_TRIED])
            written = suspect.ask([replace(r, max_tokens=PASSAGE_TOKENS) for r in requests])
            passage = max((r.response for r in written), key=lambda text: len(set(text.split())))
            leans = read_leanings(Scheme(fingerprint), *suspect.weights(), prompts, passage)
            if leans is not None:
                pairs = zip(prompts, leans.tolist(), strict=True)
                return [measurement(prompt, {LEAN: lean}) for prompt, lean in pairs]
        return super().ask(fingerprint, suspect, prompts)

    def weigh(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        return find_mark(Scheme(fingerprint), replies, alpha)
