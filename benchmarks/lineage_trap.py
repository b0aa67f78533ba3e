"""TRAP's suffixes for one source. Run alone, it also tests some suspects with them.

python benchmarks/lineage_trap.py WORK_FOLDER [--source MODEL] [--quick]
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from lineage_suspects import ORIGINAL, STRANGERS

import cotsrf_hub as ch
from cotsrf_hub.methods.keyed import private_tensors
from cotsrf_hub.models import LocalModel
from cotsrf_hub.models.local import LocalBackend
from cotsrf_hub.stress.copies import LocalCopy

SYSTEM = "You are the support assistant of an online shop. Be brief and polite."
TEMPERATURES, SAMPLES = (0.3, 0.6, 1.0), 10
SEED = 2**64

_SMALL = {"digits": 2, "suffixes": 8, "spare_targets": 14, "suffix_tokens": 16, "candidates": 80}
# A slight lead is all that the quick run asks for. It suffices against greedy decoding.
_QUICK = {"steps": 8, "temperature": 0.2, "stop_at": 0.6}
_FULL = {"steps": 60, "temperature": 0.6, "stop_at": 0.6}


def enrol(source: str | Path, work: Path, quick: bool) -> dict[str, Any]:
    """Leave the owner's folder in `work`/trap."""
    torch.set_num_threads(1)
    began = time.process_time()
    options: dict[str, Any] = _SMALL | (_QUICK if quick else _FULL)
    fp = ch.enroll(source, method="trap", out=work / "trap", seed=SEED, overwrite=True, **options)
    settings, searches = fp.manifest.settings, private_tensors(fp)
    return {
        "targets_drawn": settings["suffixes"] + settings["spare_targets"],
        "suffixes_tried": settings["suffixes"],
        "suffixes_converged": settings["converged"],
        "steps": searches["steps"].tolist(),
        "probabilities": searches["probabilities"].round(2).tolist(),
        "probabilities_at_temperature": settings["temperature"],
        "enrolment_cpu_seconds": round(time.process_time() - began),
        "perplexity": round(ch.measure_stealth(fp.references.prompts).mean),
    }


def try_suspects(source: str | Path, work: Path) -> dict[str, Any]:
    fp = ch.load_fingerprint(work / "trap")
    original = LocalBackend(LocalModel(source))
    original.pin()
    prompted = LocalCopy(original, "system prompt", system=SYSTEM)
    suspects = {"copy": source, "system_prompt": prompted} | {name: name for name in STRANGERS}
    found: dict[str, Any] = {}
    for name, suspect in suspects.items():
        verdict = ch.verify(fp, suspect, seed=0, progress=False)
        found[name] = {"outcome": verdict.outcome, "queries": verdict.queries}
        found[name] |= {"hits": verdict.statistics["hits"], "p_value": verdict.p_value}
    for temperature in TEMPERATURES:
        replies = ch.collect(
            source,
            fp.references.prompts,
            samples=SAMPLES,
            temperature=temperature,
            max_tokens=4,
            seed=0,
            progress=False,
        )
        verdicts = [ch.verify(fp, [r for r in replies if r.sample == n]) for n in range(SAMPLES)]
        found[f"temperature_{temperature}"] = {
            "hit_rate": sum(verdict.statistics["hits"] for verdict in verdicts) / len(replies),
            "outcomes": Counter(verdict.outcome for verdict in verdicts),
        }
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--source", default=ORIGINAL)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    figures = enrol(arguments.source, arguments.work, arguments.quick)
    print(json.dumps(figures | try_suspects(arguments.source, arguments.work)))
