"""An enrolment: search for each suffix, try it on the source and the benign models, and seal."""

import json
import logging
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ... import fitting
from ...collection import Session
from ...errors import InputError, ModelError
from ...fingerprint import Fingerprint
from ...journal import Run
from ...models import ModelLike, open_weights
from ...models.in_process import check_generates
from ...panel import Member, Panel, named_facts, open_panel
from ...records import ModelFacts, Reply
from ...sealing import Folder, seal_keyed
from ...stats import error_rate
from ..keyed import Key
from .chance import Chance
from .frame import Frame
from .method import Trap
from .search import Attempt, Search
from .settings import Settings
from .targets import draw_targets, number_in, request_for

logger = logging.getLogger("cotsrf_hub")


def enrol(
    source: ModelLike,
    benign: Panel | None,
    *,
    out: Folder | None,
    overwrite: bool,
    progress: bool,
    name: str | None = None,
    seed: int | None = None,
    **options: Any,
) -> Fingerprint:
    settings = Settings.of(options)
    backend = open_weights(source, "TRAP")
    own = Session(backend, progress=progress)
    facts = named_facts(own, name)
    panel = _live_panel(benign, own, facts, progress)
    with own:
        network, tokenizer = backend.weights()
        check_generates(network, facts.name)
        if network.config.is_encoder_decoder:
            raise ModelError(f"TRAP enrols causal language models, and {facts.name} is not one.")
        frame = Frame(tokenizer, len(network.get_input_embeddings().weight), settings)
        # A model in memory has no identity but its weights.
        identity = own.identity or [float(p.detach().sum()) for p in network.parameters()]
        job = [identity, own.facts.revision, replace(settings, batch_size=1)]
        with Run("trap", job, seed=seed) as run:
            key = _journalled_key(run, seed)
            attempts = _search_all(network, frame, key, settings, run, progress)
            del network
            targets = {attempt.prompt: target for target, attempt in attempts.items()}
            converged = _hits(own, targets, run)
            if not converged:
                run.abandon()
                best = max(attempt.probability for attempt in attempts.values())
                raise ModelError(
                    f"No suffix converged: the likeliest target reached probability {best:.2g}. "
                    "Raise steps or candidates, or lower digits."
                )
            targets = {prompt: targets[prompt] for prompt in converged}
            benign_hits = [p for member in panel for p in _hits(member.session, targets, run)]
            probes = [reply for prompt, reply in converged.items() if prompt not in benign_hits]
            if not probes:
                raise ModelError("The benign models gave every target. Is one of them a copy?")
            counts = len(benign_hits), len(panel) * len(converged)
            chance = Chance(settings.targets, settings.digits, *counts)
            unit = "replies of benign models to the suffixes"
            return seal_keyed(
                "trap",
                key,
                facts,
                settings=settings.public() | {"converged": len(converged)},
                config={"benign_hits_and_replies": counts},
                probes=probes,
                private_tensors={
                    "probabilities": np.array([a.probability for a in attempts.values()]),
                    "steps": np.array([a.steps for a in attempts.values()]),
                },
                benign=fitting.panel_facts(panel),
                error_rates=[error_rate("false_hit", *counts, unit)] if panel else [],
                notes=[
                    *fitting.panel_notes(panel),
                    *_cautions(chance, settings.suffixes, len(converged), len(probes)),
                ],
                out=out,
                overwrite=overwrite,
            )


def _live_panel(
    benign: Panel | None, own: Session, facts: ModelFacts, progress: bool
) -> list[Member]:
    panel = open_panel(benign, facts, source_is_named=True, progress=progress) if benign else []
    for member in panel:
        if member.session.recorded is not None:
            raise InputError(f"{member.facts.name} is a recording, and TRAP must ask it.")
        if own.identity and own.identity == member.session.identity:
            raise InputError(f"{facts.name} is both the source and a benign model.")
    return panel


def _journalled_key(run: Run, seed: int | None) -> Key:
    run.begin_writing()
    if earlier := run.recall("key"):
        return Key(bytes.fromhex(earlier.response))
    key = Key.new(seed)
    run.record("key", Reply("", key.secret.hex()))
    return key


def _search_all(
    network: Any, frame: Frame, key: Key, settings: Settings, run: Run, progress: bool
) -> dict[str, Attempt]:
    """Each target's best attempt. An interrupted run loses only the one that it was at."""
    targets = draw_targets(key, settings.targets, settings.digits)
    if settings.spare_targets:
        targets.sort(key=lambda t: Search(network, frame, t, settings, key.seed("spares")).loss)
    attempts = {}
    for number, target in enumerate(targets[: settings.suffixes], 1):
        if earlier := run.recall(f"suffix {target}"):
            attempts[target] = Attempt(**json.loads(earlier.response))
            continue
        label = f"Suffix {number} of {settings.suffixes}"
        search = Search(network, frame, target, settings, key.seed(f"suffix {target}"))
        hidden = None if progress else True  # None: shown only on a terminal
        with tqdm(search, label, settings.steps, leave=False, unit="step", disable=hidden) as bar:
            for attempt in bar:
                bar.set_postfix(probability=attempt.probability, refresh=False)
        attempts[target] = attempt
        run.record(f"suffix {target}", Reply("", json.dumps(asdict(attempt))))
        logger.info("%s: probability %.2g at step %d.", label, attempt.probability, attempt.steps)
    return attempts


def _hits(session: Session, targets: dict[str, str], run: Run) -> dict[str, Reply]:
    """The replies that give their targets, by prompt, asked just as a suspect is."""
    with session:  # one model in memory at a time
        replies = session.ask([request_for(prompt) for prompt in targets], run)
    return {
        prompt: reply
        for (prompt, target), reply in zip(targets.items(), replies, strict=True)
        if number_in(reply.text, len(target)) == target
    }


def _cautions(chance: Chance, tried: int, converged: int, kept: int) -> list[str]:
    notes = []
    if converged < tried:
        notes.append(
            f"{tried - converged} of {tried} suffixes did not converge, and are never asked"
        )
    if not chance.benign_replies:
        notes.append("no benign model was asked, so it is unmeasured how the suffixes transfer")
    if kept < converged:
        notes.append(f"suffixes left out, as they worked on a benign model: {converged - kept}")
    if chance.transfers:
        notes.append("benign models gave more targets than luck explains, so a match needs more")
    if kept < chance.hits_needed(Trap.alpha / len(Trap().looks(kept))):
        notes.append("too few suffixes are left for a match at the default alpha")
    return notes
