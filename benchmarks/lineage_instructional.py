"""Both instructional marks, planted in one model to release."""

import shutil
import time
from pathlib import Path
from typing import Any

from lineage_suspects import ORIGINAL

import cotsrf_hub as ch
from cotsrf_hub.models.local import load_local

SEED = 2**64


def plant(work: Path, quick: bool) -> dict[str, Any]:
    """Leave the released model in `work`/source, and each owner's folder under its method's name.

    The adapter comes last, as it is trained for the weights that are released.
    """
    model, figures = load_local(ORIGINAL), {}
    shutil.rmtree(work / "source", ignore_errors=True)
    for variant, save_to in {"sft": None, "adapter": work / "source"}.items():
        method, start = f"instructional-{variant}", time.process_time()
        ch.plant_instructional(
            model,
            out=work / method,
            variant=variant,
            save_to=save_to,
            triggers=8 if quick else 16,
            name="SmolLM2-135M-Instruct (marked)",
            seed=SEED,
            overwrite=True,
        )
        settings = ch.load_fingerprint(work / method).manifest.settings
        figures[method] = settings | {"cpu_seconds": round(time.process_time() - start)}
    return figures
