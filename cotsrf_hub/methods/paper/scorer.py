"""From a suspect's replies to a finding: equations 2 to 4, and the threshold."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...divergence import kl_divergence
from ...fingerprint import Fingerprint
from ...records import Reply
from ...verdict import Finding, Outcome
from .samples import by_prompt, scorable, too_few
from .storage import from_extractor

_REMEMBERED_FEATURES = 8192
_REASONS = {
    Outcome.MATCH: "The suspect's replies lie about as near the source's as the source's own do.",
    Outcome.NO_MATCH: "The suspect does not behave like the source as enrolled.",
    Outcome.INCONCLUSIVE: (
        "The divergence lies between the source's own and the benign models': a disguised copy, "
        "a relative and a lookalike can all score here."
    ),
}
_CONSTANT = "The distances between replies are all alike, so they have no density to compare."
_OVERLAP = (
    "With {} replies, the source's held-out divergences overlap a benign model's, so no threshold "
    "tells them apart. More replies or longer training may."
)


class Scorer:
    def __init__(self, fingerprint: Fingerprint) -> None:
        encoder, self._facts = from_extractor(fingerprint.extractor)
        self.feature = lru_cache(_REMEMBERED_FEATURES)(encoder.feature)
        self._samples = scorable(fingerprint.references)

    def distances(self, replies: Sequence[Reply]) -> tuple[np.ndarray, np.ndarray]:
        """Equations 2 and 3, from the first reply to each question that can be scored."""
        rows = [
            (*self._samples[prompt][:3], texts[0])
            for prompt, texts in by_prompt(replies).items()
            if prompt in self._samples
        ]
        own, theirs = (
            np.array([np.linalg.norm(self.feature(r[a]) - self.feature(r[b])) for r in rows], float)
            for a, b in ((0, 1), (2, 3))
        )
        return own, theirs

    def finding(self, replies: Sequence[Reply], alpha: float) -> Finding:
        own, theirs = self.distances(replies)
        if reason := too_few(len(own)):
            return Finding(reason=reason)
        if (divergence := kl_divergence(own, theirs)) is None:
            return Finding(reason=_CONSTANT, hopeless=True)
        lines = self._facts.held_out.lines(len(own), alpha, self._facts.threshold)
        outcome = Outcome.INCONCLUSIVE
        if not lines.overlap and not lines.match <= divergence < lines.no_match:
            outcome = Outcome.MATCH if divergence < lines.match else Outcome.NO_MATCH
        return Finding(
            outcome=outcome,
            reason=_OVERLAP.format(len(own)) if lines.overlap else _REASONS[outcome],
            score=lines.score(divergence),
            threshold=0.0,
            no_match_below=lines.score(lines.no_match),
            statistics={"kl": divergence, "tau": lines.match, "scored": len(own)},
        )
