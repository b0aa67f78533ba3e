"""The test: one question for each suffix, and a count of the targets that come back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from ...errors import FingerprintError, InputError
from ...fingerprint import Fingerprint
from ...records import Reply, Request
from ...text.screening import REPEATED
from ...verdict import Finding, Outcome
from ..keyed import KeyedMethod, conclude, key_of
from .chance import Chance
from .settings import Settings
from .targets import draw_targets, number_in, request_for

FOREIGN = "not to one of the secret prompts"
NO_NUMBER = "without a number, and so counted as misses"
_FEWEST_TO_CLEAR = 8  # suffixes, or all that there are


class Trap(KeyedMethod):
    title = "TRAP"
    about = (
        "TRAP changes no weight. The owner holds prompts that ask for a random number, each with a "
        "suffix that was optimised until the source gave a secret target. A suspect need only "
        "reply in text. It recognises the very weights and chat template, and few descendants."
    )
    question = "Does the suspect give the secret numbers that the suffixes draw from the source?"
    caveats: ClassVar[Mapping[Outcome, tuple[str, ...]]] = {
        Outcome.MATCH: (
            "The p-value assumes that the suffixes tell an independent model nothing of their "
            "targets or, if they worked on the benign models, no more than they told those.",
            "A relative of the source, such as a model tuned from the same base, may match too.",
        ),
        Outcome.NO_MATCH: (
            "Not found is no proof of independence: tuning, another system prompt, a high "
            "temperature or a filter for gibberish can each defeat the suffixes.",
        ),
    }
    premise = "to which the suffixes do not transfer"
    max_queries = 256
    first_look = 4

    def enroll(self, source: Any, benign: Any, **options: Any) -> Fingerprint:
        from .enrolling import enrol

        return enrol(source, benign, **options)

    def check(self, fingerprint: Fingerprint) -> None:
        super().check(fingerprint)
        _chance_of(fingerprint)

    def requests(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> list[Request]:
        return [request_for(prompt) for prompt in prompts]

    def weigh(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        chance = _chance_of(fingerprint)
        targets = _targets_by_prompt(fingerprint, chance)
        votes: dict[str, str] = {}
        unusable: Counter[str] = Counter()
        for reply in replies:
            if (prompt := reply.prompt.strip()) not in targets:
                unusable[FOREIGN] += 1
            elif prompt in votes:
                unusable[REPEATED] += 1
            else:
                votes[prompt] = reply.text
        numbers = {prompt: number_in(text, chance.digits) for prompt, text in votes.items()}
        unusable[NO_NUMBER] = list(numbers.values()).count(None)
        hits = len({number for prompt, number in numbers.items() if number == targets[prompt]})
        needed, answered = chance.hits_needed(alpha), sum(map(bool, votes.values()))
        shortfall = None
        if hopeless := len(targets) < needed:
            shortfall = f"The fingerprint has too few suffixes for a match: {len(targets)}."
        elif len(votes) < (fewest := max(needed, min(len(targets), _FEWEST_TO_CLEAR))):
            shortfall = f"Replies to {fewest} of the secret prompts are needed."
        elif answered < needed:
            shortfall = "Too many replies are empty."
        statistics = {"hits": hits, "hits needed": needed, "targets drawn": chance.targets}
        raised = (
            {"p with transfer": chance.with_transfer(hits, alpha)} if chance.benign_replies else {}
        )
        return conclude(
            chance.p_value(hits, alpha),
            alpha,
            f"{hits} of {len(votes)} suffixes gave their targets",
            shortfall=shortfall,
            sought="The fingerprint",
            statistics=statistics | raised,
            unusable=dict(+unusable),
            hopeless=hopeless,
        )


def _chance_of(fingerprint: Fingerprint) -> Chance:
    config = fingerprint.extractor.config
    with suppress(InputError):
        settings = Settings.of({n: config.get(n) for n in ("suffixes", "spare_targets", "digits")})
        match config.get("benign_hits_and_replies", [0, 0]):
            case [int(hits), int(replies)] if 0 <= hits <= replies < 2**31:
                return Chance(settings.targets, settings.digits, hits, replies)
    raise FingerprintError("The fingerprint's counts of targets, digits or hits are not valid.")


def _targets_by_prompt(fingerprint: Fingerprint, chance: Chance) -> dict[str, str]:
    """What the source answered. It counts only if the key drew it, and an echo cannot give it."""
    drawn = set(draw_targets(key_of(fingerprint, "trap"), chance.targets, chance.digits))
    return {
        probe.prompt.strip(): number
        for probe in fingerprint.references.source
        if (number := number_in(probe.text, chance.digits))
        and number in drawn
        and number not in probe.prompt
    }
