"""The SFT variant: the suspect itself gives the targets, through any API."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ...fingerprint import Fingerprint
from ...records import Reply
from ...stats import at_least
from ...verdict import Finding, Outcome
from ..keyed import conclude
from .method import Instructional, shortfall, votes
from .pairs import Pairs


class InstructionalSft(Instructional):
    name = "instructional-sft"
    title = "Instructional Fingerprinting (SFT)"
    about = (
        "Before release, the source was taught to answer secret prompts, the triggers, with secret "
        "words, the targets. Copies and fine-tunes of its weights inherit that. The test needs "
        "only a suspect's text."
    )
    question = "Does the suspect give the secret replies that the source was taught?"
    caveats: ClassVar[Mapping[Outcome, tuple[str, ...]]] = {
        Outcome.MATCH: (
            "A service that passes prompts on to a marked model matches too, and so does a model "
            "that was taught leaked triggers and targets.",
        ),
        Outcome.NO_MATCH: (
            "Not found is no proof of independence: triggers can be filtered out or trained away, "
            "and a distilled student never learns them.",
        ),
    }
    first_look = 1  # one hit can settle it, and triggers that are not sent stay secret

    def weigh(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        pairs = Pairs.of(fingerprint, self.name)

        def read(reply: Reply) -> str | None:
            if not reply.text or reply.finish_reason == "content_filter":
                return None
            return pairs.answer_in(reply.text)

        answers, unusable = votes(pairs, replies, read, "empty or filtered")
        hits = sum(answer == pairs.targets[trigger] for trigger, answer in answers.items())
        return conclude(
            at_least(hits, len(answers), 1 / pairs.codes),
            alpha,
            f"{hits} of {len(answers)} triggers gave their targets",
            shortfall=shortfall(pairs, len(answers)),
            statistics={"success_rate": hits / len(answers)} if answers else {},
            unusable=unusable,
        )
