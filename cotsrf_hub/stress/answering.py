"""Each attacked copy's replies, with one model in memory at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..collection import Session
from ..journal import Run, digest
from ..models.base import Backend
from ..models.local import LocalBackend
from ..records import Reply, Request
from ..tuning.examples import prefixed
from .attacks import Attack
from .copies import LocalCopy
from .editing import PARAPHRASE_PROMPT
from .lora import fine_tune


@dataclass
class Answering:
    source: Backend
    requests: list[Request]
    run: Run
    data: list[Reply]
    paraphraser: Backend | None
    progress: bool
    details: dict[str, str] = field(default_factory=dict)  # by attack
    _plain: dict[Request, Reply] = field(default_factory=dict)

    def ask_source(self, attacks: Sequence[Attack]) -> None:
        """One batch serves the control, every temperature, and every edit of the text."""
        requests = list(dict.fromkeys(r for attack in attacks for r in self._requests(attack)))
        self._plain = dict(zip(requests, self._ask(self.source, requests), strict=True))

    def replies(self, attack: Attack) -> list[Reply]:
        if isinstance(self.source, LocalBackend) and (attack.needs_weights or attack.system):
            return self._of_local_copy(self.source, attack)
        if system := attack.system:
            self.details[attack.name] = "sent at the start of the user's message"
            requests = [replace(r, prompt=prefixed(system, r.prompt)) for r in self.requests]
            answered = zip(self.requests, self._ask(self.source, requests), strict=True)
            return [replace(reply, prompt=request.prompt) for request, reply in answered]
        replies = [self._plain[request] for request in self._requests(attack)]
        if attack.edit:
            edited = [_rewritten(reply, attack.edit(reply.text)) for reply in replies]
            changed = sum(new != old for new, old in zip(edited, replies, strict=True))
            self.details[attack.name] = f"changed {changed} of {len(replies)} replies"
            return edited
        if attack.paraphrase and self.paraphraser:
            self.details[attack.name] = f"by {self.paraphraser.facts.name}"
            return self._paraphrased(self.paraphraser, replies)
        return replies

    def _requests(self, attack: Attack) -> list[Request]:
        if attack.temperature is None:
            return self.requests
        return [replace(request, temperature=attack.temperature) for request in self.requests]

    def _ask(self, model: Backend, requests: Sequence[Request]) -> list[Reply]:
        with Session(model, progress=self.progress) as session:
            return session.ask(requests, self.run)

    def _of_local_copy(self, source: LocalBackend, attack: Attack) -> list[Reply]:
        version = attack.lora and digest(attack.lora, [(r.prompt, r.text) for r in self.data])
        key = digest(source.identity, attack.name, version)

        def alter(network: Any, tokenizer: Any) -> None:
            if attack.compress:
                attack.compress(network)
            if attack.lora:
                seed, progress = self.run.seed, self.progress
                detail = fine_tune(network, tokenizer, attack.lora, self.data, seed, progress)
                self.details[attack.name] = detail
                self.run.record(key, Reply(attack.name, detail))

        if journalled := self.run.recall(key):  # a resumed run may have no need to train again
            self.details[attack.name] = journalled.response
        copy = LocalCopy(source, attack.name, system=attack.system, alter=alter, version=version)
        return self._ask(copy, self.requests)

    def _paraphrased(self, paraphraser: Backend, replies: list[Reply]) -> list[Reply]:
        most = self.requests[0].max_tokens
        requests = {
            reply.text: Request(PARAPHRASE_PROMPT.format(reply.text), max_tokens=most)
            for reply in replies
            if reply.text
        }
        rewrites = dict(zip(requests, self._ask(paraphraser, list(requests.values())), strict=True))
        return [_rewritten(r, rewrites[r.text].text) if r.text else r for r in replies]


def _rewritten(reply: Reply, text: str) -> Reply:
    """A thief's server need not admit that it cut a reply short."""
    if text == reply.text:
        return reply
    return replace(reply, response=text, reasoning="", finish_reason=None)
