"""DeepJudge (arXiv 2112.05588): is a suspect nearer to the source than independent models are?"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ...errors import InputError
from ...fingerprint import Fingerprint
from ...records import Reply, Request
from ...verdict import Finding, Outcome
from ..base import Suspect
from ..keyed import KeyedMethod
from .casebook import MOST_TESTS, Casebook
from .judging import ALPHA, judge

_OPTIONS = {"questions", "tests", "layer", "name", "seed", "out", "overwrite", "progress"}
_RANK_ONLY = (
    "The p-value is a rank among the owner's reference models. It holds for an innocent suspect "
    "that was made as they were. One that shares more with the source than they do, such as its "
    "base model or its training data, can match without being a copy."
)


class DeepJudge(KeyedMethod):
    title = "DeepJudge"
    about = (
        "DeepJudge plants nothing. Its secret is a set of test cases that fool the source or drive "
        "its neurons, with how independently trained reference models respond to them. It looks "
        "for fine-tuned and pruned copies, through an API or, better, in their weights."
    )
    question = "Is the suspect nearer to the source than independently trained models are?"
    caveats: ClassVar[Mapping[Outcome, tuple[str, ...]]] = {
        Outcome.MATCH: (_RANK_ONLY,),
        Outcome.NO_MATCH: (
            "Not found is no proof of independence: a distilled or heavily retrained copy, or one "
            "that samples when it is asked not to, can be as far from the source as any reference.",
        ),
    }
    premise = "made as the owner's reference models were"
    alpha = ALPHA
    max_queries = 2 * MOST_TESTS

    def enroll(self, source: Any, benign: Any, **options: Any) -> Fingerprint:
        if foreign := sorted(options.keys() - _OPTIONS):
            raise InputError(
                f"DeepJudge takes no {', '.join(foreign)}. Its own options are tests and layer."
            )
        from .enrollment import enroll

        return enroll(source, benign, **options)

    def prompts(
        self, fingerprint: Fingerprint, questions: list[str] | int | None, seed: int
    ) -> list[str]:
        """Each seed is followed by its adversarial case, so that fewer queries keep whole tests."""
        super().prompts(fingerprint, questions, seed)  # which refuses questions
        return Casebook.of(fingerprint).suite.prompts

    def looks(self, most: int) -> list[int]:
        """A rank among a few references leaves no alpha to share."""
        return [most]

    def requests(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> list[Request]:
        return Casebook.of(fingerprint).suite.requests(prompts)

    def ask(
        self, fingerprint: Fingerprint, suspect: Suspect, prompts: Sequence[str]
    ) -> list[Reply]:
        if suspect.weights is None:
            return super().ask(fingerprint, suspect, prompts)
        from .examining import examine

        return examine(suspect, Casebook.of(fingerprint).suite, prompts)

    def weigh(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        return judge(Casebook.of(fingerprint), replies, alpha)
