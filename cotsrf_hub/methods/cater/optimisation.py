"""The rules that keep a set's word frequencies best, and its conditional ones least."""

import math

import numpy as np

_POOL_SIZE, _POOL_SHARE = 32, 1 / 8  # whichever is more
_MOST_CONDITIONS = 8
_MOST_RULES = 10_000  # of one set; all are tried, so the optimum is exact
DISTURBANCE = 0.01  # the tutorial's alpha


def most_conditions(words: int) -> int:
    return min(_MOST_CONDITIONS, int(math.log(_MOST_RULES, words)))


def drift(counts: np.ndarray, rules: np.ndarray) -> np.ndarray:
    """The tutorial's Xc - Wc: the change in each word's share, under each rule.

    `counts` has a row for each condition and a column for each word. A rule names one word for
    each condition.
    """
    return (counts.sum(1) @ np.eye(counts.shape[1])[rules] - counts.sum(0)) / counts.sum()


def objective(counts: np.ndarray, rules: np.ndarray) -> np.ndarray:
    """The tutorial's |Wc - Xc|^2 - alpha/|C| |W - X|^2, for each rule."""
    change = np.eye(counts.shape[1])[rules] - counts / counts.sum(1, keepdims=True)
    disturbance = np.square(change).sum((1, 2)) / len(counts)
    return np.square(drift(counts, rules)).sum(1) - DISTURBANCE * disturbance


def best_rules(counts: np.ndarray, max_drift: float) -> np.ndarray:
    """The best of the rules that move no word's share of the set by more than `max_drift`."""
    conditions, words = counts.shape
    rules = np.indices((words,) * conditions).reshape(conditions, -1).T
    size = max(_POOL_SIZE, int(_POOL_SHARE * len(rules)))
    rules = rules[np.abs(drift(counts, rules)).max(1) <= max_drift]
    return rules[np.argsort(objective(counts, rules), kind="stable")[:size]]
