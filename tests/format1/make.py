"""Write stored.zip, with a release of format 1 and its tests/ first on PYTHONPATH.

It was last run with commit 911c232. A zip keeps the reserve from its own .gitignore.
"""

import json
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import test_cater
from hub_server import local_hub
from tiny_encoder import save_tiny_longformer
from writers import Writer, panel, recording

import cotsrf_hub as ch
from cotsrf_hub.hub.format import FORMAT_VERSION

SEED = 2**70


def default_method(scratch):
    benign = {"/srv/models/benign-0": Writer("benign-0"), "org/benign-1": Writer("benign-1")}
    options = {"questions": 24, "temperatures": (0.3, 1.0), "seed": SEED}
    fp = ch.enroll(Writer("source"), benign, name="org/source", **options)
    fp = ch.stress_test(fp, Writer("source", seed=2), attacks=["strip"], seed=1).attach()
    fp.save("cot")
    ch.reveal_reserve(fp, "cot-revealed.json")
    ch.verify(fp, Writer("source", seed=1), max_queries=16, seed=1).save_evidence("cot-owner.json")
    with local_hub(scratch):
        ch.push_fingerprint(fp, "me/fp")
        copy = ch.load_fingerprint("me/fp")
    ch.verify(copy, Writer("other"), max_queries=16, seed=1).save_evidence("cot-hub.json")
    replace(copy).save("cot-hub")

    smallest = options | {"questions": 16, "temperatures": (0.3,), "reserve": 0.5}
    ch.enroll(Writer("small"), panel(1), name="org/small", out="cot-smallest", **smallest)


def other_methods(scratch):
    options = {"encoder": save_tiny_longformer(scratch / "encoder"), "epochs": 1, "questions": 24}
    fp = ch.enroll(Writer("source"), panel(2), method="paper", seed=SEED, out="paper", **options)
    replies = recording(Writer("source", seed=1), fp.references.prompts)
    ch.verify(fp, replies).save_evidence("paper.json")

    mark = test_cater.plant("cater")
    replies = recording(lambda prompt: mark(test_cater.written(prompt)), test_cater.PROMPTS)
    ch.verify("cater", replies).save_evidence("cater.json")
    ch.reveal_reserve(ch.load_fingerprint("cater"), "cater-revealed.json")


def without_a_folder():
    verdict = ch.compare(Writer("source"), Writer("other"), max_queries=32, seed=1)
    verdict.save_evidence("compare.json")
    name, replies = next(iter(ch.example_replies().items()))
    bundled = ch.bundled_fingerprints()
    ch.verify(bundled[f"HuggingFaceTB/{name}"], replies[:16]).save_evidence("bundled.json")
    hashes = {name: ch.verify(fp, replies[:1]).fingerprint_hash for name, fp in bundled.items()}
    Path("bundled-hashes.json").write_text(json.dumps(hashes))


if __name__ == "__main__":
    assert FORMAT_VERSION == 1
    archive = Path(__file__).resolve().with_name("stored")
    with TemporaryDirectory() as folder, TemporaryDirectory() as scratch, chdir(folder):
        default_method(Path(scratch))
        other_methods(Path(scratch))
        without_a_folder()
        shutil.make_archive(str(archive), "zip")
