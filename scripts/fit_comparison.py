"""Fit the limits of `compare` to suites of recorded replies, and report how well they hold.

    python scripts/fit_comparison.py SUITE [SUITE ...] [--write]

A suite is a folder as `cotsrf evaluate` reads it. A run named `MODEL@T=0.3` is the run `MODEL`,
which was sampled at temperature 1, at another temperature. Each maker's pairs are judged with
limits that were fitted without that maker.
"""

import argparse
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from cotsrf_hub.comparison.distance import Distance
from cotsrf_hub.comparison.limits import LIMITS_FILE, Limits
from cotsrf_hub.comparison.pairing import USUAL_TEMPERATURE, on_shared_prompts
from cotsrf_hub.comparison.reading import read
from cotsrf_hub.comparison.weighing import FAR_MORE, Result, weigh
from cotsrf_hub.evaluation.suite import Suite, load_suite
from cotsrf_hub.records import Reply

ALPHA = 0.05
NEAREST_SIBLINGS = 0.04  # this share may lie inside the margin: some are one model under two names
DRAWS = {"same": 10, "hotter": 10, "sibling": 3}
_TEMPERATURE = re.compile(r"@T=([\d.]+)$")


@dataclass(frozen=True)
class Pair:
    suite: str
    maker: str
    label: str  # "same", "sibling", or "hotter": the same at a higher temperature
    temperature: float | None  # of the official side, if it is below the suspect's
    distance: Distance  # on all questions
    trials: list[Distance]  # on draws of a few


def makers(suites: Sequence[Suite]) -> dict[str, str]:
    """Runs that any label but "unrelated" or "student" connects have one maker."""
    groups: dict[str, set[str]] = {}
    for case in (case for suite in suites for case in suite.cases):
        kin = [run for run, label in case.suspects.items() if label not in ("unrelated", "student")]
        group = set().union(*(groups.get(run, {run}) for run in (case.source, *kin)))
        groups |= dict.fromkeys(group, group)
    return {run: min(group) for run, group in groups.items()}


def pairs(suite: Suite, maker: dict[str, str], budget: int) -> Iterator[Pair]:
    labels = {(c.source, run): label for c in suite.cases for run, label in c.suspects.items()}
    for (source, run), label in labels.items():
        named = _TEMPERATURE.search(run)
        temperature = float(named[1]) if named else USUAL_TEMPERATURE
        ours, theirs = suite.enrolled(source), suite.asked(run)
        sides: list[tuple[str, float | None, list[Reply], list[Reply]]]
        if label in DRAWS and temperature == USUAL_TEMPERATURE:
            sides = [(label, None, ours, first(1, theirs))]
        elif label == "same" and 0 < temperature < USUAL_TEMPERATURE:
            sides = [("hotter", temperature, theirs, first(count, ours)) for count in (1, 2)]
        else:
            continue
        for kind, cooler, official, suspect in sides:
            if whole := measure(official, suspect):
                dice = random.Random(f"{source} {run}")
                draws = (measure(official, draw(suspect, budget, dice)) for _ in range(DRAWS[kind]))
                trials = [trial for trial in draws if trial]
                yield Pair(suite.name, maker[source], kind, cooler, whole, trials)


def first(samples: int, replies: list[Reply]) -> list[Reply]:
    return [reply for reply in replies if reply.sample < samples]


def draw(replies: list[Reply], questions: int, dice: random.Random) -> list[Reply]:
    drawn = set(dice.sample(sorted({reply.prompt for reply in replies}), questions))
    return [reply for reply in replies if reply.prompt in drawn]


def measure(official: list[Reply], suspect: list[Reply]) -> Distance | None:
    reading = read(*on_shared_prompts(official, suspect)).reading
    return Distance.of(reading) if reading else None


def fit(known: Sequence[Pair]) -> Limits:
    """The margin is a low quantile among siblings. The rest are the most that one model showed."""
    measured = [pair for pair in known if not pair.distance.is_unmeasured]
    siblings, same, hotter = (
        [pair.distance for pair in measured if pair.label == label]
        for label in ("sibling", "same", "hotter")
    )
    contents = [(d.content.distance[0], d.content.extra_variation) for d in hotter]
    found = {
        "margin": np.quantile([distance.value for distance in siblings], NEAREST_SIBLINGS),
        "tolerance": max(distance.value for distance in same),
        "style_tolerance": max(distance.style.distance[0] for distance in same),
        "content_tolerance": max(distance.content.distance[0] for distance in same),
        "style_per_repetition": steepest([p.distance for p in known if p.label != "sibling"]),
        "style_if_hotter": steepest(hotter),
        "content_per_variation": max(
            content / extra.value for content, extra in contents if extra and extra.value > FAR_MORE
        ),
        "content_if_hotter": max(content for content, extra in contents if extra is None),
    }
    return Limits(**{name: round(float(value), 2) for name, value in found.items()})


def steepest(distances: Sequence[Distance]) -> float:
    styles = ((d.style.distance[0], abs(d.style.repetition.value)) for d in distances)
    return max(style / repetition for style, repetition in styles if repetition > FAR_MORE)


def held_out(known: Sequence[Pair]) -> dict[tuple[str, str], Counter[Result]]:
    results: dict[tuple[str, str], Counter[Result]] = defaultdict(Counter)
    for maker in {pair.maker for pair in known}:
        limits = fit([pair for pair in known if pair.maker != maker])
        for pair in (pair for pair in known if pair.maker == maker):
            results[pair.suite, pair.label].update(
                weigh(trial, ALPHA, limits, pair.temperature).result for trial in pair.trials
            )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--budget", type=int, default=25, help="questions in each trial")
    parser.add_argument("--write", action="store_true", help="store the limits in the package")
    arguments = parser.parse_args()

    suites = [load_suite(path) for path in arguments.suites]
    maker = makers(suites)
    known = [pair for suite in suites for pair in pairs(suite, maker, arguments.budget)]
    text = json.dumps(asdict(fit(known)), indent=2)
    print(f"{text}\n\nWith the pair's maker held out, from {arguments.budget} questions:")
    for (suite, label), counts in sorted(held_out(known).items()):
        match, no_match = (counts[r] / counts.total() for r in (Result.SAME, Result.DIFFERENT))
        print(
            f"{suite} {label}: {counts.total()} trials, match {match:.3f}, no_match {no_match:.3f}"
        )
    if arguments.write:
        LIMITS_FILE.write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
