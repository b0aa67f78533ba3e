"""The encoder to and from a fingerprint's files, which may be a stranger's."""

import json
from collections.abc import Iterator
from typing import Any

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator
from tokenizers import Tokenizer
from transformers import CONFIG_MAPPING, PreTrainedConfig

from ...errors import FingerprintError
from ...fingerprint import Extractor
from .calibration import HeldOut
from .encoder import Encoder, auto_class
from .options import MOST_TOKENS

_FACTS, _TOKENIZER = "cotsrf", "tokenizer.json"
# Sizes that cost time or memory which the stored weights do not account for, by part of their name.
_LIMITS = {"layer": 128, "block": 128, "group": 128, "stack": 128, "num_feedforward": 128}
_LIMITS |= {"window": MOST_TOKENS, "chunk": MOST_TOKENS, "": 2**20}
_MOST_BUFFER_VALUES = 2**26
_MOST_MODELS = 256


class Facts(BaseModel):
    """What `config.json` holds beside the encoder's own settings."""

    model_config = ConfigDict(allow_inf_nan=False)

    encoder_tokens: int = Field(ge=1, le=MOST_TOKENS)
    threshold: PositiveFloat | None
    losses: list[float]
    held_out: HeldOut

    @model_validator(mode="after")
    def _resamplable(self) -> "Facts":
        if not self.held_out.source or len(self.held_out.benign) > _MOST_MODELS:
            raise ValueError("its held-out distances are missing, or are too many")
        return self


def to_extractor(
    encoder: Encoder, held_out: HeldOut, threshold: float | None, losses: list[float]
) -> Extractor:
    facts = Facts(
        encoder_tokens=encoder.most_tokens,
        threshold=threshold,
        losses=[round(loss, 4) for loss in losses],
        held_out=held_out,
    )
    config = _architecture(json.loads(encoder.network.config.to_json_string(use_diff=False)))
    return Extractor(
        config | {_FACTS: facts.model_dump(mode="json")},
        {name: tensor.cpu().numpy() for name, tensor in encoder.network.state_dict().items()},
        {_TOKENIZER: encoder.tokenizer.to_str().encode()},
    )


def from_extractor(extractor: Extractor) -> tuple[Encoder, Facts]:
    try:
        facts = Facts.model_validate(extractor.config[_FACTS])
        tokenizer = Tokenizer.from_buffer(extractor.files[_TOKENIZER])
        network = _network(extractor)
        if max(tokenizer.get_vocab().values()) >= network.config.vocab_size:
            raise ValueError("its tokenizer is another model's")
        device = torch.accelerator.current_accelerator(check_available=True)
        encoder = Encoder(network, tokenizer, facts.encoder_tokens).to(device)
        encoder.feature("A trial, so that a broken extractor fails here.")
    except Exception as error:  # transformers and tokenizers raise a dozen unrelated types
        reason = " ".join(str(error).split())[:300]
        raise FingerprintError(f"The fingerprint's extractor is corrupt: {reason}") from error
    return encoder, facts


def _architecture(config: dict[str, Any]) -> dict[str, Any]:
    """Only the model type's own settings. The general ones can name code and kernels to fetch."""
    model_type = config["model_type"]
    if not auto_class(model_type) or CONFIG_MAPPING[model_type].sub_configs:
        raise ValueError(f"{model_type!r} is not a text encoder")
    own = CONFIG_MAPPING[model_type]().to_dict().keys() - PreTrainedConfig().to_dict().keys()
    return {"model_type": model_type} | {key: config[key] for key in sorted(own & config.keys())}


def _network(extractor: Extractor) -> Any:
    settings = _architecture(extractor.config)
    model_type = settings.pop("model_type")
    for key, value in settings.items():
        limit = min(most for part, most in _LIMITS.items() if part in key)
        if any(size > limit for size in _sizes(value)):
            raise ValueError(f"{key} is absurdly large")

    def build() -> Any:
        config = CONFIG_MAPPING[model_type](**settings)
        return auto_class(model_type).from_config(config, trust_remote_code=False)

    with torch.device("meta"):  # takes no memory
        outline = build()
    shapes = {name: tuple(tensor.shape) for name, tensor in outline.state_dict().items()}
    if shapes != {name: tensor.shape for name, tensor in extractor.tensors.items()}:
        raise ValueError("its config does not describe its weights")
    if sum(buffer.numel() for buffer in outline.buffers()) > _MOST_BUFFER_VALUES:
        raise ValueError("its buffers are absurdly large")
    with torch.random.fork_rng([]):
        network = build()
    network.load_state_dict({name: torch.tensor(t) for name, t in extractor.tensors.items()})
    return network


def _sizes(value: Any) -> Iterator[int]:
    if isinstance(value, int):
        yield value
    elif isinstance(value, list | dict):
        yield len(value)
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sizes(item)
