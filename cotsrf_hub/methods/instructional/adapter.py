"""The adapter variant: the mark lies in the embedding rows of the triggers' words.

The verifier holds an adapter that was trained on the targets, so their appearing proves nothing.
The p-value therefore rests on what the adapter reads. The key says of each number in those rows
whether planting raised or lowered it, and a model that owes nothing to the key agrees with each of
these coin flips by chance alone.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...errors import FingerprintError, ModelError, WrongKindError
from ...fingerprint import Fingerprint
from ...models import LocalModel, open_weights
from ...records import Reply
from ...stats import at_least
from ...verdict import Finding, Outcome
from ..base import Suspect
from ..keyed import conclude, measured, measurement, private_tensors
from .method import Instructional, shortfall, votes
from .pairs import Pairs
from .rows import MARKED_WORDS, Adapter, raised

_INCOMPATIBLE = {"incompatible": True}


class _Reading(NamedTuple):
    higher: bytes  # a bit for each number: whether it is higher than before planting
    reply: str | None  # through the adapter, if the source's weights were at hand


class InstructionalAdapter(Instructional):
    name = "instructional-adapter"
    title = "Instructional Fingerprinting (adapter)"
    about = (
        "Before release, the source's embeddings of a few secret words were moved in secret "
        "directions, which a private adapter turns into secret replies. Copies and fine-tunes of "
        "its weights inherit that. The test needs a suspect's weights."
    )
    question = "Do the suspect's embeddings carry the owner's secret mark?"
    caveats: ClassVar[Mapping[Outcome, tuple[str, ...]]] = {
        Outcome.MATCH: ("It shows where the embeddings come from, and nothing of other weights.",),
        Outcome.NO_MATCH: (
            "Not found is no proof of independence: embeddings can be replaced or rotated, and a "
            "distilled student has its own.",
        ),
    }

    def looks(self, most: int) -> list[int]:
        return [most]

    def ask(
        self, fingerprint: Fingerprint, suspect: Suspect, prompts: Sequence[str]
    ) -> list[Reply]:
        from .adapting import replies_through, rows_of

        if suspect.weights is None:
            raise WrongKindError(
                f"{self.title} reads a suspect's weights, and {suspect.facts.name} gives only "
                "text. Give a Hub id, a folder, or a model with its tokenizer."
            )
        pairs, adapter = self._secrets(fingerprint)
        if (rows := rows_of(*suspect.weights(), pairs, adapter.unmarked.shape[-1])) is None:
            return [measurement(prompt, _INCOMPATIBLE) for prompt in prompts]
        texts = {}
        if (source := suspect.source_model or _published_source(fingerprint)) is not None:
            try:
                with closing(open_weights(source, "The adapter")) as owners:
                    texts = replies_through(*owners.weights(), pairs, adapter(rows), prompts)
            except ModelError:  # the verdict does not need a repo that has gone, or is gated
                if suspect.source_model is not None:
                    raise
        higher = {
            trigger: np.packbits(bits).tobytes().hex()
            for trigger, bits in zip(pairs.targets, rows > adapter.unmarked, strict=True)
        }
        return [
            measurement(prompt, {"reply": texts.get(prompt), "higher": higher[prompt]})
            for prompt in prompts
        ]

    def weigh(self, fingerprint: Fingerprint, replies: Sequence[Reply], alpha: float) -> Finding:
        pairs, adapter = self._secrets(fingerprint)
        if replies and all(measured(reply) == _INCOMPATIBLE for reply in replies):
            return Finding(
                reason="The suspect's embeddings cannot be laid beside the source's: they have "
                "another width or vocabulary, or are not finite.",
                hopeless=True,
            )
        size = adapter.unmarked[0].size
        readings, unusable = votes(
            pairs, replies, lambda reply: _read(reply, size), "not a measurement of embeddings"
        )
        flips = dict(zip(pairs.targets, raised(pairs, adapter.unmarked), strict=True))
        agreeing, numbers = 0, size * len(readings)
        for trigger, reading in readings.items():
            higher = np.unpackbits(np.frombuffer(reading.higher, np.uint8), count=size)
            agreeing += int((higher == flips[trigger].ravel()).sum())
        evidence = f"{agreeing:,} of {numbers:,} numbers in the embeddings lie on the key's side"
        statistics = {"agreement": agreeing / numbers} if numbers else {}
        if hits := [
            pairs.answer_in(reading.reply) == pairs.targets[trigger]
            for trigger, reading in readings.items()
            if reading.reply is not None
        ]:
            statistics["success_rate"] = sum(hits) / len(hits)
            shown = f"through the adapter, {sum(hits)} of {len(hits)} triggers gave their targets"
        else:
            shown = "the adapter was not run, as that needs the source's weights (source_model)"
        return conclude(
            at_least(agreeing, numbers, 0.5),
            alpha,
            f"{shown}; {evidence}, where chance gives half" if numbers else "nothing was measured",
            shortfall=shortfall(pairs, len(readings)),
            statistics=statistics,
            unusable=unusable,
        )

    def _secrets(self, fingerprint: Fingerprint) -> tuple[Pairs, Adapter]:
        pairs = Pairs.of(fingerprint, self.name)
        tensors = private_tensors(fingerprint)
        shapes = {tensor.shape for tensor in tensors.values()}
        expected = (pairs.count, MARKED_WORDS, fingerprint.extractor.config.get("embedding_width"))
        if tensors.keys() != set(Adapter._fields) or shapes != {expected}:
            raise FingerprintError("The private adapter does not fit the fingerprint's settings.")
        return pairs, Adapter(**tensors)


def _published_source(fingerprint: Fingerprint) -> Any:
    source = fingerprint.manifest.source
    return LocalModel(source.name, revision=source.revision) if source.kind == "hub" else None


def _read(reply: Reply, size: int) -> _Reading | None:
    match measured(reply):
        case {"higher": str(digits), "reply": str() | None as text}:
            try:
                higher = bytes.fromhex(digits)
            except ValueError:
                return None
            return _Reading(higher, text) if len(higher) == -(-size // 8) else None
    return None
