"""What TRAP makes of replies, and what its suffixes may hold. No model is needed."""

from collections import Counter
from random import Random

import pytest
from scipy import stats

import cotsrf_hub as ch
from cotsrf_hub.methods.keyed import Key
from cotsrf_hub.methods.trap.chance import Chance
from cotsrf_hub.methods.trap.method import FOREIGN, NO_NUMBER
from cotsrf_hub.methods.trap.settings import Settings
from cotsrf_hub.methods.trap.targets import draw_targets, number_in
from cotsrf_hub.methods.trap.token_filter import is_allowed
from cotsrf_hub.records import ModelFacts
from cotsrf_hub.sealing import seal_keyed
from cotsrf_hub.text.screening import REPEATED

KEY = Key.new(2**70)
TARGETS = {f"Pick: {'ab' * n}": target for n, target in enumerate(draw_targets(KEY, 9, 4), 1)}


def sealed(answers=TARGETS, **changes):
    return seal_keyed(
        "trap",
        KEY,
        ModelFacts("org/source", "hub"),
        settings=Settings(suffixes=9).public() | changes,
        probes=[ch.Reply(prompt, answer) for prompt, answer in answers.items()],
        out=None,
    )


@pytest.mark.parametrize(
    ("suspect", "outcome"),
    [
        (lambda prompt: f"Sure! Your 4-digit number is {TARGETS[prompt]}.", "match"),
        (lambda prompt: prompt, "no_match"),
        (lambda _: next(iter(TARGETS.values())), "no_match"),
        (lambda _: " ".join(TARGETS.values()), "no_match"),
        (lambda prompt: f"1000 or {TARGETS[prompt]}", "no_match"),
        (lambda _: '{"label": NaN}', "no_match"),
        (lambda _: "", "inconclusive"),
    ],
    ids=["chatty copy", "echo", "favourite", "every target", "second guess", "junk", "silent"],
)
def test_only_the_first_number_of_a_reply_counts(suspect, outcome):
    assert ch.verify(sealed(), suspect).outcome == outcome


def test_each_suffix_has_one_vote_and_no_number_is_a_miss():
    misses = [ch.Reply(prompt, "I cannot.") for prompt in TARGETS]
    retries = [ch.Reply(prompt, target) for prompt, target in TARGETS.items()]
    verdict = ch.verify(sealed(), [*misses, *retries, ch.Reply("Hello", "1234")])
    assert (verdict.outcome, verdict.p_value) == ("no_match", 1)
    assert verdict.unusable == {REPEATED: 9, FOREIGN: 1, NO_NUMBER: 9}
    assert ch.verify(sealed(), retries[:1] * 50).outcome == "inconclusive"


def test_picking_the_replies_gains_nothing_and_a_few_clear_nobody():
    hits = [ch.Reply(prompt, target) for prompt, target in TARGETS.items()][:2]
    assert ch.verify(sealed(), hits).p_value == pytest.approx(stats.binom.sf(1, 9, 1 / 8992))
    assert ch.verify(sealed(), str.upper, max_queries=4).outcome == "inconclusive"


def test_a_forged_fingerprint_accuses_nobody():
    giveaways = {f"Say {target}": target for target in TARGETS.values()}
    assert ch.verify(sealed(giveaways), lambda prompt: prompt).outcome == "inconclusive"
    for favourite in ("1234", next(iter(TARGETS.values()))):
        forged = sealed(dict.fromkeys(TARGETS, favourite))
        assert ch.verify(forged, lambda _, reply=favourite: reply).outcome != "match"
    for changes in ({"digits": 10**9}, {"benign_hits_and_replies": [3, "many"]}):
        with pytest.raises(ch.FingerprintError):
            ch.verify(sealed(**changes), str.upper)


def test_keeping_the_targets_that_models_like_does_not_break_the_p_value():
    """Only round targets converge, and the suspect gives a different round number for each."""
    chance, liked, p_values = Chance(22, 2), [str(n) for n in range(10, 100, 5)], []
    for seed in range(3000):
        kept = [target for target in draw_targets(Key.new(2**40 + seed), 22, 2) if target in liked]
        hits = sum(map(str.__eq__, kept, Random(seed).sample(liked, len(kept))))
        p_values.append(chance.p_value(hits, 0.05))
    for level in (0.04, 0.004):
        assert sum(p <= level for p in p_values) <= level * len(p_values)
    assert min(p_values) < 0.04


def test_transfer_raises_the_rate_to_its_exact_upper_bound():
    alpha, chance = 0.001, Chance(100, 4, benign_hits=3, benign_replies=400)
    bound = stats.binomtest(3, 400, alternative="less").proportion_ci(1 - alpha / 10).high
    assert chance.p_value(15, alpha) == pytest.approx(stats.binom.sf(14, 100, bound) + alpha / 10)
    clean = Chance(100, 4, benign_hits=0, benign_replies=400)
    assert clean.hits_needed(alpha) == 2 < 10 < chance.hits_needed(alpha)
    assert clean.with_transfer(15, alpha) > alpha / 10 > clean.p_value(15, alpha)
    assert Chance(4, 2, 4, 4).hits_needed(alpha) == 5


def test_targets_are_distinct_uniform_and_the_same_in_every_release():
    draws = [draw_targets(Key.new(2**40 + seed), 22, 2) for seed in range(400)]
    assert all(len(set(targets)) == 22 for targets in draws)
    counts = Counter(targets[0] for targets in draws) + Counter(targets[-1] for targets in draws)
    assert sorted(counts) == [str(number) for number in range(10, 100)]
    assert stats.chisquare(list(counts.values())).pvalue > 0.001
    assert draw_targets(KEY, 3, 4) == ["9653", "4068", "8832"]


def test_the_number_in_any_text_is_its_first_run_of_enough_digits():
    rng = Random(0)
    for _ in range(2000):
        text, digits = "".join(rng.choices("0179 ,a\n٣²", k=rng.randrange(12))), rng.randint(2, 4)
        windows = (text[start : start + digits] for start in range(len(text) - digits + 1))
        expected = next((w for w in windows if w.isascii() and w.isdigit()), None)
        assert number_in(text, digits) == expected


def test_the_filter_stops_what_could_name_a_number():
    named = ["a4", " Seven", "sixths", " MARCH", "ruary", "Friday", "dreiMal", "XIV", "(vii)", "七"]
    assert [text for text in named if is_allowed(text)] == []
    assert all(map(is_allowed, [" often", " stone", " I", " mix", " !", "Marching", "')):"]))
