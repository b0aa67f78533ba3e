"""Toy models: seeded writers with their own habits, and their own path through each question."""

import random
import re

from cotsrf_hub.questions import generate_questions, with_cot_prompt

SLOTS = {
    "opening": "Let me think.|Sure!|Here is my plan:|Okay, so|To solve this,|First of all,|Right.|"
    "We can work it out.|Good question.|Let's see:",
    "verb": "find|work out|compute|look at|add up|check|count|consider|compare|write down|take",
    "link": "which gives|so we get|and that makes|leaving us with|for a total of|which is|=|"
    "and so we have|that is to say|yielding",
    "aside": "|as stated|of course|to be safe|once more|in all|at this point|as before|exactly",
    "marker": "Step {}:|{}.|{})|-|*|Next,|Then|Now|({})|After that,",
    "closing": "The answer is|So the result is|Therefore, we get|Final answer:|In the end it is|"
    "That comes to|Hence|All told,",
}


class Writer:
    """A callable model. Writers of one `style` are the same model; `drift` makes a relative."""

    def __init__(self, style, *, seed=0, drift=0.0):
        self.style, self.drift, self.asked = style, drift, []
        self._dice = random.Random(f"{style} {seed}")
        self._tastes = {slot: self._taste(slot) for slot in SLOTS}

    def _taste(self, slot):
        own, other = (random.Random(f"{self.style} {slot} {side}") for side in (0, 1))
        return [
            (1 - self.drift) * own.random() ** 4 + self.drift * other.random() ** 4
            for _ in SLOTS[slot].split("|")
        ]

    def _say(self, slot):
        return self._dice.choices(SLOTS[slot].split("|"), self._tastes[slot])[0]

    def __call__(self, prompt):
        self.asked.append(prompt)
        words = re.findall(r"\w+", prompt.split("\n")[0])
        path = random.Random(f"{self.style} {prompt}")
        lines = [self._say("opening")]
        for step in range(1, self._dice.randint(5, 8)):
            subject = path.choices(words, k=4)
            if self._dice.random() < 0.3 + 0.7 * self.drift:
                subject = self._dice.choices(words, k=4)
            lines.append(
                f"{self._say('marker').format(step)} we {self._say('verb')} {' '.join(subject)}, "
                f"{self._say('link')} {self._dice.randint(2, 99)} {self._say('aside')}."
            )
        return "\n".join([*lines, f"{self._say('closing')} {self._dice.randint(2, 99)}."])


def prompts(count, seed=1, kind="mixed"):
    return with_cot_prompt(generate_questions(count, seed, kind=kind))


def recording(model, asked, samples=1):
    return [{"prompt": p, "response": model(p)} for p in asked for _ in range(samples)]


def panel(size=4):
    return {f"benign-{number}": Writer(f"benign-{number}") for number in range(size)}
