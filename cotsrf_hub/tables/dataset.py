"""Data sets on the Hub, named `dataset:org/name[:config][:split]`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import InputError
from .fields import listed
from .limits import check_size

PREFIX = "dataset:"


def open_dataset(name: str, default_split: str | None) -> Any:
    """The one split that `name` points to. What can be refused is refused before the download."""
    repo, *parts = name.removeprefix(PREFIX).split(":")
    if not repo or len(parts) > 2:
        raise InputError(f"{name!r} is not of the form dataset:org/name[:config][:split].")

    import datasets

    with _explained(name):
        configs = datasets.get_dataset_config_names(repo)
        config = "main" if "main" in configs else None  # GSM8K declares no default
        if len(parts) == 2 or (parts and parts[0] in configs):
            config = parts.pop(0)
        builder = datasets.load_dataset_builder(repo, config)
    declared = builder.info.splits or {}
    splits = [str(split) for split in declared or builder.config.data_files]
    split = parts[0] if parts else splits[0] if len(splits) == 1 else default_split
    if split not in splits:
        raise InputError(
            f"{name}: name one of the splits {listed(splits)}"
            + (f" or one of the configs {listed(configs)}" * (len(configs) > 1))
            + ", as in dataset:org/name[:config][:split]."
        )
    if declared:
        check_size(name, rows=declared[split].num_examples, size=declared[split].num_bytes)
    with _explained(name):
        builder.download_and_prepare()
        return builder.as_dataset(split)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # datasets, its file readers and the Hub share no base class
        cause = " ".join(str(error.__cause__ or error).split())
        raise InputError(f"Cannot load {name}: {cause:.400}") from error
