"""The two chain-of-thought methods, enrolled on one set of the source's replies."""

from pathlib import Path
from typing import Any

import cotsrf_hub as ch
from cotsrf_hub.demo import DEMO_FINGERPRINT

METHODS = ("cot", "paper")
QUICK_QUERIES = 48
_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def enrol(source: Path, work: Path, quick: bool) -> dict[str, Any]:
    """The panel is the bundled fingerprint's, whose replies are on record."""
    panel = ch.load_fingerprint(DEMO_FINGERPRINT).public.benign
    size: dict[str, Any] = {"questions": 64, "max_tokens": 128} if quick else {}
    cot = ch.enroll(source, panel, seed=0, out=work / "cot", progress=False, **size)
    replies = cot.references.source
    ch.enroll(replies, panel, method="paper", encoder=_ENCODER, out=work / "paper", progress=False)
    return {"questions": len(cot.references.prompts), "source_replies": len(replies)}
