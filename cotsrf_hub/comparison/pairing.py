"""Which replies of the two sides can be set against each other."""

import math
from collections import defaultdict
from collections.abc import Sequence

from ..records import Reply
from ..text.screening import FEWEST_QUESTIONS

USUAL_TEMPERATURE = 1.0  # what most servers use when they are sent none
_MOST_QUESTIONS = 2000  # time and memory grow with the square
_SERVER_DEFAULT = math.inf  # stands for the temperature of a server that was sent none

Sides = tuple[list[Reply], list[Reply]]


def on_shared_prompts(official: Sequence[Reply], suspect: Sequence[Reply]) -> Sides:
    shared = sorted({reply.prompt for reply in official} & {reply.prompt for reply in suspect})
    kept = set(shared[:: len(shared) // (_MOST_QUESTIONS + 1) + 1])
    return [r for r in official if r.prompt in kept], [r for r in suspect if r.prompt in kept]


def at_one_temperature(official: Sequence[Reply], suspect: Sequence[Reply]) -> Sides:
    """The replies at the temperature with most shared prompts.

    If there is no such one, all but those that the official side gave when it was asked again.
    """
    ours, theirs = by_temperature(official), by_temperature(suspect)
    choices = [on_shared_prompts(ours[t], theirs[t]) for t in ours if t in theirs]
    if choices := [sides for sides in choices if sides[0]]:
        return max(choices, key=lambda sides: count_prompts(sides[0]))
    if USUAL_TEMPERATURE in ours and min(ours) < USUAL_TEMPERATURE:
        official = [reply for reply in official if reply.temperature != USUAL_TEMPERATURE]
    return on_shared_prompts(official, suspect)


def at_usual_temperature(
    official: Sequence[Reply], suspect: Sequence[Reply], asked: Sides
) -> Sides | None:
    """The official replies at the usual temperature, against the suspect's as it was `asked`."""
    temperatures = {reply.temperature for reply in asked[1]}
    sides = on_shared_prompts(
        [reply for reply in official if reply.temperature == USUAL_TEMPERATURE],
        [reply for reply in suspect if reply.temperature in temperatures],
    )
    return sides if count_prompts(sides[0]) >= FEWEST_QUESTIONS else None


def lowest_temperature(replies: Sequence[Reply]) -> float | None:
    """Infinite for a server's own, which leaves nothing for a relay to drop."""
    return min(by_temperature(replies), default=None)


def unequal_temperatures(official: Sequence[Reply], suspect: Sequence[Reply]) -> str | None:
    """How the sides were asked, if that is known to differ."""
    ours, theirs = name_temperatures(official), name_temperatures(suspect)
    if not ours or not theirs or ours == theirs:
        return None
    return (
        f"The sides were not asked the same way: the official model at {ours}, and the suspect "
        f"at {theirs}."
    )


def name_temperatures(replies: Sequence[Reply]) -> str:
    return " and ".join(
        "its server's own temperature" if value == _SERVER_DEFAULT else f"temperature {value:g}"
        for value in by_temperature(replies)
    )


def by_temperature(replies: Sequence[Reply]) -> dict[float, list[Reply]]:
    """Lowest first, without the replies whose temperature is unknown."""
    groups = defaultdict(list)
    for reply in replies:
        if reply.temperature is not None:
            groups[reply.temperature].append(reply)
        elif reply.url and reply.max_tokens:  # settings were recorded, and this one was refused
            groups[_SERVER_DEFAULT].append(reply)
    return dict(sorted(groups.items()))


def count_prompts(replies: Sequence[Reply]) -> int:
    return len({reply.prompt for reply in replies})
