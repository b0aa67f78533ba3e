"""Methods that only the holder of a secret can test with."""

from collections.abc import Mapping
from typing import Any, ClassVar

from ...errors import InputError
from ...fingerprint import Fingerprint
from ...journal import digest
from ...stats import FIRST_LOOK
from ...verdict import Outcome, Verdict
from ..base import Method
from .conclusion import ALPHA
from .keys import key_of

NOT_FOUND = (
    "Not found is no proof of independence: a mark can be diluted, edited out or trained away."
)


class KeyedMethod(Method):
    """Its fingerprint is made by `sealing.seal_keyed`, and its findings by `conclude`."""

    title: ClassVar[str]  # its name in prose
    about: ClassVar[str]  # for the card: what it detects, and what it needs of a suspect
    planted_by: ClassVar[str | None] = None  # the call that makes it; None if `enroll` does
    question = "Does the suspect carry the owner's secret mark?"
    caveats: ClassVar[Mapping[Outcome, tuple[str, ...]]] = {Outcome.NO_MATCH: (NOT_FOUND,)}
    alpha = ALPHA
    first_look: ClassVar[int] = FIRST_LOOK

    def enroll(self, source: Any, benign: Any, **options: Any) -> Fingerprint:
        """`enroll` for a method that plants nothing. It gets the arguments that were given."""
        raise InputError(
            f"{self.title} is planted before release, not enrolled: use {self.planted_by}, "
            "or `cotsrf plant`."
        )

    def load_mark(self, fingerprint: Fingerprint, model: Any) -> Any:
        """What planting returned, for a method that marks a model's outputs as it serves."""
        raise InputError(f"{self.title} has no mark to apply while a model is served.")

    def check(self, fingerprint: Fingerprint) -> None:
        key_of(fingerprint, fingerprint.manifest.method)

    def prompts(
        self, fingerprint: Fingerprint, questions: list[str] | int | None, seed: int
    ) -> list[str]:
        """The secret probes. Their order must not depend on the key."""
        if questions is not None:
            raise InputError(f"{self.title} asks its own secret prompts, and takes no questions.")
        return sorted(fingerprint.references.prompts, key=lambda prompt: digest(seed, prompt))

    def looks(self, most: int) -> list[int]:
        """Each at twice the last, as the least p-value that can be reached leaves room for few."""
        doubling = (self.first_look * 2**step for step in range(most.bit_length()))
        return [*(size for size in doubling if size < most), most]

    def settles(self, verdict: Verdict) -> bool:
        """A mark that has not shown yet may show in the next round."""
        return verdict.hopeless or verdict.outcome == Outcome.MATCH
