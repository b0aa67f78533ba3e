"""A first verdict, with no token, server or GPU."""

from collections.abc import Iterator
from pathlib import Path

from .hub import load_fingerprint
from .models import LocalModel
from .verdict import Verdict
from .verification import verify

BUNDLED = Path(__file__).parent / "bundled"
DEMO_FINGERPRINT = BUNDLED / "SmolLM2-135M-Instruct"
STRANGER = "openai-community/gpt2"  # not one of the fingerprint's benign models


def demo_verdicts(seed: int | None = None) -> Iterator[Verdict]:
    """Query the bundled fingerprint's own model, live, and then a different one."""
    fingerprint = load_fingerprint(DEMO_FINGERPRINT)
    source = fingerprint.manifest.source
    for suspect in (LocalModel(source.name, revision=source.revision), LocalModel(STRANGER)):
        yield verify(fingerprint, suspect, seed=seed)
