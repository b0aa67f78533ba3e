"""Giving the tests to a model whose weights are at hand."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from ...journal import digest
from ...models.classifying import label_scores, read_answer
from ...records import Reply
from ..base import Suspect
from ..keyed import measurement
from .casebook import Suite
from .probe import Probe

_LISTED_TOKENS = 16
_DECIMALS = 4


def examine(model: Suspect, suite: Suite, prompts: Sequence[str]) -> list[Reply]:
    """One measurement a prompt. A seed's also holds the neurons' response to its neuron case."""
    assert model.weights is not None
    replies = model.ask(suite.requests(prompts))
    network, tokenizer = model.weights()
    if network.config.is_encoder_decoder:
        return replies
    probe = Probe(network, tokenizer)
    outside = _labels(probe, suite, replies) if suite.labels else _next_tokens(probe, replies)
    inside = _inside(probe, suite)
    return [
        measurement(prompt, values | inside.get(prompt, {}))
        for prompt, values in zip(prompts, outside, strict=True)
    ]


def _labels(probe: Probe, suite: Suite, replies: Sequence[Reply]) -> list[dict[str, Any]]:
    """Renamed labels go by their places."""
    own, wanted = ({name.casefold() for name in names} for names in (probe.labels, suite.labels))
    if len(probe.labels) != len(suite.labels):
        return [{} for _ in replies]
    names = dict(zip(probe.labels, probe.labels if own == wanted else suite.labels, strict=True))
    return [
        {"scores": {names[label]: p for label, p in label_scores(read_answer(reply)).items()}}
        for reply in replies
    ]


def _next_tokens(probe: Probe, replies: Sequence[Reply]) -> list[dict[str, Any]]:
    """Tokens go by their text, which other tokenizers may share."""
    chances = probe.run(probe.scores, [probe.encode(reply.prompt) for reply in replies]).exp()
    best = chances.topk(min(_LISTED_TOKENS, chances.shape[1]))
    values = []
    for reply, tokens, row in zip(replies, best.indices, best.values.tolist(), strict=True):
        scores: dict[str, float] = {}
        for text, p in zip(probe.tokenizer.batch_decode(tokens[:, None]), row, strict=True):
            scores[text.strip()] = min(1, round(scores.get(text.strip(), 0) + p, _DECIMALS))
        values.append({"text": reply.text, "scores": scores})
    return values


def _inside(probe: Probe, suite: Suite) -> dict[str, dict[str, Any]]:
    config = probe.config
    build = {
        "family": config.model_type,
        "size": f"{config.num_hidden_layers} layers of {config.hidden_size}",
        "tokenizer": digest([probe.tokenizer.tokenize(prompt) for prompt in suite.prompts]),
    }
    arrays = {}
    if probe.mlps and suite.width:
        rows = [probe.encode(case.exciting) for case in suite.cases]
        outputs = probe.run(partial(probe.neurons, suite.layer), rows).double()
        # A few loud neurons would otherwise decide every metric.
        outputs = (outputs - outputs.mean(0)) / outputs.std(0).clamp(min=1e-6)
        arrays["gram"] = outputs @ outputs.T / outputs.shape[1]
        build["neurons"] = str(outputs.shape[1])  # so that its peers have all its metrics
        if outputs.shape[1] == suite.width:
            arrays["neurons"] = outputs[:, [case.neuron for case in suite.cases]]
    rounded = {name: torch.round(a, decimals=_DECIMALS).tolist() for name, a in arrays.items()}
    return {
        case.seed: {"build": build} | {name: array[number] for name, array in rounded.items()}
        for number, case in enumerate(suite.cases)
    }
