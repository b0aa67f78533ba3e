"""Everything random about a mark derives from one secret. Stored marks depend on these bytes."""

import base64
import hashlib
import hmac
import json
import logging
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import safetensors.numpy

from ...errors import FingerprintError, InputError
from ...fingerprint import GUESSABLE_SEEDS, Extractor, Fingerprint

logger = logging.getLogger("cotsrf_hub")


@dataclass(frozen=True, repr=False)
class Key:
    """256 secret bits. Values drawn for different purposes are independent."""

    secret: bytes

    @classmethod
    def new(cls, seed: int | None = None) -> Self:
        if seed is None:
            return cls(secrets.token_bytes(32))
        if abs(seed) < GUESSABLE_SEEDS:
            logger.warning("This seed can be guessed, and so can the key: use it only for trials.")
        return cls(hashlib.sha256(f"cotsrf key {seed}".encode()).digest())

    def uniform(self, purpose: str, names: Iterable[str]) -> np.ndarray:
        """A number in [0, 1) for each name: always the same one, whatever the other names."""
        return _fractions(b"".join(self._mac(purpose, name)[:8] for name in names))

    def stream(self, purpose: str, count: int) -> np.ndarray:
        """`count` numbers in [0, 1). A longer stream begins with the shorter one."""
        return _fractions(hashlib.shake_256(self._mac(purpose)).digest(8 * count))

    def seed(self, purpose: str) -> int:
        """For a library's generator. Its stream may change, so store whatever it draws."""
        return int.from_bytes(self._mac(purpose)[:8]) >> 1

    def bound_to(self, data: bytes) -> Self:
        """A key that changes with `data`, so that nobody can write `data` to suit it."""
        return type(self)(self._mac("bound to", hashlib.sha256(data).hexdigest()))

    def _mac(self, *labels: str) -> bytes:
        return hmac.digest(self.secret, json.dumps(labels).encode(), "sha256")


def secrets_of(
    key: Key, method: str, extractor: Extractor, tensors: dict[str, np.ndarray]
) -> dict[str, str]:
    """What the reserve holds. The published hash covers it, and through it the settings."""
    kept = {"key": key.secret.hex(), "settings": _settings_hash(method, extractor)}
    if tensors:
        packed = safetensors.numpy.save({n: np.asarray(t, order="C") for n, t in tensors.items()})
        kept["tensors"] = base64.b64encode(packed).decode()
    return kept


def key_of(fingerprint: Fingerprint, method: str) -> Key:
    """The key of the owner's copy, which must be one of `method`."""
    if fingerprint.manifest.method != method:
        raise InputError(
            f"This is a {fingerprint.manifest.method} fingerprint, not a {method} key."
        )
    if fingerprint.reserve is None:
        raise InputError(
            f"The {method} method needs the secret key, and this copy of the fingerprint holds "
            "only a commitment to it. Use the owner's folder, or the file that the owner revealed "
            "(reserve=, --reserve)."
        )
    kept = fingerprint.reserve.secrets
    if "key" not in kept or kept.get("settings") != _settings_hash(method, fingerprint.extractor):
        raise FingerprintError("The secret key was not made for this method and these settings.")
    return Key(bytes.fromhex(kept["key"]))


def private_tensors(fingerprint: Fingerprint) -> dict[str, np.ndarray]:
    """Those that were sealed with the key, and are never published."""
    packed = fingerprint.reserve and fingerprint.reserve.secrets.get("tensors")
    return safetensors.numpy.load(base64.b64decode(packed)) if packed else {}


def _settings_hash(method: str, extractor: Extractor) -> str:
    digest = hashlib.sha256(json.dumps([method, extractor.config], sort_keys=True).encode())
    arrays = {name: tensor.tobytes() for name, tensor in extractor.tensors.items()}
    for name, data in sorted((arrays | extractor.files).items()):
        digest.update(name.encode() + hashlib.sha256(data).digest())
    return digest.hexdigest()


def _fractions(data: bytes) -> np.ndarray:
    return (np.frombuffer(data, "<u8") >> 11) / 2**53
