"""The source's weights as a second witness: the same weights, or only a relative?"""

from .finding import WeightsFinding
from .witness import WeightsWitness

__all__ = ["WeightsFinding", "WeightsWitness"]
