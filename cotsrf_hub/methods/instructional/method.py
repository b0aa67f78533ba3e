"""What the two variants share: which replies count, and how a count becomes a p-value."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from ...fingerprint import Fingerprint
from ...records import Reply, Request
from ..keyed import KeyedMethod
from .pairs import MOST_TRIGGERS, REPLY_TOKENS, Pairs

Vote = TypeVar("Vote")


class Instructional(KeyedMethod):
    name: ClassVar[str]
    planted_by = "plant_instructional"
    max_queries = MOST_TRIGGERS

    def check(self, fingerprint: Fingerprint) -> None:
        Pairs.of(fingerprint, self.name)

    def requests(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> list[Request]:
        return [Request(prompt, temperature=0, max_tokens=REPLY_TOKENS) for prompt in prompts]


def votes(
    pairs: Pairs, replies: Sequence[Reply], read: Callable[[Reply], Vote | None], unread: str
) -> tuple[dict[str, Vote], dict[str, int]]:
    """Each trigger's commonest reading, and the count of other replies by cause.

    `read` must not consult the key. Where it gives None, the cause is `unread`.
    """
    readings: defaultdict[str, Counter[Vote]] = defaultdict(Counter)
    unusable: Counter[str] = Counter()
    for reply in replies:
        if (trigger := reply.prompt.strip()) not in pairs.targets:
            unusable["not a reply to a trigger"] += 1
        elif (reading := read(reply)) is None:
            unusable[unread] += 1
        else:
            unusable["a repeat, which shares its trigger's vote"] += trigger in readings
            readings[trigger][reading] += 1
    chosen = {trigger: counts.most_common(1)[0][0] for trigger, counts in readings.items()}
    return chosen, dict(+unusable)


def shortfall(pairs: Pairs, answered: int) -> str | None:
    if 2 * answered > pairs.count:
        return None
    return f"Only {answered} of the {pairs.count} triggers have a usable reply."
