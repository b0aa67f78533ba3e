"""Which replies of the two sides can be set against each other."""

import math
from collections import defaultdict
from collections.abc import Sequence

from ..records import Reply

_MOST_QUESTIONS = 2000  # time and memory grow with the square
_SERVER_DEFAULT = math.inf  # stands for the temperature of a server that was sent none

Sides = tuple[list[Reply], list[Reply]]


def on_shared_prompts(official: Sequence[Reply], suspect: Sequence[Reply]) -> Sides:
    shared = sorted({reply.prompt for reply in official} & {reply.prompt for reply in suspect})
    kept = set(shared[:: len(shared) // (_MOST_QUESTIONS + 1) + 1])
    return [r for r in official if r.prompt in kept], [r for r in suspect if r.prompt in kept]


def at_one_temperature(official: Sequence[Reply], suspect: Sequence[Reply]) -> Sides:
    """The replies at the temperature with most shared prompts, or all if there is no such one."""
    ours, theirs = by_temperature(official), by_temperature(suspect)
    choices = [on_shared_prompts(ours[t], theirs[t]) for t in ours if t in theirs]
    return max(
        (sides for sides in choices if sides[0]),
        key=lambda sides: count_prompts(sides[0]),
        default=on_shared_prompts(official, suspect),
    )


def unequal_temperatures(official: Sequence[Reply], suspect: Sequence[Reply]) -> str | None:
    """How the sides were asked, if that is known to differ."""
    ours, theirs = name_temperatures(official), name_temperatures(suspect)
    if not ours or not theirs or ours == theirs:
        return None
    refused = _SERVER_DEFAULT in by_temperature([*official, *suspect])
    advice = " Try temperature 1, which is most servers' default." if refused else ""
    return (
        f"The sides were not asked the same way: the official model at {ours}, and the suspect "
        f"at {theirs}.{advice}"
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
