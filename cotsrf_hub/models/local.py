"""Models that run on this machine, with transformers."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import CotsrfError, InputError, ModelError
from ..journal import digest
from ..records import ModelFacts
from .classifying import classifier_kind
from .in_process import TOP_K, InProcessBackend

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
    top_k: int | None = TOP_K  # None: sample from the whole vocabulary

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
    """A language model or a classifier, and its tokenizer. A checkpoint's own code never runs."""
    import torch
    import transformers
    from transformers import AutoConfig, AutoTokenizer

    model = model if isinstance(model, LocalModel) else LocalModel(model)
    source = str(model.folder or model.name_or_folder)
    options = {"revision": model.revision, "trust_remote_code": False}
    with explained(source), bars_only_on_a_terminal():
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        device = torch.device(model.device or accelerator or "cpu")
        # Most CPUs only emulate 16-bit arithmetic.
        dtype = model.dtype or ("float32" if device.type == "cpu" else "auto")
        config = AutoConfig.from_pretrained(source, **options)
        tokenizer = AutoTokenizer.from_pretrained(source, **options)
        head = classifier_kind((config.architectures or [""])[0])
        head = head or ("ForSeq2SeqLM" if config.is_encoder_decoder else "ForCausalLM")
        network, loading = getattr(transformers, f"AutoModel{head}").from_pretrained(
            source, dtype=dtype, output_loading_info=True, **options
        )
        if missing := loading["missing_keys"]:  # transformers would fill them in at random
            raise ModelError(f"{source} is no whole language model: it lacks {min(missing)}.")
        return network.to(device), tokenizer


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
def explained(
    source: str, opening: str = "Cannot load the model", kind: type[CotsrfError] = ModelError
) -> Iterator[None]:
    """Gives whatever a loader raises as one line that names the model."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # loaders raise a dozen unrelated types
        reason = " ".join(str(error).split())[:400]
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, which is never run. Serve it and give its URL."
        raise kind(f"{opening} {source}: {reason}") from error


class LocalBackend(InProcessBackend):
    def __init__(self, model: LocalModel) -> None:
        super().__init__(model.top_k, model.batch_size)
        self.model = model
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
            with explained(f"{name} (no such folder here, so taken for a Hub id)"):
                config = hf_hub_download(name, "config.json", revision=self.model.revision)
            commit = Path(config).parent.name
            self.facts = replace(self.facts, revision=commit)
            self.model = replace(self.model, revision=commit)

    def load(self) -> tuple[Any, Any]:
        return load_local(self.model)
