"""The extractor: a transformers encoder that turns a reply into one vector."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel, AutoModelForTextEncoding, AutoTokenizer
from transformers.models.auto import modeling_auto

from ...errors import InputError
from ...models.local import bars_only_on_a_terminal, explained
from .options import MOST_TOKENS

_TOKENS_A_BATCH = {"cpu": 1024}  # small batches pad least, and a CPU gains nothing from large ones
_TOKENS_A_GPU_BATCH = 16384


class Encoder(torch.nn.Module):
    def __init__(self, network: Any, tokenizer: Tokenizer, most_tokens: int) -> None:
        super().__init__()
        self.network, self.tokenizer, self.most_tokens = network, tokenizer, most_tokens
        tokenizer.no_padding()
        tokenizer.enable_truncation(most_tokens)
        self.eval()  # in training too: dropout would blur the very distances that are learnt

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text).ids or [self._padding]

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        """One row a text. Texts of like length share a batch, so that little is padding."""
        rows = [self.tokens(text) for text in texts]
        order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
        budget = _TOKENS_A_BATCH.get(self.network.device.type, _TOKENS_A_GPU_BATCH)
        batches, start = [], 0
        while start < len(order):
            end = start + max(1, budget // len(rows[order[start]]))
            batches.append(self._pooled([rows[i] for i in order[start:end]]))
            start = end
        return torch.cat(batches)[np.argsort(order).tolist()]

    @torch.inference_mode()
    def feature(self, text: str) -> np.ndarray:
        """One text by itself, so that its feature never depends on its neighbours."""
        return self([text])[0].cpu().numpy()

    @property
    def _padding(self) -> int:
        return getattr(self.network.config, "pad_token_id", None) or 0

    def _pooled(self, rows: list[list[int]]) -> torch.Tensor:
        width, device = len(rows[0]), self.network.device
        ids = torch.tensor([r + [self._padding] * (width - len(r)) for r in rows], device=device)
        mask = torch.tensor([[1] * len(r) + [0] * (width - len(r)) for r in rows], device=device)
        if self.network.config.model_type == "longformer":
            first = torch.zeros_like(mask)
            first[:, 0] = 1
            states = self.network(ids, attention_mask=mask, global_attention_mask=first)[0]
            return states[:, 0].float()
        states = self.network(ids, attention_mask=mask)[0].float()
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def auto_class(model_type: str) -> Any:
    """What builds a text encoder of this type, or None if the type is not one."""
    if model_type in modeling_auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES:
        return AutoModelForTextEncoding
    return AutoModel if model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES else None


def describe_pretrained(name: str | Path) -> tuple[Any, Any]:
    """The config and the tokenizer, which show without the weights whether it will do."""
    with _explained(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if not auto_class(config.model_type) or config.sub_configs:
            raise ValueError(f"a {config.model_type} model is not a text encoder.")
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not tokenizer.is_fast:
            raise ValueError("its tokenizer cannot be stored as tokenizer.json.")
    return config, tokenizer


def load_pretrained(name: str | Path, most_tokens: int | None) -> Encoder:
    config, tokenizer = describe_pretrained(name)
    with _explained(name), bars_only_on_a_terminal(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)  # a checkpoint may lack a layer, such as the pooler
        network = auto_class(config.model_type).from_pretrained(
            name, dtype="float32", trust_remote_code=False
        )
    backend = tokenizer.backend_tokenizer
    # A sentence encoder's tokenizer says at what length it was trained.
    wanted = most_tokens or (backend.truncation or {}).get("max_length", MOST_TOKENS)
    positions = getattr(config, "max_position_embeddings", MOST_TOKENS + 2) - 2  # RoBERTa skips 2
    return Encoder(network, backend, min(wanted, positions, tokenizer.model_max_length))


def _explained(name: str | Path) -> AbstractContextManager[None]:
    return explained(f"{name} as the encoder", "Cannot use", InputError)
