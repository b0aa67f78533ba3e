"""`load_mark`: a planted watermark, back in the process that serves the model."""

import os
from typing import Any

from .errors import InputError
from .fingerprint import Fingerprint
from .hub import load_fingerprint
from .methods import KeyedMethod, get_method


def load_mark(fingerprint: Fingerprint | str | os.PathLike[str], model: Any = None) -> Any:
    """What `plant_drw`, `plant_ginsew` or `plant_cater` returned, with the same key.

    `fingerprint` is the owner's folder. DRW also needs the `model` to wrap.
    """
    loaded = load_fingerprint(fingerprint)
    method = get_method(loaded.manifest.method)
    if not isinstance(method, KeyedMethod):
        raise InputError(f"This is a {loaded.manifest.method} fingerprint, which holds no mark.")
    method.check(loaded)
    return method.load_mark(loaded, model)
