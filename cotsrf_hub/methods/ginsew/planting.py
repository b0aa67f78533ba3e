"""`plant_ginsew`: a new key, and the processor that applies it."""

from __future__ import annotations

import math
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from ...hub.folder import check_folder
from ...models.local import LocalBackend, LocalModel, explained
from ...records import ModelFacts
from ...sealing import Folder, seal_keyed
from ..keyed import Key
from .anchors import COMMON_WORDS, words_of
from .scheme import BOILERPLATE, METHOD, TOKENIZER, Scheme
from .turns import turns_of

if TYPE_CHECKING:
    from .processor import GinsewProcessor

_MERGED = (
    "the chat template merges a system prompt into the user's message, so serve any input that has "
    "one with mark.for_prompts"
)


def plant_ginsew(
    tokenizer: Any,
    *,
    out: Folder,
    name: str | None = None,
    strength: float = 0.2,
    min_entropy: float = 0.5,
    boilerplate: str = "",
    seed: int | None = None,
    overwrite: bool = False,
) -> GinsewProcessor:
    """A processor for `generate(logits_processor=[...])`, whose mark a distilled student learns.

    `tokenizer` is the served model's, or that model's Hub id or folder. The key is saved in `out`.
    `strength` is the paper's epsilon. Steps with less than `min_entropy` nats of collision entropy
    are left alone. No word of `boilerplate`, which stays private, is ever an anchor.
    """
    if not 0 < strength <= 1:
        raise InputError(f"strength must be above 0 and at most 1, not {strength}.")
    if not 0 <= min_entropy < math.inf:
        raise InputError(f"min_entropy must be 0 or more, not {min_entropy}.")
    if not isinstance(boilerplate, str):
        raise InputError("boilerplate is one text, such as the instruction that all prompts share.")
    check_folder(Path(out), overwrite)
    source, encoder_decoder = ModelFacts("the marked model", "loaded"), None
    if isinstance(tokenizer, str | os.PathLike):
        source, tokenizer, encoder_decoder = _load(LocalModel(tokenizer))
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(
            "plant_ginsew takes a transformers tokenizer that has a tokenizer.json, or a model's "
            f"Hub id or folder, not a {type(tokenizer).__name__}."
        )
    turns, merges = turns_of(tokenizer) if tokenizer.chat_template else (None, False)
    if encoder_decoder is None:  # only an encoder's input is closed with a special token
        encoder_decoder = not turns and tokenizer.encode("a")[-1] in _closers(tokenizer)
    own_words = " ".join(words_of(boilerplate)).encode()
    fingerprint = seal_keyed(
        METHOD,
        Key.new(seed),
        replace(source, name=name or source.name),
        settings={"strength": float(strength), "min_entropy": float(min_entropy)},
        config={
            "common_words": COMMON_WORDS.split(),
            "encoder_decoder": encoder_decoder,
            "turns": asdict(turns) if turns else None,
        },
        files={TOKENIZER: tokenizer.backend_tokenizer.to_str().encode()},
        private_tensors={BOILERPLATE: np.frombuffer(own_words, np.uint8)} if own_words else None,
        notes=[_MERGED] * merges,
        out=out,
        overwrite=overwrite,
    )
    from .processor import GinsewProcessor

    return GinsewProcessor(Scheme(fingerprint))


def _closers(tokenizer: Any) -> set[int]:
    """The special tokens that the letter "a" is not itself read as."""
    return set(tokenizer.all_special_ids) - set(tokenizer.encode("a", add_special_tokens=False))


def _load(model: LocalModel) -> tuple[ModelFacts, Any, bool]:
    """What to call the model, its tokenizer, and whether it is an encoder-decoder."""
    from transformers import AutoConfig, AutoTokenizer

    source = str(model.folder or model.name_or_folder)
    with explained(source):
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    return LocalBackend(model).facts, tokenizer, config.is_encoder_decoder
