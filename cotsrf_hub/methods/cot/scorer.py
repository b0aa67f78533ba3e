"""From a suspect's replies to a finding."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...divergence import kl_divergence
from ...fingerprint import Fingerprint
from ...records import Reply
from ...stats import with_each_left_out
from ...text.ngrams import Ngrams, habit_ngrams
from ...text.screening import common_window, passages
from ...verdict import Finding, Outcome, decide
from .corpus import SOURCE, Corpus
from .extractor import HabitExtractor
from .habits import Habits
from .paths import Paths, path_ngrams

_CAUTION = 0.25  # standard errors taken off the score, so that thin evidence never ranks high

_REASONS = {
    Outcome.MATCH: "The suspect reasons like the source, more closely than any benign model did.",
    Outcome.NO_MATCH: "The suspect does not behave like the source as enrolled.",
    Outcome.INCONCLUSIVE: "The replies leave both answers open. More queries may settle it.",
}
_BETWEEN = (
    "The suspect resembles the source, but too little to accuse it: a disguised copy, a relative "
    "and a lookalike can all score here."
)


class Scorer:
    """The references, read once and cut to `window` characters."""

    def __init__(self, fingerprint: Fingerprint, window: int) -> None:
        self._extractor = extractor = HabitExtractor.from_tensors(fingerprint.extractor.tensors)
        self._references, self._window = fingerprint.references, window
        self._panel_trust = float(fingerprint.extractor.config.get("panel_trust", 0))
        self._calibration = calibration = fingerprint.manifest.calibration
        # Openings are more alike than whole replies, so a shorter cut leaves less room.
        source = fingerprint.public.source
        usual = min(common_window(source), np.median([len(reply.text) for reply in source]))
        room = max(1 - calibration.match_above, 0) * (1 - min(window / usual, 1) ** 0.5)
        self._line = calibration.match_above + float(room)
        corpus = Corpus.of(self._references, window, habit_ngrams)
        self._habits = Habits(extractor, corpus)
        own = corpus.rows(corpus.model == SOURCE)
        self._own = extractor(own.ngrams)
        self._samples: dict[str, list[int]] = defaultdict(list)
        for row, prompt in enumerate(own.prompt):
            self._samples[prompt].append(row)

    @cached_property
    def _paths(self) -> Paths:
        return Paths(Corpus.of(self._references, self._window, path_ngrams), self._panel_trust)

    def finding(self, replies: Sequence[Reply], alpha: float) -> Finding:
        texts, prompts = passages(replies, self._window), [reply.prompt for reply in replies]
        ngrams = habit_ngrams(texts)
        habit = self._habits.score(ngrams, prompts)
        statistics = {"habit": float(habit.values[0])}
        calibration, line = self._calibration, self._line
        estimates = [habit.estimate()]
        if all(prompt in self._samples for prompt in prompts) and self._paths.covers(prompts):
            path = with_each_left_out(self._paths.score(path_ngrams(texts), prompts))
            statistics["path"] = float(path[0])
            adjustments = self._paths.adjustments(path, line, calibration.nearest_benign)
            estimates = [habit.estimate(added) for added in adjustments]
        if (divergence := self._divergence(ngrams, prompts)) is not None:
            statistics["kl"] = divergence
        # Each end is held within the path's limits by itself, so a limit never hides its noise.
        low, high = interval = tuple(np.median([e.bounds(alpha) for e in estimates], 0).tolist())
        outcome = decide(interval, line, calibration.no_match_below)
        between = calibration.no_match_below < low and high < line
        return Finding(
            outcome=outcome,
            reason=_BETWEEN if between else _REASONS[outcome],
            score=float(np.median([e.value - _CAUTION * e.error for e in estimates])),
            interval=interval,
            threshold=line,
            no_match_below=calibration.no_match_below,
            statistics=statistics,
            hopeless=between,
        )

    def _divergence(self, ngrams: Ngrams, prompts: Sequence[str]) -> float | None:
        """The paper's equations 2 to 4, on questions with three samples of the source."""
        rows = {p: row for row, p in enumerate(prompts) if len(self._samples.get(p, ())) >= 3}
        if not rows:
            return None
        samples = np.array([self._samples[prompt][:3] for prompt in rows])
        first, second, third = (self._own[column] for column in samples.T)
        suspect = self._extractor(ngrams.rows(np.array(list(rows.values()))))
        own, theirs = first - second, third - suspect
        return kl_divergence(*(np.sqrt(gap.row_dots(gap).clip(min=0)) for gap in (own, theirs)))
