"""`plant_drw`: one call from a classifier to its marked copy and the owner's folder."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...hub.folder import check_folder
from ...models import ModelLike
from ...questions import load_questions
from ...sealing import Folder, seal_keyed
from ..keyed import Key
from .marking import class_number, mark, own_classifier, tags_tokens
from .probes import choose_probes, target_of, wave_key
from .settings import NAME, Settings


def plant_drw(
    model: ModelLike,
    probes: Any,
    *,
    out: Folder,
    hard_labels: bool = False,
    target_label: str | None = None,
    strength: float = 0.2,
    coverage: float = 0.5,
    anchor_position: int = 1,
    name: str | None = None,
    seed: int | None = None,
    overwrite: bool = False,
) -> Any:
    """A copy of the classifier `model`, whose logits are the logarithms of marked probabilities.

    `probes` are private texts like those that the model is asked: a list, a file or a data set.
    They go into the folder `out` with the key, for `verify` and `load_mark`. With `hard_labels`,
    one label gets all the probability. `target_label` is the class to mark, by default the one
    with the most anchor words. A share `coverage` of all words is marked; a text's anchor is its
    word at `anchor_position`, counted from 0, and a tagged token's is its own word.
    """
    settings = Settings(
        strength=strength,
        coverage=coverage,
        anchor_position=anchor_position,
        hard_labels=hard_labels,
    )
    check_folder(Path(out), overwrite)
    texts = list(dict.fromkeys(load_questions(probes)))
    network, tokenizer, source = own_classifier(model)
    if target_label is not None:
        class_number(network, target_label)
    settings = replace(
        settings, tags_tokens=tags_tokens(network), classes=network.config.num_labels
    )
    fingerprint = seal_keyed(
        NAME,
        Key.new(seed),
        replace(source, name=name or source.name),
        settings=asdict(settings),
        probes=choose_probes(network, tokenizer, texts, settings, target_label),
        out=out,
        overwrite=overwrite,
    )
    return mark(network, tokenizer, wave_key(fingerprint), settings, target_of(fingerprint))
