"""A fingerprint built by hand, with marked private parts, for tests of storage and the Hub."""

from dataclasses import replace

import numpy as np

from cotsrf_hub.fingerprint import (
    Calibration,
    ErrorRate,
    Extractor,
    Fingerprint,
    Manifest,
    References,
    Reserve,
)
from cotsrf_hub.records import ModelFacts, Reply

SEED = 8_361_092_475_518_204_377
SALT = "5a17c0ffee5a17c0ffee5a17c0ffee00"
KEY = "watermark-key-0123456789"
HOST = "gpu7.corp.example"
BENIGN = ("other/model-a", "other/model_b")


def references(word, questions):
    def replies(model):
        return tuple(
            Reply(
                f"{word} question {number}?",
                f"{word} reply of {model}\n№{sample} ✓",
                sample=sample,
                temperature=(0.7, None)[sample],
                max_tokens=256,
                finish_reason="stop",
                time="2026-03-01T12:00:00Z",
                url=f"http://{HOST}:8080/v1",
                model="/srv/weights/model.gguf",
            )
            for number in range(questions)
            for sample in range(2)
        )

    return References(replies("source"), {name: replies(name) for name in BENIGN})


def sample_fingerprint(version=0, **facts):
    """Each `version` has its own weights, replies and reserve. `facts` go into the manifest."""
    random = np.random.default_rng(version)
    manifest = Manifest(
        method="cot",
        source=ModelFacts("maker/source-7b", "hub", "0123456789abcdef0123456789abcdef01234567"),
        benign=tuple(ModelFacts(name, "endpoint") for name in BENIGN),
        calibration=Calibration(
            match_above=0.62,
            no_match_below=0.35,
            error_rates=(
                ErrorRate("false_match", 0.0, 0.0, 0.842, 2, "held-out benign models"),
                ErrorRate("missed_copy", 0.05, 0.001, 0.249, 20, "held-out sets of replies"),
            ),
            source_scores=tuple(random.normal(1, 0.15, 20).tolist()),
            benign_scores={name: tuple(random.normal(0, 0.15, 20).tolist()) for name in BENIGN},
        ),
        settings={"temperatures": [0.7, 1.5], "max_tokens": 256},
        versions={"cotsrf-hub": "0.1.0", "torch": "2.13.0"},
        created="2026-03-01T12:00:00Z",
        notes=("other/model-a refused temperature 1.5, and was asked at its default.",),
    )
    tensors = {"weight": random.normal(size=(3, 4)).astype("float32").T, "bias": np.array(0.5)}
    return Fingerprint(
        replace(manifest, **facts),
        Extractor({"width": 4}, tensors),
        references("Open", 3 + version),
        Reserve(references("Withheld", 2), SEED + version, SALT, {"key": KEY}),
    )
