"""Which of the source's samples of a question plays which part."""

from collections import defaultdict
from collections.abc import Iterable

from ...fingerprint import References
from ...records import Reply

FEWEST_REPLIES = 24
_SAMPLES = 3  # equations 2 and 3 use the first three


def by_prompt(replies: Iterable[Reply]) -> dict[str, list[str]]:
    """A reply that came twice counts once."""
    texts: dict[str, dict[str, None]] = defaultdict(dict)
    for reply in replies:
        texts[reply.prompt][reply.text] = None
    return {prompt: list(distinct) for prompt, distinct in texts.items()}


def scorable(references: References) -> dict[str, list[str]]:
    """The source's samples, for each question that has enough of them."""
    return {p: texts for p, texts in by_prompt(references.source).items() if len(texts) >= _SAMPLES}


def trainable(samples: list[str]) -> list[str]:
    """All but the second, which must be as new to the extractor as a suspect's reply is.

    Otherwise the distances of equation 2 come out smaller than any copy's in equation 3.
    """
    return samples[:1] + samples[2:] if len(samples) >= _SAMPLES else samples


def too_few(count: int) -> str | None:
    if count >= FEWEST_REPLIES:
        return None
    return (
        f"The paper's method needs replies to {FEWEST_REPLIES} enrolled questions that the source "
        f"answered in three different ways, and there are {count}."
    )
