"""How often a key that was never planted finds its mark."""

from collections.abc import Sequence
from dataclasses import replace

from cotsrf_hub import Fingerprint, Reply
from cotsrf_hub.methods import get_method
from cotsrf_hub.methods.keyed import Key

LEVEL, KEYS = 0.05, 200


def wrong_key_rate(fingerprint: Fingerprint, replies: Sequence[Reply]) -> float:
    """The share of `KEYS` other keys, with the same settings, that give p of `LEVEL` or less."""
    method, reserve = get_method(fingerprint.manifest.method), fingerprint.reserve
    assert reserve is not None
    found = 0
    for number in range(KEYS):
        secrets = reserve.secrets | {"key": Key.new(2**64 + number).secret.hex()}
        other = replace(fingerprint, reserve=replace(reserve, secrets=secrets))
        p_value = method.weigh(other, replies, LEVEL).p_value
        assert p_value is not None, "the replies could not be scored"
        found += p_value <= LEVEL
    return found / KEYS
