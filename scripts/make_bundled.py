"""Make the fingerprints that ship in the package, from the models' real replies.

    python scripts/make_bundled.py --replies FOLDER

FOLDER keeps the replies, which take about 25 minutes to write on one CPU core.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

from huggingface_hub import model_info

import cotsrf_hub as ch
from cotsrf_hub.demo import BUNDLED
from cotsrf_hub.hub.privacy import public_copy
from cotsrf_hub.methods.cot import ChainOfThought
from cotsrf_hub.records import ModelFacts

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
BENIGN = (
    "ibm-granite/granite-4.0-350m",
    "google/flan-t5-base",
    "distilbert/distilgpt2",
    "EleutherAI/pythia-160m",
)
ALSO_BUNDLED = ("google/flan-t5-base", "EleutherAI/pythia-160m")
QUESTION_SEED = 2027  # no secret: these fingerprints are examples, and keep no reserve
SAMPLING = ChainOfThought.sampling


def replies_of(model: str, temperatures: tuple[float, ...], folder: Path) -> list[ch.Reply]:
    replies = []
    for sample, temperature in enumerate(temperatures):
        file = folder / f"{Path(model).name}-{temperature}.jsonl"
        if not file.exists():
            ch.collect(
                model, SAMPLING.questions, temperature=temperature, seed=QUESTION_SEED, out=file
            )
        replies += [replace(reply, sample=sample) for reply in ch.read_replies(file)]
    return replies


def bundle(source: str, replies: dict[str, list[ch.Reply]]) -> None:
    benign = {model: replies[model] for model in replies if model != source}
    fingerprint = ch.enroll(replies[source], benign)
    facts = {model: ModelFacts(model, "hub", model_info(model).sha) for model in replies}
    fingerprint.manifest = replace(
        fingerprint.manifest, source=facts[source], benign=tuple(facts[model] for model in benign)
    )
    folder = BUNDLED / Path(source).name
    shutil.rmtree(folder, ignore_errors=True)
    public_copy(fingerprint).save(folder)
    print(fingerprint, fingerprint.manifest.calibration)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replies", type=Path, required=True)
    folder = parser.parse_args().replies
    folder.mkdir(parents=True, exist_ok=True)
    replies = {SOURCE: replies_of(SOURCE, SAMPLING.source_temperatures, folder)}
    replies |= {model: replies_of(model, SAMPLING.benign_temperatures, folder) for model in BENIGN}
    for source in (SOURCE, *ALSO_BUNDLED):
        bundle(source, replies)


if __name__ == "__main__":
    main()
