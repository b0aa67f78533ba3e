"""A planted mark, as it is kept in the owner's folder and read back."""

import json
from dataclasses import asdict
from functools import lru_cache

import numpy as np

from ...errors import FingerprintError, InputError
from ...fingerprint import Fingerprint
from ..keyed import key_of, private_tensors
from .conditions import ANYWHERE
from .pools import Pool
from .reading import Reader
from .synonyms import Synonyms, load_synonyms

METHOD = "cater"
ORDERS = (1, 2, 3)
_STORED = "scheme"


def packed(reader: Reader, pools: list[Pool]) -> dict[str, np.ndarray]:
    """The private tensors. The synonyms are among them, so that the default list can change."""
    stored = {
        "synonyms": [asdict(synonyms) for synonyms in reader.thesaurus.sets],
        "pools": [asdict(pool) for pool in pools],
    }
    text = json.dumps(stored, default=np.ndarray.tolist, separators=(",", ":"))
    return {_STORED: np.frombuffer(text.encode(), np.uint8)}


class Scheme:
    """The reader, the pools, and the rule that the key picks from each."""

    def __init__(self, fingerprint: Fingerprint) -> None:
        self.key, config = key_of(fingerprint, METHOD), fingerprint.extractor.config
        try:
            stored = private_tensors(fingerprint)[_STORED].tobytes()
            self.reader, self.pools = _unpacked(stored, config["tagger"], config["order"])
        except InputError:  # such as a tagger that is not installed
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise FingerprintError("The rules that go with the secret key are corrupt.") from error
        draws = self.key.bound_to(stored).stream("rules", len(self.pools))
        self.picks = [int(u * len(pool.rules)) for u, pool in zip(draws, self.pools, strict=True)]


@lru_cache(maxsize=4)
def _unpacked(data: bytes, tagger: str, order: int) -> tuple[Reader, list[Pool]]:
    stored = json.loads(data)
    sets = load_synonyms([Synonyms(**fields) for fields in stored["synonyms"]])
    pools = [
        Pool(
            pool["set_index"], pool["conditions"], np.array(pool["counts"]), np.array(pool["rules"])
        )
        for pool in stored["pools"]
    ]
    for pool in pools:
        conditions, words = len(pool.conditions), len(sets[pool.set_index].words)
        if not (
            pool.counts.shape == (conditions, words)
            and ANYWHERE in pool.conditions
            and pool.counts.min() >= 0
            and pool.rules.shape[1:] == (conditions,)
            and np.isin(pool.rules, range(words)).all()
        ):
            raise ValueError("a pool does not fit its set")
    if order not in ORDERS:
        raise ValueError("no such order")
    return Reader(sets, tagger, order), pools
