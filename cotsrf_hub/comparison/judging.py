"""From two sets of replies to a finding. Nothing here asks a model or draws at random."""

from collections.abc import Sequence
from dataclasses import replace

from ..records import Reply
from ..stats import check_alpha
from ..text.screening import FEWEST_QUESTIONS, common_window, passages, screen
from ..verdict import Finding, Outcome, decide
from .distance import MARGIN, TOLERANCE, Distance
from .pairing import at_one_temperature, count_prompts, on_shared_prompts, unequal_temperatures

_REASONS = {
    Outcome.MATCH: "The suspect differs from the official model by less than a sibling would.",
    Outcome.NO_MATCH: "The suspect differs from the official model by more than sampling explains.",
    Outcome.INCONCLUSIVE: "No difference is shown, but a sibling-sized one is not ruled out.",
}
_NO_VARIATION = (
    "The sides' replies differ, but neither side shows how much it varies by itself. That takes "
    "two different replies to a question: a temperature above 0, and no cache."
)


def judge_comparison(
    official_replies: Sequence[Reply], suspect_replies: Sequence[Reply], alpha: float = 0.05
) -> Finding:
    """Weigh the replies once. To repeat a verdict, pass `verdict.alpha / verdict.looks`."""
    check_alpha(alpha)
    asked = at_one_temperature(official_replies, suspect_replies)
    if not asked[0]:
        return Finding(reason="The two sides have no prompt in common.", hopeless=True)

    usable, shortfall = [], None
    unusable: dict[str, int] = {}
    for side, replies in zip(("official", "suspect"), asked, strict=True):
        screened = screen(replies)
        # Repeats stay in: how often a reply comes is part of a model's habits.
        good = {(reply.prompt, reply.text) for reply in screened.usable}
        usable.append([reply for reply in replies if (reply.prompt, reply.text) in good])
        unusable |= {f"{cause} ({side})": count for cause, count in screened.unusable.items()}
        if screened.shortfall and not shortfall:
            shortfall = f"From the {side} model: {screened.shortfall}"
    official, suspect = on_shared_prompts(*usable)
    count = count_prompts(official)
    if shortfall or count < FEWEST_QUESTIONS:
        reason = shortfall or (
            f"Both sides must have usable replies to the same {FEWEST_QUESTIONS} questions, "
            f"and they share {count}."
        )
        hopeless = 2 * count < count_prompts(asked[0])
        return Finding(reason=reason, unusable=unusable, hopeless=hopeless)

    window = common_window(official, suspect)
    distance = Distance.between(passages(official, window), passages(suspect, window))
    finding = replace(_weigh(distance, alpha), unusable=unusable)
    if finding.outcome == Outcome.NO_MATCH and unequal_temperatures(official, suspect):
        reason = "The replies differ, but so did the temperatures, which may be the whole cause."
        return replace(finding, outcome=Outcome.INCONCLUSIVE, reason=reason, hopeless=True)
    return finding


def _weigh(distance: Distance, alpha: float) -> Finding:
    nearest, farthest = distance.bounds(alpha)
    interval = (1 - farthest, 1 - nearest)
    outcome = decide(interval, 1 - MARGIN, 1 - TOLERANCE)
    blind = outcome == Outcome.INCONCLUSIVE and 2 * distance.blind_questions > distance.questions
    return Finding(
        outcome=outcome,
        reason=_NO_VARIATION if blind else _REASONS[outcome],
        score=1 - distance.value,
        interval=interval,
        threshold=1 - MARGIN,
        no_match_below=1 - TOLERANCE,
        statistics={
            "habit distance": float(distance.habits[0]),
            "path distance": float(distance.paths[0]),
            "unexplained": float(distance.unexplained[0]),
        },
    )
