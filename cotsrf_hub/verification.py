"""`verify`: ask a suspect in small rounds, and stop as soon as the evidence settles."""

from __future__ import annotations

import logging
import os
from collections import Counter, deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from .collection import Session
from .errors import InputError
from .fingerprint import Fingerprint
from .hub import SearchResult, load_fingerprint
from .hub.reserve import mark_spent, spent_prompts
from .journal import RESUMABLE_FOR, Run, digest
from .methods import get_method
from .models import LocalModel, ModelLike
from .questions import generate_questions, load_questions, with_cot_prompt
from .records import Reply, Request
from .report.identity import fingerprint_hash
from .screening import FEWEST_QUESTIONS, screen
from .verdict import Finding, Outcome, Verdict

if TYPE_CHECKING:
    from .weights import WeightsWitness

logger = logging.getLogger("cotsrf_hub")

FingerprintLike = Fingerprint | SearchResult | str | os.PathLike[str]

_QUESTION = "Does the suspect come from the source model, however disguised?"
_CAVEATS = {
    Outcome.MATCH: (
        "A match cannot rule out a sibling from the same maker, a student distilled from the "
        "source, or an unrelated model that writes more like it than any benign model did.",
    ),
    Outcome.NO_MATCH: (
        "This is no proof of independence: heavy fine-tuning or rewriting can hide a copy.",
    ),
    Outcome.INCONCLUSIVE: (),
}


def verify(
    fingerprint: FingerprintLike,
    suspect: ModelLike,
    *,
    questions: Any = None,
    max_queries: int | None = None,
    alpha: float = 0.05,
    source_model: str | os.PathLike[str] | LocalModel | None = None,
    revision: str | None = None,
    seed: int | None = None,
    resume: bool = True,
    progress: bool = True,
) -> Verdict:
    """Does `suspect` come from the model of `fingerprint` (an object, a folder or a repo id)?

    A live suspect is asked enrolled questions, the owner's reserve first, or else `questions`: a
    count to generate, a list, a file or a data set. A recording is scored whole. `alpha` bounds
    sampling noise only. With `source_model`, the source's weights give a second finding.
    `resume=False` keeps no journal, and takes over no interrupted run's replies.
    """
    rounds = verify_in_rounds(
        load_fingerprint(fingerprint, revision=revision),
        suspect,
        questions=questions,
        max_queries=max_queries,
        alpha=alpha,
        source_model=source_model,
        seed=seed,
        resume=resume,
        progress=progress,
    )
    return deque(rounds, maxlen=1).pop()


def verify_in_rounds(
    fingerprint: FingerprintLike,
    suspect: ModelLike,
    *,
    questions: Any = None,
    max_queries: int | None = None,
    alpha: float = 0.05,
    source_model: str | os.PathLike[str] | LocalModel | None = None,
    seed: int | None = None,
    resume: bool = True,
    progress: bool = True,
) -> Generator[Verdict, None, None]:
    """`verify`, with a verdict after each round. Each is valid if you stop there."""
    check_limits(alpha, max_queries)
    witness = None
    if source_model is not None:
        from .weights import WeightsWitness

        witness = WeightsWitness(source_model)
    with Session(suspect, progress=progress) as session:
        trial = Trial(load_fingerprint(fingerprint), session, alpha, witness)
        if session.recorded is not None:
            if questions is not None:
                raise InputError("The suspect is a recording, so its prompts are the questions.")
            yield trial.verdict(session.recorded)
            return
        given = questions if isinstance(questions, int | None) else load_questions(questions)
        identity = [session.identity, trial.fingerprint.revision, given, max_queries]
        with Run("verify", identity, seed=seed, max_age=RESUMABLE_FOR, resume=resume) as run:
            prompts = trial.plan(given, max_queries, run)
            if objection := trial.method.objection(trial.fingerprint, prompts):
                verdict = trial.explain(Finding(reason=objection, hopeless=True), [])
            else:
                logger.info("Asking %s at most %d questions.", session.facts.name, len(prompts))
                replies: list[Reply] = []
                for size in trial.method.looks(len(prompts)):
                    replies += trial.ask(prompts[len(replies) : size], run)
                    verdict = trial.verdict(replies)
                    if size == len(prompts) or _finished(verdict):
                        break
                    yield verdict
        yield verdict  # after the run has ended, so that a caller who stops here leaves no journal


def check_limits(alpha: float, max_queries: int | None) -> None:
    if not 0 < alpha < 0.5:
        raise InputError(f"alpha must lie between 0 and 0.5, not {alpha}.")
    if max_queries is not None and max_queries < 1:
        raise InputError(f"max_queries must be 1 or more, not {max_queries}.")


