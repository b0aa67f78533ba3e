"""What is published about a mark."""

from dataclasses import dataclass, fields
from typing import Self

from ...errors import InputError
from ...fingerprint import Fingerprint

NAME = "drw"


@dataclass(frozen=True, kw_only=True)
class Settings:
    strength: float
    coverage: float
    anchor_position: int
    hard_labels: bool
    tags_tokens: bool = False
    classes: int = 2

    def __post_init__(self) -> None:
        if not 0 < self.strength < 0.5:  # from 0.5 on, it would overturn a certain prediction
            raise InputError(f"strength must lie between 0 and 0.5, not {self.strength}.")
        if not 0 < self.coverage <= 1:
            raise InputError(f"coverage must be above 0 and at most 1, not {self.coverage}.")
        if not isinstance(self.anchor_position, int) or self.anchor_position < 0:
            raise InputError(
                f"anchor_position must be a whole number, 0 or more, not {self.anchor_position}."
            )

    @classmethod
    def of(cls, fingerprint: Fingerprint) -> Self:
        config = fingerprint.extractor.config
        return cls(**{field.name: config[field.name] for field in fields(cls)})
