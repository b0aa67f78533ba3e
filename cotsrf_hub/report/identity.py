"""One name for a fingerprint, wherever it lies."""

from dataclasses import replace
from hashlib import sha256
from weakref import WeakKeyDictionary

from ..fingerprint import Fingerprint
from ..hub.privacy import public_copy
from ..hub.reserve import commitment
from ..hub.serial import to_json

_hashes: WeakKeyDictionary[Fingerprint, str] = WeakKeyDictionary()


def without_reserve(fp: Fingerprint) -> Fingerprint:
    return replace(fp, reserve=None, reserve_hash=commitment(fp))


def fingerprint_hash(fp: Fingerprint) -> str:
    """A hash of what scoring reads, as published: the same for the owner's copy and the Hub's.

    Saved evidence holds it, so its parts are listed here and do not grow with the classes.
    """
    if fp not in _hashes:
        _hashes[fp] = _hash(public_copy(without_reserve(fp)))
    return _hashes[fp]


def _hash(fp: Fingerprint) -> str:
    calibration, extractor = fp.manifest.calibration, fp.extractor
    facts = [
        [fp.manifest.method, calibration.match_above, calibration.no_match_below],
        [calibration.nearest_benign, fp.reserve_hash, extractor.config],
        {name: sha256(data).hexdigest() for name, data in sorted(extractor.files.items())},
        {
            name: [tensor.dtype.name, tensor.shape, sha256(tensor.tobytes()).hexdigest()]
            for name, tensor in sorted(extractor.tensors.items())
        },
        [
            [(r.prompt, r.response, r.reasoning, r.temperature, r.finish_reason) for r in replies]
            for replies in (fp.public.source, *fp.public.benign.values())
        ],
    ]
    return sha256(to_json(facts)).hexdigest()
