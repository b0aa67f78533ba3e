"""What every adapter provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..records import ModelFacts, Reply, Request


class Query(NamedTuple):
    """A request with a seed that no other query of the run has."""

    request: Request
    seed: int


Deliver = Callable[[Query, Reply], None]


class Backend(ABC):
    """A model that can be asked. Creating one loads no weights and sends no query."""

    facts: ModelFacts
    identity: str | None = None  # equal for the same model; None if that cannot be known
    quiet_seconds = 0  # before a progress bar appears

    @abstractmethod
    def answer(self, queries: Sequence[Query], deliver: Deliver) -> None:
        """Deliver each reply as soon as it exists, in any order, never two at the same time."""

    def pin(self) -> None:  # noqa: B027
        """Settle `facts.revision`, so that replies of another revision are not resumed."""

    def remark(self, request: Request, reply: Reply) -> str | None:
        """What the user should know if `reply` was not made as requested."""
        return None

    def close(self) -> None:  # noqa: B027
        """Free weights and connections."""


@dataclass(frozen=True)
class Recording:
    """Replies that were collected earlier."""

    facts: ModelFacts
    replies: list[Reply]
    identity: None = None