def _finished(verdict: Verdict) -> bool:
    weights_open = verdict.weights is not None and verdict.weights.outcome == "inconclusive"
    return verdict.settled and not (weights_open and verdict.outcome != Outcome.NO_MATCH)


def weigh(fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
    """One look at the evidence. It needs no model and no network."""
    method, screened = get_method(fingerprint.manifest.method), screen(replies)
    if screened.shortfall:
        futile = len(replies) >= 2 * FEWEST_QUESTIONS and 2 * len(screened.usable) < len(replies)
        return Finding(reason=screened.shortfall, unusable=screened.unusable, hopeless=futile)
    if objection := method.objection(fingerprint, [reply.prompt for reply in screened.usable]):
        return Finding(reason=objection, unusable=screened.unusable, hopeless=True)
    return replace(method.judge(fingerprint, screened.usable, alpha), unusable=screened.unusable)


@dataclass
class Trial:
    """One suspect against one fingerprint."""

    fingerprint: Fingerprint
    session: Session
    alpha: float
    witness: WeightsWitness | None = None
    looks: int = 1

    def __post_init__(self) -> None:
        self.method = get_method(self.fingerprint.manifest.method)
        self.settings = self.fingerprint.manifest.settings
        self._hash = fingerprint_hash(self.fingerprint)
        self._spent_before = spent_prompts(self.fingerprint)

    def plan(self, questions: list[str] | int | None, most: int | None, run: Run) -> list[str]:
        """The prompts to ask, in order. This fixes the looks, before any reply is seen."""
        self._spent_before -= run.resumed_prompts
        if isinstance(questions, int):
            questions = generate_questions(questions, int(digest(run.seed, "fresh"), 16))
        if questions is None:
            prompts = self.fingerprint.references.prompts
        else:
            prompts = with_cot_prompt(questions) if self.settings.get("cot_prompt") else questions
        if not prompts:
            raise InputError("There are no questions to ask.")
        kinds, resumed = self._kinds(prompts), run.resumed_prompts
        prompts = sorted(
            kinds, key=lambda p: (p not in resumed, kinds[p] != "reserve", digest(run.seed, p))
        )[: most or self.method.max_queries]
        self.looks = len(self.method.looks(len(prompts)))
        return prompts

    def requests(self, prompts: Sequence[str]) -> list[Request]:
        default = self.method.sampling
        temperature = self.settings.get("suspect_temperature", default.suspect_temperature)
        max_tokens = self.settings.get("max_tokens", default.max_tokens)
        return [Request(prompt, 0, temperature, max_tokens) for prompt in prompts]

    def ask(self, prompts: Sequence[str], run: Run) -> list[Reply]:
        if self.session.facts.kind not in ("hub", "folder"):  # those tell nobody what they saw
            mark_spent(self.fingerprint, prompts)
        return self.session.ask(self.requests(prompts), run)

    def verdict(self, replies: Sequence[Reply]) -> Verdict:
        return self.explain(weigh(self.fingerprint, replies, self.alpha / self.looks), replies)

    def explain(self, finding: Finding, replies: Sequence[Reply]) -> Verdict:
        fingerprint, kinds = self.fingerprint, self._kinds([reply.prompt for reply in replies])
        weights = None
        if self.witness and not (screened := screen(replies)).shortfall:
            weights = self.witness.examine(screened.usable, alpha=self.alpha / self.looks)
        first_samples = {r.prompt: r for r in reversed(fingerprint.references.source)}
        return Verdict(
            **vars(finding),
            question=_QUESTION,
            method=fingerprint.manifest.method,
            source=fingerprint.manifest.source,
            suspect=self.session.facts,
            queries=len(replies),
            alpha=self.alpha,
            looks=self.looks,
            fingerprint=fingerprint.repo_id,
            revision=fingerprint.revision,
            fingerprint_hash=self._hash,
            used_reserve=fingerprint.reserve is not None,
            questions=dict(Counter(kinds.values())),
            calibration=fingerprint.manifest.calibration,
            weights=weights,
            caveats=_CAVEATS[finding.outcome],
            notes=tuple(self.session.notes),
            replies=tuple(replies),
            source_replies=tuple(first_samples[p] for p in kinds if p in first_samples),
        )

    def _kinds(self, prompts: Sequence[str]) -> dict[str, str]:
        known = dict.fromkeys(self.fingerprint.references.prompts, "reserve")
        known |= dict.fromkeys(self.fingerprint.public.prompts, "public")
        known |= dict.fromkeys(self._spent_before, "spent reserve")
        return {prompt: known.get(prompt, "fresh") for prompt in prompts}
