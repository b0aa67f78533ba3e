"""`enroll`: ask the source and the benign models, and make a fingerprint of their replies."""

import logging
import os
import secrets
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from . import __version__
from .collection import Session
from .errors import InputError, ModelError
from .fingerprint import Calibration, Extractor, Fingerprint, Manifest, References, Reserve
from .hub.folder import check_folder, content_revision
from .journal import Run, digest
from .methods import Sampling, get_method
from .models import ModelLike
from .questions import COT_PROMPT, generate_questions, load_questions, with_cot_prompt
from .records import ModelFacts, Reply, Request
from .references import FEWEST_QUESTIONS, checked, split

logger = logging.getLogger("cotsrf_hub")

RECOMMENDED_PANEL = (
    "Qwen/Qwen2.5-7B-Instruct",
    "meta-llama/Llama-3.1-8B-Instruct",
    "mistralai/Mistral-7B-Instruct-v0.3",
    "google/gemma-2-9b-it",
    "microsoft/Phi-3.5-mini-instruct",
    "ibm-granite/granite-3.3-8b-instruct",
)
Panel = Iterable[ModelLike] | Mapping[str, ModelLike]


def enroll(
    source: ModelLike,
    benign: Panel | None = None,
    *,
    questions: Any = None,
    method: str = "cot",
    name: str | None = None,
    cot_prompt: bool = True,
    temperatures: Sequence[float] | None = None,
    max_tokens: int | None = None,
    reserve: float = 0.3,
    max_queries: int | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> Fingerprint:
    """Make a fingerprint of `source`, against `benign` models that are known not to be copies.

    `questions` is a count to generate, or a list, a file or a data set; each gets the
    chain-of-thought prompt unless `cot_prompt` is false. Recordings bring their own prompts.
    `temperatures` gives the source's samples of each question, `reserve` the share of questions
    that is never published, and `out` a folder to save to. `options` go to the method.
    If the call is interrupted, repeat it to resume.
    """
    chosen = get_method(method)
    chosen.check_options(**options)
    sampling = _sampling(chosen.sampling, temperatures, max_tokens)
    if not 0 < reserve <= 0.5:
        raise InputError(f"reserve is a share above 0 and at most 0.5, not {reserve}.")
    if seed is not None and seed < 0:
        raise InputError(f"seed must be 0 or more, not {seed}.")
    if out is not None:
        check_folder(Path(out), overwrite)
    own, panel = Session(source, progress=progress), _open_panel(benign, progress)
    if own.identity and own.identity in {session.identity for session in panel.values()}:
        raise InputError(f"{own.facts.name} is both the source and a benign model.")
    given = _given_prompts(own, panel, questions, cot_prompt)
    count = len(given) if given else sampling.questions if questions is None else questions
    _announce(own, panel, count, sampling, max_queries)
    if seed is None and own.recorded is not None:  # the same recording gives the same fingerprint
        seed = int(digest([(reply.prompt, reply.text) for reply in own.recorded]), 16)

    # The panel is no part of the run's identity, so mending one benign model repeats no other.
    with Run("enroll", [own.identity, given, count, sampling], seed=seed) as run:
        prompts = given or _wrapped(generate_questions(count, run.seed), cot_prompt)
        replies = References(
            _ask(own, prompts, sampling.source_temperatures, sampling, run),
            {
                label: _ask(session, prompts, sampling.benign_temperatures, sampling, run)
                for label, session in panel.items()
            },
        )
        facts = _source_facts(own, name)
        try:
            usable, notes = checked(replies, facts.name)
        except ModelError:
            run.abandon()  # or the next attempt would resume the same useless replies
            raise
        public, reserved = split(usable, reserve, run.seed)
        training_seed = int(digest(run.seed, "training"), 16)
        extractor, calibration = chosen.train(public, reserved, training_seed, **options)
        notes += _weaknesses(extractor, calibration, len(panel))
        for note in notes:
            logger.warning("Note: %s.", note)
        sessions = {facts.name: own, **panel}
        manifest = Manifest(
            method=method,
            source=facts,
            benign=tuple(replace(s.facts, name=label) for label, s in panel.items()),
            calibration=calibration,
            settings=_settings(usable, sampling),
            versions={"cotsrf-hub": __version__}
            | {library: version(library) for library in ("numpy", "torch", "transformers")},
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            notes=(*(f"{k}: {note}" for k, s in sessions.items() for note in s.notes), *notes),
        )
        fingerprint = Fingerprint(
            manifest, extractor, public, Reserve(reserved, run.seed, secrets.token_hex(16))
        )
        fingerprint.revision = content_revision(fingerprint)
        if out is not None:
            fingerprint.save(out, overwrite=overwrite)  # inside the run, so failing loses no reply
    return fingerprint


def _sampling(
    default: Sampling, temperatures: Sequence[float] | None, max_tokens: int | None
) -> Sampling:
    if temperatures is not None:
        if not (own := tuple(map(float, temperatures))):
            raise InputError("temperatures needs at least one value.")
        default = replace(
            default,
            source_temperatures=own,
            benign_temperatures=own[::2],
            suspect_temperature=min(own),
        )
    return default if max_tokens is None else replace(default, max_tokens=max_tokens)


def _open_panel(benign: Panel | None, progress: bool) -> dict[str, Session]:
    if isinstance(benign, str | os.PathLike) or not isinstance(benign, Iterable | None):
        raise InputError("benign is a list of models, or a dict from name to model.")
    named = benign.items() if isinstance(benign, Mapping) else [(None, m) for m in benign or ()]
    panel: dict[str, Session] = {}
    times: Counter[str] = Counter()
    for name, model in named:
        session = Session(model, progress=progress)
        label = str(name or _source_facts(session, None).name)
        times[label] += 1
        panel[label if times[label] == 1 else f"{label} ({times[label]})"] = session
    if not panel:
        raise InputError(
            "Enrolment needs benign models: four or more, of other makers, and about as able as "
            f"the source. Leave out the source's own family from: {', '.join(RECOMMENDED_PANEL)}."
        )
    return panel


def _given_prompts(
    own: Session, panel: dict[str, Session], questions: Any, cot_prompt: bool
) -> list[str] | None:
    """The prompts that the arguments settle, or None if they are to be generated."""
    if own.recorded is not None and questions is not None:
        raise InputError("The source is a recording, so its prompts are the questions.")
    if questions is not None and not isinstance(questions, int):
        return list(dict.fromkeys(_wrapped(load_questions(questions), cot_prompt)))
    recordings = [s.recorded for s in panel.values() if s.recorded is not None]
    if own.recorded is not None:
        recordings = [own.recorded]
    if not recordings:
        return None
    shared = set.intersection(*({reply.prompt for reply in replies} for replies in recordings))
    if not shared:
        raise InputError("The recordings have no prompt in common.")
    return list(dict.fromkeys(r.prompt for r in recordings[0] if r.prompt in shared))[:questions]


def _wrapped(questions: list[str], cot_prompt: bool) -> list[str]:
    if not cot_prompt:
        return questions
    logger.info('Each question is followed by: "%s"', COT_PROMPT)
    return with_cot_prompt(questions)


def _announce(
    own: Session, panel: dict[str, Session], count: int, sampling: Sampling, most: int | None
) -> None:
    if count < FEWEST_QUESTIONS:
        raise InputError(f"Enrolment needs {FEWEST_QUESTIONS} different questions, not {count}.")
    live_benign = sum(session.recorded is None for session in panel.values())
    to_source = count * len(sampling.source_temperatures) * (own.recorded is None)
    total = to_source + count * len(sampling.benign_temperatures) * live_benign
    if most is not None and total > most:
        raise InputError(f"This enrolment needs {total} queries, but max_queries is {most}.")
    if total:
        logger.info("This enrolment takes %d queries, %d of them to the source.", total, to_source)


def _ask(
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


def _source_facts(session: Session, name: str | None) -> ModelFacts:
    """A recording that says which model wrote it goes by that name."""
    recorded_as = {reply.model for reply in session.recorded or ()}
    only = recorded_as.pop() if len(recorded_as) == 1 else None
    return replace(session.facts, name=name or only or session.facts.name)


def _settings(references: References, sampling: Sampling) -> dict[str, Any]:
    def used(field: str) -> list[Any]:
        return sorted({getattr(reply, field) for reply in references.source} - {None})

    temperatures = used("temperature")
    return {
        "questions": len(references.prompts),
        "source_temperatures": temperatures,
        "source_top_k": used("top_k"),
        "cot_prompt": all(COT_PROMPT in prompt for prompt in references.prompts),
        "suspect_temperature": max(sampling.suspect_temperature, min(temperatures, default=0)),
        "max_tokens": min(max(used("max_tokens"), default=sampling.max_tokens), 4096),
    }


def _weaknesses(extractor: Extractor, calibration: Calibration, panel_size: int) -> list[str]:
    notes = []
    if panel_size < 4:
        notes.append(f"with a panel of only {panel_size}, the threshold is set more cautiously")
    if extractor.config.get("panel_trust", 1) < 0.7:
        notes.append("the panel writes very unlike the source, so the threshold is much stricter")
    if any(rate.name == "missed_copy" and rate.value > 0.5 for rate in calibration.error_rates):
        notes.append(
            "by habits alone, most of the source's own held-out replies fell short of a match; "
            "more questions help, and so does an abler panel without the source's relatives"
        )
    return notes
