"""One source, suspects made from it, and every method's verdict on each.

python benchmarks/lineage.py --data DATA [--quick] [--json] [--only METHOD]

DATA holds questions/gsm8k_train.jsonl. DeepJudge needs independently trained references, so it has
a family of tiny models of its own. The watermarks are measured by watermarks.py.
"""

from concurrent.futures import Executor, Future
from functools import partial
from pathlib import Path
from typing import Any

import lineage_deepjudge
import lineage_instructional
import lineage_learned
import lineage_trap
from downstream import fine_tune
from experiments import Results, parse_arguments, show, timed, workers
from lineage_suspects import ORIGINAL, STRANGERS, Hot, distil

import cotsrf_hub as ch

PLANTED = ("instructional-sft", "instructional-adapter")
METHODS = (*PLANTED, "trap", "cot", "paper", "deepjudge")
_STRONGEST_FIRST = ("match", "inconclusive", "no_match")
_PRUNED_SHARE = 0.3
_SEED = 0
_SHOWN = ("outcome", "score", "p_value", "queries", "reason")


def make(name: str, data: Path, work: Path, quick: bool) -> dict[str, Any]:
    """One model or fingerprint, in `work`, and the figures of its making."""
    source, out = work / "source", work / name
    return {
        "source": lambda: lineage_instructional.plant(work, quick),
        "unmarked_tuned": lambda: fine_tune(ORIGINAL, out, data, quick),
        "fine_tuned": lambda: fine_tune(source, out, data, quick),
        "pruned": lambda: fine_tune(source, out, data, quick, prune=_PRUNED_SHARE),
        "distilled": lambda: distil(source, out, quick),
        "trap": lambda: lineage_trap.enrol(source, work, quick),
        "learned": lambda: lineage_learned.enrol(source, work, quick),
        "deepjudge": lambda: lineage_deepjudge.run(data, work, quick),
    }[name]()


def verify(name: str, methods: list[str], work: Path, quick: bool) -> dict[str, Any]:
    """Each method's verdict on one suspect."""
    suspects: dict[str, Any] = {
        "copy": work / "source",
        "hot": Hot(work / "source"),
        "unmarked": ORIGINAL,
    }
    suspect = suspects.get(name) or (name if name in STRANGERS else work / name)
    found = {}
    for method in methods:
        options: dict[str, Any] = {"source_model": work / "source"} if method in PLANTED else {}
        if method in lineage_learned.METHODS and quick:
            options["max_queries"] = lineage_learned.QUICK_QUERIES
        if name == "hot" and method == "instructional-adapter":
            continue  # it reads weights, and an API has none
        verdict = ch.verify(work / method, suspect, seed=_SEED, progress=False, **options)
        summary = verdict.to_dict()
        found[method] = {key: summary[key] for key in _SHOWN}
    return found


def stealth(method: str, work: Path) -> dict[str, Any]:
    prompts = ch.load_fingerprint(work / method).references.prompts
    return {"perplexity": round(ch.measure_stealth(prompts[:16]).mean, 1)}


def run(pool: Executor, methods: list[str], data: Path, work: Path, quick: bool) -> Results:
    def start(*names: str) -> dict[str, Future[dict[str, Any]]]:
        job = partial(make, data=data, work=work, quick=quick)
        return {name: pool.submit(timed, job, name) for name in names}

    shared = [method for method in methods if method != "deepjudge"]
    planted = [method for method in shared if method in PLANTED]
    made = start(*["source"] * bool(shared), *["deepjudge"] * ("deepjudge" in methods))
    results = {}
    if shared:
        made |= start(*["unmarked_tuned"] * bool(planted))
        made["source"].result()
        is_learned = any(method in lineage_learned.METHODS for method in methods)
        made |= start(*["trap"] * ("trap" in methods), *["learned"] * is_learned)
        made |= start("distilled", "fine_tuned", "pruned")
        making = {name: job.result() for name, job in made.items() if name != "deepjudge"}
        # The unmarked model is the source's parent: only a planted mark must clear it.
        asked = dict.fromkeys(("copy", "hot", "fine_tuned", "pruned", "distilled"), shared)
        asked |= dict.fromkeys(STRANGERS, shared)
        asked |= dict.fromkeys(("unmarked", "unmarked_tuned"), planted)
        jobs = {
            name: pool.submit(timed, partial(verify, methods=some, work=work, quick=quick), name)
            for name, some in asked.items()
        }
        perplexities = {method: pool.submit(stealth, method, work) for method in shared}
        verdicts = {name: job.result() for name, job in jobs.items()}
        results = {m: _row(m, verdicts) | perplexities[m].result() for m in shared}
        results["making"] = making
    if "deepjudge" in methods:
        results["deepjudge"] = made["deepjudge"].result()
    return results


def _row(method: str, verdicts: Results) -> dict[str, Any]:
    details = {name: found[method] for name, found in verdicts.items() if method in found}
    outcomes = {name: verdict["outcome"] for name, verdict in details.items()}
    worst = min((outcomes.pop(name) for name in STRANGERS), key=_STRONGEST_FIRST.index)
    return outcomes | {"unrelated": worst, "details": details}


def main() -> None:
    with parse_arguments(__doc__, METHODS) as arguments, workers() as pool:
        results = run(pool, arguments.only, arguments.data, arguments.work, arguments.quick)
        show(results, arguments.json)


if __name__ == "__main__":
    main()
