"""Marking a model's replies as it writes them."""

import copy
from collections.abc import Sequence
from typing import Self

import torch
from transformers import LogitsProcessor

from ...errors import InputError
from ..keyed.sinusoid import marked_share, wave
from .scheme import Scheme

_MOST_GAIN = 4  # so that a half with no fitting token is not forced on the model
_TELL = "Name the users' messages: logits_processor=[mark.for_prompts(messages)]."


class GinsewProcessor(LogitsProcessor):
    """Moves probability between two secret halves of the vocabulary, by each prompt's anchor.

    Give it to `generate` as `logits_processor=[mark]`, for any number of calls.
    """

    supports_continuous_batching = False

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        halves = torch.from_numpy(scheme.halves)
        self._members = torch.stack([halves > 0, halves < 0]).float()
        self._fewest_scores = int(self._members.sum())
        self._told: torch.Tensor | None = None
        self._last_step: tuple[torch.Tensor, torch.Tensor] | None = None  # rows, and their signals

    def for_prompts(self, prompts: Sequence[str]) -> Self:
        """A processor for one batch, given each user's last message as written, in order.

        An encoder-decoder model needs it, as `generate` shows a processor only the reply.
        """
        if isinstance(prompts, str) or not prompts or not all(isinstance(p, str) for p in prompts):
            raise InputError("for_prompts takes a list of texts, one for each input of the batch.")
        told = copy.copy(self)
        told._told = self._signals_of(prompts)
        return told

    @torch.no_grad()
    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        settings, members = self._scheme.settings, self._members_for(scores)
        signals = self._signals(input_ids).to(scores.device)[:, None]
        chances = scores.softmax(-1, dtype=torch.float32)
        # Collision entropy: unlike Shannon's, a long tail behind one sure token does not raise it.
        entropies = -2 * torch.linalg.vector_norm(chances, dim=-1, keepdim=True).log()
        masses = (members @ chances.T).T
        shares = masses / masses.sum(-1, keepdim=True)
        marked = marked_share(shares, torch.cat([signals, -signals], -1), settings.strength)
        marked = marked.clamp(1 - _MOST_GAIN * shares.flip(-1), _MOST_GAIN * shares)
        # An empty half, or a row with no anchor, gives NaN and is left alone.
        shifts = (marked / shares).log().nan_to_num(0) * (entropies >= settings.min_entropy)
        # Into the spent buffer: this is a third of the cost of a matrix product into a new one.
        shifted = torch.addcmul(scores, shifts[:, :1], members[0], out=chances)
        return shifted.addcmul_(shifts[:, 1:], members[1]).to(scores.dtype)

    def _members_for(self, scores: torch.Tensor) -> torch.Tensor:
        """Models pad their vocabularies. The padding is in neither half."""
        members, width = self._members, scores.shape[-1]
        if width < self._fewest_scores:
            raise InputError(
                f"The model scores only {width} tokens: the mark was planted for another tokenizer."
            )
        if members.shape[-1] != width or members.device != scores.device:
            members = torch.nn.functional.pad(members, (0, width - members.shape[-1]))
            self._members = members = members.to(scores.device)
        return members

    def _signals(self, rows: torch.Tensor) -> torch.Tensor:
        if self._told is not None:
            copies, left_over = divmod(len(rows), len(self._told))  # beams, or returned sequences
            if left_over:
                raise InputError(f"{len(self._told)} prompts do not fit {len(rows)} rows.")
            return self._told.repeat_interleave(copies)
        signals = self._inherited(rows)
        if signals is None:
            signals = self._signals_of(self._messages(rows.tolist())).to(rows.device)
        self._last_step = rows.clone(), signals
        return signals

    def _inherited(self, rows: torch.Tensor) -> torch.Tensor | None:
        """The last step's signals, if each row is one of its rows and a token. Beams move about."""
        if self._last_step is None:
            return None
        (earlier, signals), stems = self._last_step, rows[:, :-1]
        if earlier.shape != stems.shape or earlier.device != stems.device:
            return None
        if torch.equal(earlier, stems):
            return signals
        parents = (stems.sum(-1)[:, None] - earlier.sum(-1)).abs().argmin(-1)
        return signals[parents] if torch.equal(earlier[parents], stems) else None

    def _messages(self, rows: list[list[int]]) -> list[str]:
        settings, tokenizer = self._scheme.settings, self._scheme.tokenizer
        texts = [tokenizer.decode(row, skip_special_tokens=not settings.turns) for row in rows]
        if settings.encoder_decoder or not any(texts):
            raise InputError(
                f"The mark cannot see the prompts of an encoder-decoder, nor embeddings. {_TELL}"
            )
        if settings.turns is None:
            return texts
        messages = [m for text in texts if (m := settings.turns.last_message(text)) is not None]
        if len(messages) < len(rows):
            raise InputError(
                f"An input has no user's turn in the chat template that the mark knows. {_TELL}"
            )
        return messages

    def _signals_of(self, messages: Sequence[str]) -> torch.Tensor:
        key, anchors = self._scheme.key, map(self._scheme.anchor, messages)
        signals = [wave(key, [anchor])[0] if anchor else torch.nan for anchor in anchors]
        return torch.tensor(signals, dtype=torch.float32)
