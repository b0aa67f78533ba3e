"""What may leave the owner's machine."""

import json
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from ..errors import FingerprintError
from ..fingerprint import GUESSABLE_SEEDS, Fingerprint, Manifest, References, Reserve
from .reserve import commitment
from .serial import parse, to_json
from .table import public_fields

logger = logging.getLogger("cotsrf_hub")

_PRIVATE_KEYS = {"_name_or_path", "name_or_path"}  # where transformers records a local path
_LOCATIONS = (
    r"\b[a-z][a-z0-9+]*://\S*[^\s.,;:)]",  # a URL
    r"\b(?:localhost|\d{1,3}(?:\.\d{1,3}){3})\b(?::\d+)?",
    r"^(?:~?/|[a-z]:[\\/]).+",  # a path alone, which may hold spaces
    r"(?<![\w/.])(?:[~.]+|/[\w.-]+)/\S*[^\s.,;:)]",  # a path in a sentence, but not org/name
    r"(?<!\w)(?:[a-z]:[\\/]|\\\\)\S+",  # a Windows path
)


def public_copy(fp: Fingerprint) -> Fingerprint:
    """`fp` as strangers get it: a hash for its reserve, and no URL, host or local path."""
    hide = _hider(fp)
    facts = json.loads(to_json(fp.manifest))
    facts["settings"] = _rewrite(facts["settings"], str, drop={"seed"})
    manifest = parse(Manifest, to_json(_rewrite(facts, hide)), "The manifest")

    # The rest may hold a vocabulary or a reply, so only whole model names change there.
    names = {model.name for model in (fp.manifest.source, *fp.manifest.benign)} | {
        *fp.public.benign
    }
    config = _rewrite(fp.extractor.config, lambda s: hide(s) if s in names else s, _PRIVATE_KEYS)
    replies = public_fields(fp.public)
    replies["benign"] = {hide(name): rows for name, rows in replies["benign"].items()}
    public = parse(References, to_json(replies), "The references")

    extractor = replace(fp.extractor, config=config)
    copy = Fingerprint(manifest, extractor, public, reserve_hash=commitment(fp))
    if fp.reserve:
        _check_kept_back(fp.reserve, copy)
    return copy


def _hider(fp: Fingerprint) -> Callable[[str], str]:
    """Numbers each location as it is met, so that two hidden models stay two."""
    references = fp.references
    urls = {r.url for rs in (references.source, *references.benign.values()) for r in rs if r.url}
    hosts = sorted({host for url in urls if (host := urlsplit(url).hostname)}, reverse=True)
    # Whole words only: the host "llama" must not hide part of "org/llama-7b".
    known = [rf"(?<![\w/.-]){re.escape(host)}(?![\w-]|\.\w)(?::\d+)?" for host in hosts]
    pattern = re.compile("|".join([*_LOCATIONS, *known]), re.IGNORECASE)
    labels: dict[str, str] = {}

    def label(found: re.Match[str]) -> str:
        return labels.setdefault(found[0], f"(hidden {len(labels) + 1})")

    return lambda text: pattern.sub(label, text)


def _rewrite(value: Any, change: Callable[[str], str], drop: set[str] | None = None) -> Any:
    """JSON data with every string changed, and without the keys in `drop`."""
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if key not in (drop or ())}
        return {_rewrite(key, change): _rewrite(item, change, drop) for key, item in kept.items()}
    if isinstance(value, list | tuple):
        return [_rewrite(item, change, drop) for item in value]
    return change(value) if isinstance(value, str) else value


def _check_kept_back(reserve: Reserve, copy: Fingerprint) -> None:
    """The last guard against a method that put something private among the public facts."""
    questions = reserve.references.prompts
    secrets = {"the reserve's salt": [reserve.salt], "a secret key": [*reserve.secrets.values()]}
    secrets["a reserve question"] = questions
    if abs(reserve.seed) >= GUESSABLE_SEEDS:
        secrets["the seed"] = [str(reserve.seed)]
    elif questions:
        logger.warning(
            "The enrolment's seed is small enough to guess. If it generated the questions, "
            "anyone can rebuild the reserve: enrol without a seed to keep it secret."
        )
    facts = to_json([copy.manifest, copy.extractor.config])
    facts += b"".join(copy.extractor.files.values())
    # Short strings turn up by chance.
    leaks = [
        what
        for what, texts in secrets.items()
        if any(len(text) >= 10 and to_json(text)[1:-1] in facts for text in texts)
    ]
    asked = {r.prompt for rs in (copy.public.source, *copy.public.benign.values()) for r in rs}
    if asked.intersection(questions):
        leaks.append("a reserve question")
    if leaks:
        raise FingerprintError(f"The public part holds {leaks[0]}, so it cannot be published.")
