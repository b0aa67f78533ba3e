"""`plant_cater`: one call from typical outputs to a mark and the owner's folder."""

from pathlib import Path
from typing import Any

from ...errors import InputError
from ...hub.folder import check_folder
from ...records import ModelFacts
from ...sealing import Folder, seal_keyed
from ..keyed import Key
from .corpus import load_corpus
from .english import DEFAULT_SYNONYMS
from .marking import CaterMark
from .pools import FEWEST_BITS, fit_pools
from .reading import Reader
from .scheme import METHOD, ORDERS, Scheme, packed
from .synonyms import load_synonyms


def plant_cater(
    corpus: Any,
    *,
    out: Folder,
    synonyms: Any = None,
    tagger: str = "lookup",
    order: int = 3,
    max_drift: float = 0.25,
    name: str | None = None,
    seed: int | None = None,
    overwrite: bool = False,
) -> CaterMark:
    """A function from text to marked text, whose choices of synonym a distilled student learns.

    `corpus` is the model's typical, unmarked outputs: a list, a file or a data set. The key and the
    corpus's statistics are saved in `out`. `synonyms` replaces the default English sets. `tagger`
    is "lookup", "hanta" or a registered name, and a word's condition is the tags of up to `order`
    neighbours. No rule moves a word's share of its set in the corpus by more than `max_drift`:
    with more, a mark is found sooner and shows more.
    """
    if not isinstance(order, int) or order not in ORDERS:
        raise InputError(f"order must be one of {ORDERS}, not {order!r}.")
    if not 0 < max_drift <= 1:
        raise InputError(f"max_drift must be above 0 and at most 1, not {max_drift}.")
    check_folder(Path(out), overwrite)
    reader = Reader(
        load_synonyms(DEFAULT_SYNONYMS if synonyms is None else synonyms), tagger, order
    )
    pools = fit_pools(reader, dict.fromkeys(load_corpus(corpus)), max_drift)
    if (bits := sum(pool.bits() for pool in pools)) < FEWEST_BITS:
        raise InputError(
            f"The corpus uses {len(pools)} sets of synonyms often enough, which carry {int(bits)} "
            f"bits of the key, and {FEWEST_BITS} are needed. Give more text (50,000 words is a "
            "start) or synonyms that suit it. Code, JSON and quotations are not counted."
        )
    fingerprint = seal_keyed(
        METHOD,
        Key.new(seed),
        ModelFacts(name or "the marked model", "callable"),
        settings={"tagger": tagger, "order": order, "max_drift": float(max_drift)},
        private_tensors=packed(reader, pools),
        out=out,
        overwrite=overwrite,
    )
    return CaterMark(Scheme(fingerprint))
