"""What the methods with a secret key share: one key scheme, and one way to a verdict."""

from .conclusion import conclude
from .keys import Key, key_of, private_tensors
from .measurements import measured, measurement
from .method import KeyedMethod
from .redrawing import redrawn_p_value

__all__ = [
    "Key",
    "KeyedMethod",
    "conclude",
    "key_of",
    "measured",
    "measurement",
    "private_tensors",
    "redrawn_p_value",
]
