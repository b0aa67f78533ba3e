"""Write the example cards in cards/, from the fingerprint that ships in the package.

python scripts/render_cards.py
"""

from pathlib import Path

from cotsrf_hub.demo import DEMO_FINGERPRINT
from cotsrf_hub.hub import load_fingerprint
from cotsrf_hub.hub.cards import CARD, dataset_card, model_card_files

CARDS = Path(__file__).parents[1] / "cards"
REPO_ID = "your-name/SmolLM2-135M-Instruct-fingerprint"
DATASET_COMMIT = "0" * 40  # it was never pushed


def examples() -> dict[Path, bytes]:
    fp = load_fingerprint(DEMO_FINGERPRINT)
    model = model_card_files(fp, REPO_ID, DATASET_COMMIT)
    files = {CARDS / "model" / name: data for name, data in model.items()}
    return files | {CARDS / "dataset" / CARD: dataset_card(fp, REPO_ID).encode()}


if __name__ == "__main__":
    for path, data in examples().items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
