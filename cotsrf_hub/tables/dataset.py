"""Data sets on the Hub, named `dataset:org/name[:config][:split]`."""

from typing import Any

from ..errors import InputError
from .fields import listed

PREFIX = "dataset:"


def open_dataset(name: str, default_split: str | None) -> Any:
    """The one split that `name` points to."""
    repo, *parts = name.removeprefix(PREFIX).split(":")
    if not repo or len(parts) > 2:
        raise InputError(f"{name!r} is not of the form dataset:org/name[:config][:split].")

    import datasets

    try:
        configs = datasets.get_dataset_config_names(repo)
        config = "main" if "main" in configs else None  # GSM8K declares no default
        if len(parts) == 2 or (parts and parts[0] in configs):
            config = parts.pop(0)
        splits = datasets.load_dataset(repo, config)
    except Exception as error:  # datasets, its file readers and the Hub share no base class
        cause = " ".join(str(error.__cause__ or error).split())
        raise InputError(f"Cannot load {name}: {cause:.400}") from error
    split = parts[0] if parts else next(iter(splits)) if len(splits) == 1 else default_split
    if split not in splits:
        raise InputError(
            f"{name}: name one of the splits {listed(map(str, splits))}"
            + (f" or one of the configs {listed(configs)}" * (len(configs) > 1))
            + ", as in dataset:org/name[:config][:split]."
        )
    return splits[split]
