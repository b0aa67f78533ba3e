"""The public replies of another fingerprint, to serve as benign models."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .errors import FingerprintError, HubError, InputError
from .fingerprint import Fingerprint
from .hub import SearchResult, load_fingerprint
from .hub.format import INDEX
from .hub.listing import REPO_ID
from .records import ModelFacts, Reply
from .tables import ANY_MODEL, split_options
from .tables.dataset import PREFIX
from .tables.fields import listed


def as_fingerprint(model: object) -> tuple[Fingerprint, str | None] | None:
    """The fingerprint that `model` stands for, if any, and the model that `#model=` picks."""
    name, options = split_options(model)
    chosen = None if options.get("model") == ANY_MODEL else options.get("model")
    if isinstance(name, Fingerprint | SearchResult):
        return load_fingerprint(name), None
    if not isinstance(name, str):
        return None
    if os.path.isfile(Path(name, INDEX).expanduser()):  # noqa: PTH113 (raises on a long name)
        return load_fingerprint(name), chosen
    if name.startswith(PREFIX) and REPO_ID.fullmatch(repo_id := name.removeprefix(PREFIX)):
        from .hub.download import download_fingerprint

        # Through the model repo, which pins the replies and knows each model's revision.
        try:
            return download_fingerprint(repo_id, revision=None, token=None), chosen
        except (FingerprintError, HubError):
            return None  # an ordinary data set, whose own reader says what is wrong, if anything
    return None


def public_replies(
    fp: Fingerprint, chosen: str | None
) -> Iterator[tuple[ModelFacts, tuple[Reply, ...]]]:
    """Each model of `fp`, or the chosen one. Never the reserve: these get published again."""
    replies = {fp.manifest.source.name: fp.public.source, **fp.public.benign}
    if chosen is not None and chosen not in replies:
        raise InputError(f"{origin(fp)} holds no replies of {chosen!r}, only of {listed(replies)}.")
    known = {facts.name: facts for facts in (fp.manifest.source, *fp.manifest.benign)}
    for name, own in replies.items():
        if own and chosen in (None, name):
            yield replace(known.get(name, ModelFacts(name, "")), kind="recorded"), own


def origin(fp: Fingerprint) -> str:
    where = fp.repo_id or f"the fingerprint of {fp.manifest.source.name}"
    return f"{where} at revision {fp.revision}" if fp.revision else where
