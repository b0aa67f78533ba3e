"""The public questions that let one enrolment's replies serve the next."""

from .generator import generate_questions

STANDARD = "standard"
_COUNT = 96
_PUBLIC_SEED = int.from_bytes(b"cotsrf standard questions")  # published replies depend on it


def standard_questions() -> list[str]:
    """The questions that `questions="standard"` stands for. Anyone can read them."""
    return generate_questions(_COUNT, _PUBLIC_SEED, kind="word_problems")
