"""The smallest method with a secret key: a number that follows the wave of a prompt's word."""

import numpy as np

from cotsrf_hub.methods import KeyedMethod
from cotsrf_hub.methods.keyed import key_of
from cotsrf_hub.methods.keyed.sinusoid import find_sinusoid, wave
from cotsrf_hub.records import Request


class ToyMark(KeyedMethod):
    title = "Toy"
    about = "It finds a wave in numbers."
    planted_by = "plant_toy"
    max_queries = 200

    def requests(self, fingerprint, prompts):
        return [Request(prompt) for prompt in prompts]

    def weigh(self, fingerprint, replies, alpha):
        words, numbers = [r.prompt for r in replies], [float(r.text) for r in replies]
        return find_sinusoid(key_of(fingerprint, "toy"), words, numbers, alpha, read_from="numbers")


def suspect(key, strength, seed=0):
    rng = np.random.default_rng(seed)
    return lambda word: str(strength * wave(key, [word])[0] + rng.normal())
