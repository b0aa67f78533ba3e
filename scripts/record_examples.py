"""Record the replies behind the app's one-click examples. Neither set was enrolled.

python scripts/record_examples.py [MODEL ...]
"""

import argparse
from pathlib import Path

import cotsrf_hub as ch
from cotsrf_hub.demo import EXAMPLES

QUESTION_SEED = 2027  # the bundled fingerprints' own, so the source has replies to show beside
TEMPERATURE = 0.2
QUESTIONS = {"HuggingFaceTB/SmolLM2-135M-Instruct": 40, "openai-community/gpt2": 16}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=QUESTIONS, help="default: both")
    for model in parser.parse_args().models:
        out = EXAMPLES / f"{Path(model).name}.json"
        ch.collect(model, QUESTIONS[model], temperature=TEMPERATURE, seed=QUESTION_SEED, out=out)


if __name__ == "__main__":
    main()
