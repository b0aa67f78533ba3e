"""The steps that `enroll` and `add_benign` share: asking, training and sealing."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from . import __version__
from .collection import Session
from .errors import InputError
from .fingerprint import Calibration, Extractor, Fingerprint, Manifest, References, Reserve
from .hub.folder import content_revision
from .journal import Run, digest
from .methods import Method, Sampling
from .panel import Member
from .records import ModelFacts, Reply, Request
from .references import for_training

logger = logging.getLogger("cotsrf_hub")


def sampling_of(
    method: Method, temperatures: Sequence[float] | None, max_tokens: int | None
) -> Sampling:
    sampling = method.sampling
    if temperatures is not None:
        if not (own := tuple(map(float, temperatures))):
            raise InputError("temperatures needs at least one value.")
        sampling = replace(
            sampling,
            source_temperatures=own,
            benign_temperatures=own[::2],
            suspect_temperature=min(own),
        )
    return sampling if max_tokens is None else replace(sampling, max_tokens=max_tokens)


def announce(
    to_source: int, panel: list[Member], questions: int, sampling: Sampling, most: int | None
) -> None:
    live = sum(member.session.recorded is None for member in panel)
    total = to_source + questions * len(sampling.benign_temperatures) * live
    if most is not None and total > most:
        raise InputError(f"This enrolment needs {total} queries, but max_queries is {most}.")
    if total:
        logger.info("This enrolment takes %d queries, %d of them to the source.", total, to_source)


def ask(
    session: Session,
    prompts: Sequence[str],
    temperatures: Sequence[float],
    sampling: Sampling,
    run: Run,
) -> tuple[Reply, ...]:
    if session.recorded is not None:
        return tuple(session.recorded)
    requests = [
        Request(prompt, sample, temperature, sampling.max_tokens)
        for prompt in prompts
        for sample, temperature in enumerate(temperatures)
    ]
    with session:  # one model in memory at a time
        return tuple(session.ask(requests, run))


def ask_panel(
    panel: list[Member], prompts: Sequence[str], sampling: Sampling, run: Run
) -> dict[str, tuple[Reply, ...]]:
    replies = {}
    for member in panel:
        own = ask(member.session, prompts, sampling.benign_temperatures, sampling, run)
        replies[member.facts.name] = own
    return replies


def panel_facts(panel: list[Member]) -> tuple[ModelFacts, ...]:
    """After asking, which is when a local model's revision is settled."""
    return tuple(
        replace(m.facts, revision=m.session.facts.revision or m.facts.revision) for m in panel
    )


def panel_notes(panel: list[Member]) -> list[str]:
    notes = [f"{m.facts.name}: {note}" for m in panel for note in m.session.notes]
    for origin in dict.fromkeys(member.origin for member in panel if member.origin):
        names = ", ".join(member.facts.name for member in panel if member.origin == origin)
        notes.append(f"the replies of {names} were taken, unchecked, from {origin}")
    return notes


def train(
    method: Method, public: References, reserved: References, seed: int, options: dict[str, Any]
) -> tuple[Extractor, Calibration]:
    training_seed = int(digest(seed, "training"), 16)
    return method.train(*for_training(public, reserved, seed), training_seed, **options)


def weaknesses(extractor: Extractor, calibration: Calibration, panel_size: int) -> list[str]:
    notes = []
    if panel_size < 4 and "panel_trust" in extractor.config:
        notes.append(f"with a panel of only {panel_size}, the threshold is set more cautiously")
    if extractor.config.get("panel_trust", 1) < 0.7:
        notes.append("the panel writes very unlike the source, so the threshold is much stricter")
    if any(rate.name == "missed_copy" and rate.value > 0.5 for rate in calibration.error_rates):
        notes.append(
            "by habits alone, most of the source's own held-out replies fell short of a match; "
            "more questions help, and so does an abler panel without the source's relatives"
        )
    # Not dropped: a true lookalike belongs in the false match rate.
    like_the_source = min((calibration.match_above, *calibration.source_scores))
    notes += [
        f"{name} scores like the source, so the two are hard to tell apart; "
        "if it is the source or a relative, enrol without it"
        for name, scores in calibration.benign_scores.items()
        if scores and max(scores) >= like_the_source
    ]
    return notes


def made_now() -> dict[str, Any]:
    """The manifest's `versions` and `created`."""
    libraries = {library: version(library) for library in ("numpy", "torch", "transformers")}
    return {
        "versions": {"cotsrf-hub": __version__} | libraries,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def seal(
    manifest: Manifest,
    extractor: Extractor,
    public: References,
    reserve: Reserve | None,
    *,
    out: str | os.PathLike[str] | None,
    overwrite: bool,
    spent: Iterable[str] = (),
) -> Fingerprint:
    """Call it inside the run, so that a failure to save loses no reply."""
    cautions = weaknesses(extractor, manifest.calibration, len(manifest.benign))
    for note in cautions:
        logger.warning("Note: %s.", note)
    manifest = replace(manifest, notes=(*manifest.notes, *cautions))
    fingerprint = Fingerprint(manifest, extractor, public, reserve, spent=set(spent))
    fingerprint.revision = content_revision(fingerprint)
    if out is not None:
        fingerprint.save(out, overwrite=overwrite)
    return fingerprint
