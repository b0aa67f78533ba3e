"""Prompts that draw out plain prose and worked sums. None comes from the owner's corpus."""

from itertools import chain, product, zip_longest

from ...journal import digest
from ...questions import generate_questions

# Model-written, and with none of the default synonyms, which a reply could then only echo.
_TASKS = (
    "Explain {} to a newcomer.",
    "Give practical advice on {}.",
    "What do people misunderstand about {}, and why?",
    "Write a short essay on {}.",
    "Weigh the good and bad sides of {}.",
    "How has {} changed in fifty years?",
    "Write a friendly letter about {}.",
    "Describe three common problems with {}, and their remedies.",
)
_TOPICS = (
    "saving for retirement, learning a language, growing vegetables, working from home, "
    "public transport, solar power, renting a flat, running a restaurant, training a dog, "
    "studying for exams, online privacy, travelling abroad, sleeping well, recycling, "
    "managing a team, home cooking"
)
_WORKING = "Explain your working in full sentences."


def default_prompts(count: int, seed: int) -> list[str]:
    """Prose and sums by turns, until the prose runs out."""
    prose = [task.format(topic) for task, topic in product(_TASKS, _TOPICS.split(", "))]
    prose.sort(key=lambda prompt: digest(seed, prompt))
    questions = generate_questions(count, int(digest(seed, "fresh"), 16), kind="word_problems")
    sums = [f"{question}\n\n{_WORKING}" for question in questions]
    return list(filter(None, chain.from_iterable(zip_longest(sums, prose))))[:count]
