"""The signal of DRW and GINSEW: a share that rises and falls with a secret hash of one word."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...verdict import Curve, Finding
from .conclusion import conclude
from .keys import Key
from .redrawing import redrawn_p_value

FREQUENCY = 16.0  # radians, over phases in [0, 1)
FEWEST_ANCHORS = 32  # that are marked; with fewer, a mark may well be there and not show
_CYCLES = np.linspace(0.1, 40, 400)  # the papers' range
_BAND = 0.005  # cycles on either side of the frequency, for the papers' signal-to-noise ratio


def as_anchor(word: str) -> str:
    """The form of a word that is hashed, so that tokenizers need not agree."""
    return unicodedata.normalize("NFKC", word).casefold()


def wave(key: Key, anchors: Sequence[str]) -> np.ndarray:
    """The signal at each anchor, from -1 to 1."""
    return np.cos(FREQUENCY * key.uniform("phase", anchors))


def selected(key: Key, anchors: Sequence[str], coverage: float) -> np.ndarray:
    """Which anchors are marked, if a share `coverage` of all words is."""
    return key.uniform("selection", anchors) < coverage


def marked_share(share: Any, signal: Any, strength: float) -> Any:
    """The probability of a class or group, once marked. It takes arrays and tensors alike."""
    return (share + strength * (1 + signal)) / (1 + 2 * strength)


def find_sinusoid(
    key: Key,
    anchors: Sequence[str],
    responses: Sequence[float] | np.ndarray,
    alpha: float,
    *,
    coverage: float = 1.0,
    level: float = 0.0,
    read_from: str,
    shortfall: str | None = None,
    **details: Any,
) -> Finding:
    """Do `responses`, one or more, follow the wave of their anchors?

    Nothing about the responses, nor which are given, may depend on phases or selection. Probes of
    one anchor are not independent, so they count as one. `read_from` names the responses, and
    `level` is the height of the wave at which a marked response equals an unmarked one.
    """
    names, group = np.unique(np.array(anchors, object), return_inverse=True)
    words = names.tolist()
    means = np.bincount(group, np.asarray(responses, float)) / np.bincount(group)
    residuals = means - means.mean()
    is_marked = selected(key, words, coverage)

    def decoys(rng: np.random.Generator, count: int) -> np.ndarray:
        size = count, len(words)
        waves = np.cos(np.float32(FREQUENCY) * rng.random(size, np.float32)) - np.float32(level)
        if coverage < 1:
            waves *= rng.random(size, np.float32) < coverage
        return waves @ residuals

    template = is_marked * (wave(key, words) - level)
    observed = float(template @ residuals)
    correlation = observed / max(len(words) * template.std() * residuals.std(), 1e-12)
    needed = int(np.ceil(FEWEST_ANCHORS / coverage))
    if not shortfall and len(words) < needed:
        shortfall = f"Probes with {needed} different anchor words are needed to rule the mark out."
    if not shortfall and np.ptp(means) == 0:
        shortfall = f"The suspect's {read_from} never vary, so they could not show the mark."
    statistics, curves = _periodogram(key.uniform("phase", words)[is_marked], means[is_marked])
    return conclude(
        redrawn_p_value(observed, decoys, key, alpha),
        alpha,
        f"over {len(words)} anchor words, the suspect's {read_from} and the key's wave have a "
        f"correlation of {correlation:.2f}",
        shortfall=shortfall,
        statistics={"anchors": len(words), "correlation": correlation, **statistics},
        curves=curves,
        **details,
    )


def _periodogram(
    phases: np.ndarray, means: np.ndarray
) -> tuple[dict[str, float], tuple[Curve, ...]]:
    """The papers' own statistic. It is shown, and decides nothing, as it is not calibrated."""
    from scipy.signal import lombscargle

    if len(means) < 4 or np.ptp(means) == 0:
        return {}, ()
    own = FREQUENCY / (2 * np.pi)
    band = np.linspace(own - _BAND, own + _BAND, 5)
    power, signal = (
        lombscargle(phases, means - means.mean(), 2 * np.pi * cycles, normalize=True)
        for cycles in (_CYCLES, band)
    )
    curve = Curve(
        title="Lomb\N{EN DASH}Scargle periodogram",
        x_label="Cycles over the key's phases",
        y_label="Normalised power",
        start=float(_CYCLES[0]),
        stop=float(_CYCLES[-1]),
        values=tuple(power.round(4).tolist()),
        expected_at=own,
    )
    return {"signal_to_noise": float(signal.mean() / power.mean())}, (curve,)
