"""The benign models of an enrolment, among which the source must never be."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count

from .collection import Session
from .errors import InputError
from .fingerprint import Fingerprint
from .hub import SearchResult
from .hub.listing import REPO_ID
from .models import ModelLike
from .published import as_fingerprint, origin, public_replies
from .records import ModelFacts

logger = logging.getLogger("cotsrf_hub")

RECOMMENDED_PANEL = (
    "Qwen/Qwen2.5-7B-Instruct",
    "meta-llama/Llama-3.1-8B-Instruct",
    "mistralai/Mistral-7B-Instruct-v0.3",
    "google/gemma-2-9b-it",
    "microsoft/Phi-3.5-mini-instruct",
    "ibm-granite/granite-3.3-8b-instruct",
)
BenignLike = ModelLike | Fingerprint | SearchResult
Panel = Iterable[BenignLike] | Mapping[str, BenignLike]

# A server's address, or a label that the package gave for want of a name.
_NAMELESS = re.compile(r"\S+://|\(hidden \d+\)|recorded replies|<lambda>")


@dataclass(frozen=True)
class Member:
    """One benign model. `origin` is the fingerprint whose public replies stand in for it."""

    session: Session
    facts: ModelFacts
    origin: str | None = None


def named_facts(session: Session, name: str | None = None) -> ModelFacts:
    """`name` may be `org/name@revision`. A recording that says who wrote it goes by that name."""
    recorded_as = {reply.model for reply in session.recorded or ()}
    only = recorded_as.pop() if len(recorded_as) == 1 else None
    repo_id, _, revision = (name or "").partition("@")
    if revision and REPO_ID.fullmatch(repo_id) and session.facts.kind != "hub":
        return replace(session.facts, name=repo_id, revision=revision)
    return replace(session.facts, name=name or only or session.facts.name)


def has_hub_name(facts: ModelFacts) -> bool:
    return bool(REPO_ID.fullmatch(_model_of(facts)))


def has_name(facts: ModelFacts) -> bool:
    return not _NAMELESS.match(facts.name)


def open_panel(
    benign: Panel | None,
    source: ModelFacts,
    *,
    source_is_named: bool,
    present: Iterable[ModelFacts] = (),
    progress: bool = True,
) -> list[Member]:
    """The models of `benign` under distinct names, none of them the source or one `present`."""
    if isinstance(benign, str | os.PathLike) or not isinstance(benign, Iterable | None):
        raise InputError("benign is a list of models, or a dict from name to model.")
    named = benign.items() if isinstance(benign, Mapping) else [(None, m) for m in benign or ()]
    panel: list[Member] = []
    offered: list[Member] = []
    taken = list(present)
    for name, model in named:
        if found := as_fingerprint(model):
            fp, chosen = found
            if chosen is None and not source_is_named:
                raise InputError(
                    f"{origin(fp)} may hold the source's own replies, and the source has no name "
                    "to tell them by. Enrol it with name= (--name), or pick models with #model=."
                )
            members = [
                Member(Session(replies), facts, origin(fp))
                for facts, replies in public_replies(fp, chosen)
            ]
            if chosen is None:
                offered += members
                continue
            members = [replace(m, facts=replace(m.facts, name=name or chosen)) for m in members]
        else:
            assert not isinstance(model, Fingerprint | SearchResult)
            session = Session(model, progress=progress)
            members = [Member(session, named_facts(session, name and str(name)))]
        for member in members:
            _refuse_known(member, source, taken)
            if member.session.identity in {m.session.identity for m in panel} - {None}:
                raise InputError(f"{member.facts.name} is among the benign models twice.")
            panel.append(_renamed(member, taken))
            taken.append(panel[-1].facts)
    for member in offered:
        if why := _reason_to_skip(member.facts, source, taken):
            logger.warning("Left out %s of %s: %s.", member.facts.name, member.origin, why)
        else:
            panel.append(member)
            taken.append(member.facts)
    if not panel:
        raise InputError(
            "Enrolment needs benign models: four or more, of other makers, and about as able as "
            f"the source. Leave out the source's own family from: {', '.join(RECOMMENDED_PANEL)}."
            if not offered
            else "The published replies hold no new benign model."
        )
    return panel


def _refuse_known(member: Member, source: ModelFacts, taken: list[ModelFacts]) -> None:
    """Only a Hub id is sure to mean one model: two servers can both call theirs "tgi"."""
    names = (member.facts, named_facts(member.session))
    ids = {_model_of(facts) for facts in names if has_hub_name(facts)}
    if _model_of(source) in ids:
        raise InputError(f"{source.name} is both the source and a benign model.")
    if ids & set(map(_model_of, taken)):  # it would be paid for twice, and count once
        raise InputError(f"{member.facts.name} is among the benign models twice.")


def _reason_to_skip(facts: ModelFacts, source: ModelFacts, taken: list[ModelFacts]) -> str | None:
    def bare(model: ModelFacts) -> str:  # a mirror or a folder keeps the name, not the namespace
        return _model_of(model).rpartition("/")[2]

    if not has_name(facts):
        return "it has no name, and so might be the source"
    if bare(facts) == bare(source):
        return "it is the source"
    return "it is in the panel already" if bare(facts) in map(bare, taken) else None


def _renamed(member: Member, taken: list[ModelFacts]) -> Member:
    name, names = member.facts.name, {facts.name for facts in taken}
    labels = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return replace(
        member, facts=replace(member.facts, name=next(n for n in labels if n not in names))
    )


def _model_of(facts: ModelFacts) -> str:
    """The name without the server of "NAME at URL"."""
    return facts.name.partition(" at ")[0].lower()
