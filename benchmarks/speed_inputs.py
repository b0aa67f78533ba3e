"""Inputs that are new in every run: generated questions, and replies that imitate real ones."""

import random
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import count, pairwise
from pathlib import Path

import cotsrf_hub as ch
from cotsrf_hub.demo import DEMO_FINGERPRINT
from cotsrf_hub.methods.cot import ChainOfThought

SAMPLING = ChainOfThought.sampling
_BENIGN = 3
_QUOTING = 0.1  # the chance, at each word, of a few words from the question


class Imitator:
    """A chain of words with the wording, layout and lengths of one model's replies."""

    def __init__(self, texts: Iterable[str], dice: random.Random) -> None:
        self._dice = dice
        self._replies = [text.split(" ") for text in texts if text]
        self._after = defaultdict(list)
        for words in self._replies:
            for word, following in pairwise([*words, words[0]]):
                self._after[word].append(following)

    def __call__(self, prompt: str) -> str:
        dice, asked = self._dice, prompt.partition("\n")[0].split()
        model = dice.choice(self._replies)
        words = [word := model[0]]
        while len(words) < len(model):
            words.append(word := dice.choice(self._after[word]))
            if dice.random() < _QUOTING:
                start = dice.randrange(len(asked))
                words += asked[start : start + 4][::-1]  # wording to share, and no echo
        return " ".join(words)


class Inputs:
    """Files in `folder`. The source is the first of `models`, and the others are benign."""

    def __init__(self, folder: Path, seed: int, data: Path | None) -> None:
        self._folder, self._data, self._dice = folder, data, random.Random(seed)
        self._numbers = count()

    @cached_property
    def models(self) -> list[Imitator]:
        if self._data is None:
            known = ch.load_fingerprint(DEMO_FINGERPRINT).public
            runs = [[r.text for r in run] for run in (known.source, *known.benign.values())]
        else:
            import pandas as pd

            by_run = pd.read_parquet(self._data).groupby("run").response
            runs = self._dice.sample([list(texts) for _, texts in by_run], 1 + _BENIGN)
        return [Imitator(texts, self._dice) for texts in runs[: 1 + _BENIGN]]

    @cached_property
    def fingerprint(self) -> Path:
        """Of the default size."""
        (source, *benign), folder = self._enrolment(self._enrolled), self.path()
        ch.enroll(source, benign, out=folder)
        return folder

    @cached_property
    def _enrolled(self) -> list[str]:
        return self.prompts(SAMPLING.questions)

    def seed(self) -> int:
        return self._dice.getrandbits(63)

    def path(self, suffix: str = "") -> Path:
        return self._folder / f"{next(self._numbers)}{suffix}"

    def prompts(self, size: int) -> list[str]:
        return ch.with_cot_prompt(ch.generate_questions(size, self.seed()))

    def log(self, size: int) -> Path:
        """The source's new replies, to the enrolled questions and then to fresh ones."""
        return self.recording(self.models[0], (self._enrolled + self.prompts(size))[:size])

    def enrolment(self, questions: int) -> list[Path]:
        """Each model's recording, sampled as `enroll` would: ten replies a question in all."""
        return self._enrolment(self.prompts(questions))

    def _enrolment(self, prompts: list[str]) -> list[Path]:
        source, *benign = self.models
        return [
            self.recording(source, prompts, SAMPLING.source_temperatures),
            *(self.recording(model, prompts, SAMPLING.benign_temperatures) for model in benign),
        ]

    def recording(
        self, model: Imitator, prompts: list[str], temperatures: Iterable[float | None] = (None,)
    ) -> Path:
        replies = [
            ch.Reply(prompt, model(prompt), sample, temperature=temperature)
            for sample, temperature in enumerate(temperatures)
            for prompt in prompts
        ]
        ch.write_replies(replies, path := self.path(".jsonl"))
        return path
