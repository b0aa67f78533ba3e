"""Which of the owner's texts can show the mark, and in what order to ask them.

They are chosen by the unmarked source alone, never by the key, or the test would not be valid.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ...errors import FingerprintError, InputError
from ...fingerprint import Fingerprint
from ...models.classifying import as_response, classify, encode_texts
from ...records import Reply
from ..keyed import Key, key_of
from ..keyed.sinusoid import FEWEST_ANCHORS
from .anchors import TokenReader, Word, anchors_among
from .answers import scores_by_anchor
from .settings import NAME, Settings

_NO_ENTITY = "O"  # servers leave it out of their answers

Probes = dict[str, dict[Word, float]]  # by text: the anchors of one class, with its probability


def choose_probes(
    network: Any, tokenizer: Any, texts: Sequence[str], settings: Settings, target: str | None
) -> list[Reply]:
    """Best first, each with the source's answer for the class to mark."""
    by_class = _sort_into_classes(network, tokenizer, texts, settings)
    counts = {label: len(_frequencies(probes)) for label, probes in by_class.items()}
    if target is None:
        served = [label for label in counts if not settings.tags_tokens or label != _NO_ENTITY]
        target = max(served, key=counts.__getitem__)
    if counts[target] < (needed := math.ceil(FEWEST_ANCHORS / settings.coverage)):
        advice = "" if settings.tags_tokens else ", or an anchor_position at which they vary"
        raise InputError(
            f"The probes that the model calls {target!r} have {counts[target]} different anchor "
            f"words, and {needed} are needed. Give more probes{advice}."
        )
    probes = by_class[target]
    return [Reply(text, _answer(target, probes[text], settings)) for text in _best_first(probes)]


def marked_anchors(probe: Reply, settings: Settings) -> dict[Word, float]:
    """Where the unmarked source gave a stored probe the marked class, and how surely."""
    answers = scores_by_anchor(probe, settings) or {}
    return {word: max(scores.values()) for word, scores in answers.items() if scores}


def wave_key(fingerprint: Fingerprint) -> Key:
    """Bound to the probes, or an owner could write ones on which any model follows the wave."""
    probes = [(probe.prompt, probe.response) for probe in fingerprint.references.source]
    return key_of(fingerprint, NAME).bound_to(json.dumps(probes).encode())


def target_of(fingerprint: Fingerprint) -> str:
    """The marked class. It is kept with the probes, and is as private as they are."""
    for probe in fingerprint.references.source:
        for scores in (scores_by_anchor(probe, Settings.of(fingerprint)) or {}).values():
            for label in scores:
                return label
    raise FingerprintError("This mark has no probes, so its class is unknown.")


def _sort_into_classes(
    network: Any, tokenizer: Any, texts: Sequence[str], settings: Settings
) -> dict[str, Probes]:
    reader = TokenReader(tokenizer, settings.tags_tokens)
    by_class: dict[str, Probes] = {
        label: defaultdict(dict) for label in network.config.id2label.values()
    }
    for place, answer in classify(network, tokenizer, texts, None):
        text = texts[place]
        ids = encode_texts(network, tokenizer, [text])["input_ids"][0].tolist()
        # The model may see other anchors: a word can be unknown to its tokenizer, or cut off.
        seen = {word.anchor for word in anchors_among(reader.words(ids), settings)}
        answers = scores_by_anchor(Reply(text, as_response(answer)), settings) or {}
        for word, scores in answers.items():
            if scores and word.anchor in seen:
                label = max(scores, key=scores.__getitem__)
                by_class[label][text][word] = scores[label]
    return by_class


def _frequencies(probes: Probes) -> Counter[str]:
    return Counter(word.anchor for words in probes.values() for word in words)


def _best_first(probes: Probes) -> list[str]:
    """Each anchor once before any twice, as probes of one anchor count as one.

    Common anchors lead, since a thief's student has seen them most. Of an anchor's texts the
    surest leads, since the student's own doubts are noise.
    """
    frequencies, used, ranks = _frequencies(probes), Counter[str](), {}
    for text in sorted(probes, key=lambda text: -min(probes[text].values())):
        anchors = {word.anchor for word in probes[text]}
        turn = min(used[anchor] for anchor in anchors)
        ranks[text] = turn, -sum(frequencies[a] for a in anchors if used[a] == turn)
        used.update(anchors)
    return sorted(ranks, key=ranks.__getitem__)


def _answer(target: str, words: dict[Word, float], settings: Settings) -> str:
    if not settings.tags_tokens:
        return as_response([{"label": target, "score": p} for p in words.values()])
    return as_response(
        [{"entity": target, "score": p, "start": w.start, "end": w.end} for w, p in words.items()]
    )
