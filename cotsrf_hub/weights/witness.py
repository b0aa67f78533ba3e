"""The source's weights, questioned about a growing list of replies."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import InputError
from ..models.local import LocalBackend, LocalModel
from ..records import Reply
from ..stats import check_alpha
from .choices import Choices
from .finding import WeightsFinding, weigh

if TYPE_CHECKING:
    from .reader import Reader

_NEEDS_WEIGHTS = "source_model must be the source's weights: a Hub id, a folder or a LocalModel."


class WeightsWitness:
    """Tells the source's weights from a relative's, by prompts and reply text alone."""

    def __init__(self, source_model: object) -> None:
        self._source = _pinned(source_model)
        self._reader: Reader | None = None
        self._readings: dict[tuple[str, str, str], Choices | None] = {}

    def examine(self, replies: Sequence[Reply], *, alpha: float) -> WeightsFinding:
        """Either firm outcome is a fluke of sampling with chance at most about `alpha`."""
        check_alpha(alpha)
        distinct = {(reply.prompt, reply.response, reply.reasoning): reply for reply in replies}
        for key, reply in distinct.items():
            if key not in self._readings:
                self._readings[key] = self._read(reply)
        return weigh([reading for key in distinct if (reading := self._readings[key])], alpha)

    def _read(self, reply: Reply) -> Choices | None:
        from .reader import Reader

        self._reader = self._reader or Reader(self._source)
        return self._reader.read(reply)


def _pinned(source: object) -> LocalModel:
    """Fails on anything but a model whose configuration can be found. Loads no weights."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        is_file = os.path.isfile(os.path.expanduser(name))  # noqa: PTH111, PTH113
        if is_file or "://" in name or name.startswith(("dataset:", "endpoint:")):
            raise InputError(_NEEDS_WEIGHTS)
        source = LocalModel(source)
    if not isinstance(source, LocalModel):
        raise InputError(_NEEDS_WEIGHTS)
    if source.folder and not (source.folder / "config.json").is_file():
        raise InputError(f"{source.folder} holds no config.json. {_NEEDS_WEIGHTS}")
    backend = LocalBackend(source)
    backend.pin()
    return backend.model
