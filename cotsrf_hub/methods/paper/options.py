"""The method's own arguments to `enroll`."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from ...errors import InputError
from ...extras import require

MOST_TOKENS = 4096


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    encoder: str | Path = "allenai/longformer-base-4096"
    encoder_tokens: int | None = Field(None, ge=8, le=MOST_TOKENS)  # None: the encoder's limit
    threshold: PositiveFloat | None = None  # None: calibrate one for each number of replies
    epochs: PositiveInt | None = None  # None: stop early
    patience: PositiveInt = 2
    batch_size: PositiveInt = 4  # triplets a step, in each process
    learning_rate: PositiveFloat | None = None  # None: by the encoder's width
    mixed_precision: bool | None = None  # None: bfloat16, on a GPU that has it
    checkpoint_seconds: float = Field(300, ge=0)

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        require("accelerate", "The paper's method")
        try:
            return cls(**options)
        except ValidationError as error:
            first = error.errors()[0]
            name = first["loc"][0]
            if first["type"] == "extra_forbidden":
                raise InputError(f"The paper method has no option {name!r}.") from None
            raise InputError(f"{name} cannot be {first['input']!r}. {first['msg']}.") from None
