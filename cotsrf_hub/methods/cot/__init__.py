"""The default method: a model's habits across questions, and its path through each one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...errors import InputError
from ...fingerprint import Calibration, Extractor, Fingerprint, References
from ...prompt_kinds import of_another_kind
from ...records import Reply
from ...text.ngrams import habit_ngrams
from ...text.screening import common_window
from ...verdict import Finding
from ..learned import LearnedMethod, Sampling
from .corpus import Corpus
from .habits import Habits
from .scorer import Scorer

MOST_SCORED = 2000  # long before this, the noise of the references is all that is left
_scorers: WeakKeyDictionary[Fingerprint, dict[int, Scorer]] = WeakKeyDictionary()


class ChainOfThought(LearnedMethod):
    sampling = Sampling(
        questions=96,
        source_temperatures=(0.3, 0.7, 1.0, 1.5),
        benign_temperatures=(0.3, 1.0),
        suspect_temperature=0.3,
    )
    max_queries = 48

    def check_options(self, **options: Any) -> None:
        if options:
            raise InputError(f"The cot method has no option {min(options)!r}.")

    def train(
        self, public: References, reserve: References, seed: int, **options: Any
    ) -> tuple[Extractor, Calibration]:
        from .calibration import calibrate
        from .panel import panel_trust
        from .training import train_extractor

        window = common_window(public.source)
        corpus = Corpus.of(public + reserve, window, habit_ngrams)
        public_prompts = set(public.prompts)
        is_public = np.array([prompt in public_prompts for prompt in corpus.prompt])
        rng = np.random.default_rng(seed)
        extractor = train_extractor(corpus.rows(is_public), rng)
        habits = Habits(extractor, corpus.rows(is_public))
        trust = round(panel_trust(corpus.rows(is_public)), 3)
        calibration = calibrate(habits, trust, corpus, is_public, list(public.benign), rng)
        config = {
            "model_type": "cotsrf-habits",
            "ngrams": len(extractor.keys),
            "noise_directions": extractor.noise.shape[1],
            "characters_read": window,
            "variation": round(habits.variation, 3),
            "panel_trust": trust,
        }
        return Extractor(config, extractor.tensors()), calibration

    def weaknesses(self, extractor: Extractor, calibration: Calibration, benign: int) -> list[str]:
        notes = []
        if benign < 4:
            notes.append(f"with a panel of only {benign}, the threshold is set more cautiously")
        if extractor.config["panel_trust"] < 0.7:
            notes.append(
                "the panel writes very unlike the source, so the threshold is much stricter"
            )
        return notes + super().weaknesses(extractor, calibration, benign)

    def objection(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> str | None:
        if of_another_kind(fingerprint.references.prompts, prompts):
            return (
                "These prompts are of another kind than the enrolled ones, and a model's habits "
                "change with what it is asked."
            )
        return None

    def judge(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        window = common_window(fingerprint.public.source, replies)
        scorers = _scorers.setdefault(fingerprint, {})
        if window not in scorers:
            scorers[window] = Scorer(fingerprint, window)
        sample = replies[:: -(-len(replies) // MOST_SCORED)]
        finding = scorers[window].finding(sample, alpha)
        if len(sample) < len(replies):
            remark = f"An even sample of {len(sample):,} replies was scored, as more add nothing."
            return replace(finding, reason=f"{finding.reason} {remark}")
        return finding
