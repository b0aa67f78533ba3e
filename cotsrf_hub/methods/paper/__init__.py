"""CoTSRF as published (Ren et al., 2025). docs/paper.md lists where this departs from it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ...errors import InputError
from ...fingerprint import Calibration, Extractor, Fingerprint, References
from ...records import Reply
from ...verdict import Finding
from ..learned import LearnedMethod, Sampling
from .options import Options
from .samples import FEWEST_REPLIES, scorable, too_few

if TYPE_CHECKING:
    from .scorer import Scorer

_FEWEST_A_PART = 5
_scorers: WeakKeyDictionary[Fingerprint, "Scorer"] = WeakKeyDictionary()


class Paper(LearnedMethod):
    sampling = Sampling(
        questions=100,
        source_temperatures=(1.5,) * 4,
        benign_temperatures=(1.5,) * 4,
        suspect_temperature=0.7,  # the least: enrolment raises it to the source's temperature
    )
    max_queries = 100
    fewest_samples = 3
    trains_in_parallel = True

    def looks(self, most: int) -> list[int]:
        """One, because a threshold on a divergence is not valid under early stopping."""
        return [most]

    def check_options(self, **options: Any) -> None:
        chosen = Options.of(options)
        from .encoder import describe_pretrained

        describe_pretrained(chosen.encoder)

    def train(
        self, public: References, reserve: References, seed: int, **options: Any
    ) -> tuple[Extractor, Calibration]:
        from .calibration import HeldOut, calibrate
        from .storage import to_extractor
        from .training import train_encoder

        chosen = Options.of(options)
        counts = len(scorable(public)), len(scorable(reserve))
        if sum(counts) < FEWEST_REPLIES or min(counts) < _FEWEST_A_PART:
            raise InputError(
                f"The paper's method needs three different replies of the source to each of "
                f"{FEWEST_REPLIES} questions, {_FEWEST_A_PART} of them reserved, and there are "
                f"{sum(counts)} and {counts[1]}. Sample more, or use the default method."
            )
        encoder, losses = train_encoder(public, chosen, seed)
        held_out = HeldOut.measure(encoder.feature, reserve)
        count = min(sum(counts), self.max_queries)
        calibration = calibrate(held_out, list(reserve.benign), count, chosen.threshold)
        return to_extractor(encoder, held_out, chosen.threshold, losses), calibration

    def objection(self, fingerprint: Fingerprint, prompts: Sequence[str]) -> str | None:
        return too_few(len(scorable(fingerprint.references).keys() & set(prompts)))

    def judge(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        return scorer_of(fingerprint).finding(replies, alpha)


def scorer_of(fingerprint: Fingerprint) -> "Scorer":
    """The loaded extractor, kept with its features for as long as the fingerprint lives."""
    from .scorer import Scorer

    if fingerprint not in _scorers:
        _scorers[fingerprint] = Scorer(fingerprint)
    return _scorers[fingerprint]
