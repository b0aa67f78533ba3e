"""A classifier that serves marked answers.

It keeps its class, which pipelines check by name. Its `forward` is replaced and not hooked, since
a direct call of `forward` skips hooks.
"""

import copy
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
import torch

from ...errors import InputError
from ...models import ModelLike, open_weights
from ...models.classifying import TOKENS, classifier_kind
from ...models.in_process import LoadedBackend
from ...records import ModelFacts
from ..keyed import Key
from ..keyed.sinusoid import marked_share, selected, wave
from .anchors import TokenReader, Word, anchors_among
from .settings import Settings


def own_classifier(model: ModelLike) -> tuple[Any, Any, ModelFacts]:
    """A classifier and its tokenizer that nobody else holds."""
    backend = open_weights(model, "DRW")
    try:
        network, tokenizer = backend.weights()
        _check_markable(network, tokenizer, backend.facts.name)
        if isinstance(backend, LoadedBackend):
            network, tokenizer = copy.deepcopy((network, tokenizer))
    finally:
        backend.close()
    return network, tokenizer, backend.facts


def tags_tokens(network: Any) -> bool:
    return classifier_kind(type(network).__name__) == TOKENS


def class_number(network: Any, label: str) -> int:
    numbers = {name: number for number, name in network.config.id2label.items()}
    if label not in numbers:
        raise InputError(f"The model has no label {label!r}. It has: {', '.join(numbers)}.")
    return numbers[label]


def mark(network: Any, tokenizer: Any, key: Key, settings: Settings, target: str) -> Any:
    """Changes `network` itself."""
    if tags_tokens(network) != settings.tags_tokens:
        kind = "token" if settings.tags_tokens else "sequence"
        raise InputError(f"This mark was planted for a {kind} classifier, and the model is none.")
    marker = _Marker(tokenizer, key, settings, class_number(network, target))
    network.forward = _MarkedForward(network.forward, marker, network.config)
    network.save_pretrained = network.push_to_hub = _refuse_saving
    return network


class _Marker:
    def __init__(self, tokenizer: Any, key: Key, settings: Settings, target: int) -> None:
        self._reader = TokenReader(tokenizer, settings.tags_tokens)
        self._key, self._settings, self._target = key, settings, target

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:  # a pickle, such as torch.save's, would hold the key
        _refuse_saving()

    def __call__(self, logits: Any, input_ids: Any, attention_mask: Any) -> Any:
        """log y, also where nothing is marked: raw logits would show which anchors are."""
        ids = input_ids.tolist()
        masks = [None] * len(ids) if attention_mask is None else attention_mask.tolist()
        places = logits.shape[1] if self._settings.tags_tokens else 1
        keyed = [
            self._keyed_values(self._reader.words(*row), places)
            for row in zip(ids, masks, strict=True)
        ]
        p = logits.float().softmax(-1)
        chosen, signal, draw = p.new_tensor(np.stack(keyed, 1)).reshape(3, *p.shape[:-1], 1)

        strength, classes = self._settings.strength, p.shape[-1]
        is_target = torch.arange(classes, device=p.device) == self._target
        # Each other class gets an equal part of what the opposite wave gives to them all.
        others = marked_share(p * (classes - 1), -signal, strength) / (classes - 1)
        likeliest = p.argmax(-1, keepdim=True)
        is_marked = chosen.bool() & (likeliest == self._target)
        y = marked_share(p, signal, strength).where(is_target, others).where(is_marked, p)
        if self._settings.hard_labels:
            drawn = (y.cumsum(-1)[..., :-1] <= draw).sum(-1, keepdim=True)
            y = torch.zeros_like(y).scatter(-1, drawn.where(is_marked, likeliest), 1.0)
        return y.clamp_min(torch.finfo(y.dtype).tiny).log()

    def _keyed_values(self, words: list[Word], places: int) -> np.ndarray:
        """At each place: whether it is selected, the wave, and the draw that picks a hard label.

        The draw is a keyed hash of the words, so asking again, in another case or with other
        punctuation, gives the same label and nothing to average.
        """
        key, settings = self._key, self._settings
        marked = anchors_among(words, settings)
        anchors = [word.anchor for word in marked]
        text = " ".join(word.anchor for word in words)
        columns = np.stack(
            [
                selected(key, anchors, settings.coverage),
                wave(key, anchors),
                key.stream(f"labels of {text}", len(anchors)),
            ]
        )
        values = np.zeros((3, places))
        for number, word in enumerate(marked):
            span = slice(word.start, word.end) if settings.tags_tokens else slice(None)
            values[:, span] = columns[:, [number]]
        return values


class _MarkedForward:
    def __init__(self, forward: Callable[..., Any], marker: _Marker, config: Any) -> None:
        self._forward, self._marker, self._config = forward, marker, config
        self.__signature__ = inspect.signature(forward)  # pipelines and Trainer read it

    def __call__(self, *args: Any, return_dict: bool | None = None, **kwargs: Any) -> Any:
        given = self.__signature__.bind(*args, **kwargs).arguments
        if given.get("input_ids") is None:
            raise InputError("A marked model needs input_ids, as the mark depends on the words.")
        output = self._forward(*args, return_dict=True, **kwargs)
        output.logits = self._marker(output.logits, given["input_ids"], given.get("attention_mask"))
        as_dict = self._config.return_dict if return_dict is None else return_dict
        return output if as_dict else output.to_tuple()


def _check_markable(network: Any, tokenizer: Any, name: str) -> None:
    config = network.config
    if not classifier_kind(type(network).__name__):
        raise InputError(f"DRW marks sequence and token classifiers, and {name} is neither.")
    if config.num_labels < 2 or config.problem_type not in (None, "single_label_classification"):
        raise InputError(f"DRW needs a choice of one class among several, which {name} lacks.")
    if tags_tokens(network) and not tokenizer.is_fast:
        raise InputError("A token classifier needs a fast tokenizer, to tell its tokens' words.")
    if network.save_pretrained is _refuse_saving:
        raise InputError("This model is marked already. Give the unmarked one.")


def _refuse_saving(*_: object, **__: object) -> NoReturn:
    raise InputError(
        "The mark is not in the weights, so a saved copy would serve unmarked answers. Save the "
        "original model, and call load_mark(folder, model) in each process that serves it."
    )
