"""The callable that an owner puts between the model and the caller."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from ...errors import InputError
from .conditions import condition_of
from .scheme import Scheme

Output = TypeVar("Output")
_TEXT_FIELDS = ("generated_text", "content", "text")


class CaterMark:
    """Marks a text, a list of texts, chat messages, or a text-generation pipeline's output.

    It returns a copy of the same shape. Of a chat, only the assistant's messages are marked.
    Marking twice changes nothing more.
    """

    def __init__(self, scheme: Scheme) -> None:
        self._reader = scheme.reader
        self._rules = {
            pool.set_index: dict(zip(pool.conditions, pool.rules[pick].tolist(), strict=True))
            for pool, pick in zip(scheme.pools, scheme.picks, strict=True)
        }

    def __call__(self, output: Output) -> Output:
        return cast(Output, self._marked(output))

    def _marked(self, output: Any) -> Any:
        if isinstance(output, str):
            choices = (
                (site, rule[condition_of(contexts, rule)])
                for site, contexts in self._reader.read(output)
                if (rule := self._rules.get(site.set_index))
            )
            return self._reader.thesaurus.rewrite(output, choices)
        if isinstance(output, list | tuple):
            return type(output)(map(self._marked, output))
        if isinstance(output, Mapping):
            texts = {name: output[name] for name in _TEXT_FIELDS if output.get(name) is not None}
            if output.get("role", "assistant") != "assistant":
                return dict(output)
            if texts or "role" in output or "type" in output:  # a tool call or an image has no text
                return {**output, **{name: self._marked(text) for name, text in texts.items()}}
        raise InputError(
            "The mark takes text, a list of texts, chat messages or a text-generation pipeline's "
            f"output, and found no text in this {type(output).__name__}."
        )
