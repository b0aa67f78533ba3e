"""How likely an independent model is to give so many targets."""

from dataclasses import dataclass

from scipy import special

from ...stats import at_least
from .targets import possible_targets

_SIGN_OF_TRANSFER = 0.05  # the level at which the benign models' hits are too many for luck
_BOUNDS_SHARE = 0.1  # of alpha: the risk that their true rate lies above its bound


@dataclass(frozen=True)
class Chance:
    """Every target drawn is a trial, also one whose suffix was never found, kept or asked.

    So no way of picking among them, such as keeping those that models like, helps the owner.
    """

    targets: int
    digits: int
    benign_hits: int = 0
    benign_replies: int = 0

    @property
    def by_luck(self) -> float:
        """The most that one guess can achieve, even if it knows all the other targets."""
        return 1 / (possible_targets(self.digits) - self.targets + 1)

    @property
    def transfers(self) -> bool:
        """Whether the benign models showed that suffixes work on others than the source."""
        return at_least(self.benign_hits, self.benign_replies, self.by_luck) <= _SIGN_OF_TRANSFER

    def p_value(self, hits: int, alpha: float) -> float:
        """The one that decides."""
        return self.with_transfer(hits, alpha) if self.transfers else self._p(hits, self.by_luck)

    def with_transfer(self, hits: int, alpha: float) -> float:
        """With the benign hit rate at its Clopper-Pearson upper bound, plus that bound's risk."""
        risk, misses = _BOUNDS_SHARE * alpha, self.benign_replies - self.benign_hits
        bound = float(special.betaincinv(self.benign_hits + 1, misses, 1 - risk)) if misses else 1
        return min(1, self._p(hits, max(bound, self.by_luck)) + risk)

    def hits_needed(self, alpha: float) -> int:
        """One more than there are targets, if no number will do."""
        enough = (hits for hits in range(self.targets + 1) if self.p_value(hits, alpha) <= alpha)
        return next(enough, self.targets + 1)

    def _p(self, hits: int, rate: float) -> float:
        """One hit counts as none: a model that always gives the same number can score it."""
        return at_least(hits, self.targets, rate) if hits > 1 else 1.0
