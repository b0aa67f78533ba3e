"""Models that run on this machine, with transformers."""

import gc
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError, ModelError
from ..journal import digest
from ..records import ModelFacts, Reply, Request
from .base import Backend, Deliver, Query
from .reasoning import THINK_TAG

_HUB_ID = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}")


@dataclass(frozen=True)
class LocalModel:
    """A Hub id or a folder, with its settings. None means: choose for this machine.

    Sampling uses the temperature and `top_k` alone, whatever the checkpoint's own settings say.
    """

    name_or_folder: str | os.PathLike[str]
    _: KW_ONLY
    revision: str | None = None
    device: str | None = None
    dtype: str | None = None
    batch_size: int | None = None
    top_k: int | None = 50  # None: sample from the whole vocabulary

    def __post_init__(self) -> None:
        for option, value in {"batch_size": self.batch_size, "top_k": self.top_k}.items():
            if value is not None and value < 1:
                raise InputError(f"{option} must be 1 or more, or None, not {value}.")

    @property
    def folder(self) -> Path | None:
        """The model's folder, or None for a Hub id."""
        name = self.name_or_folder
        if name and os.path.isdir(path := Path(name).expanduser()):  # noqa: PTH112
            return path.resolve()
        if isinstance(name, str) and _HUB_ID.fullmatch(name):
            return None
        # What follows "?" or precedes "@" in a mistyped URL may be a key.
        shown = os.fspath(name).partition("?")[0].rpartition("@")[2]
        raise InputError(
            f"No such file or folder: {shown!r}. Nor is it a Hub id (org/name) "
            "or a URL (http:// or https://)."
        )


def load_local(model: LocalModel | str | os.PathLike[str]) -> tuple[Any, Any]:
    """The transformers model and its tokenizer. Code that comes with a checkpoint never runs."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

    model = model if isinstance(model, LocalModel) else LocalModel(model)
    source = str(model.folder or model.name_or_folder)
    options = {"revision": model.revision, "trust_remote_code": False}
    with _explained(source), bars_only_on_a_terminal():
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        device = torch.device(model.device or accelerator or "cpu")
        # Most CPUs only emulate 16-bit arithmetic.
        dtype = model.dtype or ("float32" if device.type == "cpu" else "auto")
        config = AutoConfig.from_pretrained(source, **options)
        tokenizer = AutoTokenizer.from_pretrained(source, **options)
        auto_model = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        network, loading = auto_model.from_pretrained(
            source, dtype=dtype, output_loading_info=True, **options
        )
        if missing := loading["missing_keys"]:  # transformers would fill them in at random
            raise ModelError(f"{source} is no whole language model: it lacks {min(missing)}.")
        return network.to(device), tokenizer


def encode_prompt(tokenizer: Any, prompt: str) -> list[int]:
    """The tokens that a reply follows: one user turn or, with no template, the bare prompt."""
    if not tokenizer.chat_template:
        return tokenizer.encode(prompt)
    turn = [{"role": "user", "content": prompt}]
    return tokenizer.apply_chat_template(turn, add_generation_prompt=True, return_dict=False)


@contextmanager
def bars_only_on_a_terminal() -> Iterator[None]:
    from transformers.utils.logging import set_tqdm_hook

    def hook(factory: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        options = {"disable": None, "leave": False, **options}
        return users_hook(factory, args, options) if users_hook else factory(*args, **options)

    users_hook = set_tqdm_hook(hook)
    try:
        yield
    finally:
        set_tqdm_hook(users_hook)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # loaders raise a dozen unrelated types
        reason = " ".join(str(error).split())[:400]
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, which is never run. Serve it and give its URL."
        raise ModelError(f"Cannot load the model {source}: {reason}") from error


class LocalBackend(Backend):
    def __init__(self, model: LocalModel) -> None:
        self.model = model
        self._loaded: tuple[Any, Any] | None = None
        self._batch_size = model.batch_size
        if folder := model.folder:
            self.facts = ModelFacts(folder.name, "folder")
            weights = [*folder.glob("*.safetensors"), *folder.glob("*.bin")]
            version: object = sorted((file.name, file.stat().st_mtime_ns) for file in weights)
        else:
            self.facts = ModelFacts(str(model.name_or_folder), "hub")
            version = model.revision
        self.identity = digest(str(folder or self.facts.name), version, model.dtype, model.top_k)

    def pin(self) -> None:
        if self.facts.kind == "hub" and self.facts.revision is None:
            from huggingface_hub import hf_hub_download

            name = self.facts.name
            with _explained(f"{name} (no such folder here, so taken for a Hub id)"):
                config = hf_hub_download(name, "config.json", revision=self.model.revision)
            commit = Path(config).parent.name
            self.facts = replace(self.facts, revision=commit)
            self.model = replace(self.model, revision=commit)

    def load(self) -> tuple[Any, Any]:
        return load_local(self.model)

    def encode(self, tokenizer: Any, prompt: str) -> list[int]:
        return encode_prompt(tokenizer, prompt)

    def answer(self, queries: Sequence[Query], deliver: Deliver) -> None:
        from .sampling import Row, Sampler

        self._loaded = self._loaded or self.load()
        network, tokenizer = self._loaded
        ends = network.generation_config.eos_token_id
        stop_tokens = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        hidden_tokens = {
            number
            for number, token in tokenizer.added_tokens_decoder.items()
            if token.special and not THINK_TAG.fullmatch(token.content)
        }
        sampler = Sampler(network, stop_tokens, self.model.top_k, self._batch_size)
        prompts = {query.request.prompt for query in queries}
        encoded = {prompt: tuple(self.encode(tokenizer, prompt)) for prompt in prompts}
        rows = {}
        for query in queries:
            request = query.request
            tokens = encoded[request.prompt]
            room = sampler.room_after(len(tokens))
            if not tokens or room < 1:
                raise InputError(
                    f"{self.facts.name} cannot answer a prompt of {len(tokens)} tokens, as it is "
                    f"empty or fills the model's context: {request.prompt[:40]!r}"
                )
            rows[Row(tokens, request.temperature, min(request.max_tokens, room), query.seed)] = (
                query
            )
        for row, written, finish_reason in sampler.sample(list(rows)):
            request = rows[row].request
            visible = [token for token in written if token not in hidden_tokens]
            reply = Reply(
                request.prompt,
                tokenizer.decode(visible, clean_up_tokenization_spaces=False),
                request.sample,
                temperature=request.temperature,
                top_k=self.model.top_k,
                max_tokens=row.max_tokens,
                finish_reason=finish_reason,
                model=self.facts.name,
            )
            deliver(rows[row], reply)
        self._batch_size = sampler.batch_size

    def remark(self, request: Request, reply: Reply) -> str | None:
        if reply.max_tokens != request.max_tokens:
            return f"some prompts left room for fewer than {request.max_tokens} tokens of reply"
        return None

    def close(self) -> None:
        if self._loaded:
            from .sampling import free_device_memory

            self._loaded = None
            gc.collect()
            free_device_memory()
