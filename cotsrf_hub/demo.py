"""A first verdict, with no token, server or GPU."""

from collections.abc import Iterator
from pathlib import Path

from .fingerprint import Fingerprint
from .hub import load_fingerprint
from .models import LocalModel
from .records import Reply
from .tables import read_replies
from .verdict import Verdict
from .verification import verify

BUNDLED = Path(__file__).parent / "bundled"
DEMO_FINGERPRINT = BUNDLED / "SmolLM2-135M-Instruct"
EXAMPLES = BUNDLED / "examples"
STRANGER = "openai-community/gpt2"  # not one of the fingerprint's benign models


def bundled_fingerprints() -> dict[str, Fingerprint]:
    """The small fingerprints that ship in the package, by source model, the demo's first."""
    folders = {index.parent for index in BUNDLED.glob("*/fingerprint.json")}
    loaded = map(load_fingerprint, [DEMO_FINGERPRINT, *sorted(folders - {DEMO_FINGERPRINT})])
    return {fingerprint.manifest.source.name: fingerprint for fingerprint in loaded}


def example_replies() -> dict[str, list[Reply]]:
    """Real replies that were never enrolled, by model: the demo's source, then a stranger."""
    names = DEMO_FINGERPRINT.name, Path(STRANGER).name
    return {name: read_replies(EXAMPLES / f"{name}.json") for name in names}


def demo_verdicts(seed: int | None = None) -> Iterator[Verdict]:
    """Query the bundled fingerprint's own model, live, and then a different one."""
    fingerprint = load_fingerprint(DEMO_FINGERPRINT)
    source = fingerprint.manifest.source
    for suspect in (LocalModel(source.name, revision=source.revision), LocalModel(STRANGER)):
        yield verify(fingerprint, suspect, seed=seed)
