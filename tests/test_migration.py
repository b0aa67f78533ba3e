"""What format 1 stored, written by its own code: see format1/make.py."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import test_cater
from hub_server import Repo, local_hub
from writers import Writer, recording

import cotsrf_hub as ch
from cotsrf_hub import fitting
from cotsrf_hub.cli import main
from cotsrf_hub.demo import DEMO_FINGERPRINT
from cotsrf_hub.hub.cards import model_card
from cotsrf_hub.hub.reserve import spent_prompts
from cotsrf_hub.report.identity import fingerprint_hash
from cotsrf_hub.storage.migration import NOTE, without_migration
from cotsrf_hub.storage.retired import retired_fingerprint

FOLDERS = ["cot", "cot-hub", "cot-smallest", "paper", "cater"]


@pytest.fixture(autouse=True)
def stored(private_folders):
    shutil.unpack_archive(Path(__file__).parent / "format1" / "stored.zip")


def read(file):
    return json.loads(Path(file).read_bytes())


def snapshot(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in Path(folder).rglob("*")}


def plain(value):
    return json.loads(json.dumps(asdict(value)))


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_opens_whole_is_left_alone_and_is_saved_as_format_2(name):
    before, index = snapshot(name), read(f"{name}/fingerprint.json")
    fp = ch.load_fingerprint(name)
    assert snapshot(name) == before
    assert (index["format_version"], fp.reserve is None) == (1, name == "cot-hub")
    for key in ("method", "source", "benign", "settings", "versions", "created"):
        assert plain(fp.manifest)[key] == index["manifest"][key]
    assert (NOTE in fp.manifest.notes) == name.startswith("cot")

    again, saved = ch.load_fingerprint(fp.save("saved")), read("saved/fingerprint.json")
    assert (saved["format_version"], saved["reserve_hash"]) == (2, index["reserve_hash"])
    assert (again.manifest, again.public, again.reserve) == (fp.manifest, fp.public, fp.reserve)
    assert (again.revision, spent_prompts(again)) == (fp.revision, spent_prompts(fp))


@pytest.mark.parametrize("name", ["cot", "cater"])
def test_the_revealed_bytes_do_not_change(name):
    fp, old = ch.load_fingerprint(name), Path(f"{name}-revealed.json")
    assert ch.reveal_reserve(fp, "revealed.json").read_bytes() == old.read_bytes()
    assert ch.check_reveal(fp, old).salt == fp.reserve.salt


def test_a_migrated_fingerprint_tests_suspects_and_knows_what_was_spent():
    fp = ch.load_fingerprint("cot")
    assert spent_prompts(fp) == set(fp.reserve.references.prompts)
    assert ch.verify(fp, Writer("source", seed=3), seed=1).outcome == "match"
    assert ch.verify(fp, Writer("other", seed=3), seed=1).outcome == "no_match"


def test_what_measured_the_old_scorer_is_kept_apart():
    old, fp = read("cot/fingerprint.json")["manifest"], ch.load_fingerprint("cot")
    record = plain(fp.manifest.migration)
    assert (record["calibration"], record["weaknesses"]) == (old["calibration"], old["notes"])
    assert record["stress"] == [row | {"relation": None} for row in old["stress"]] != []
    assert (fp.manifest.stress, fp.manifest.notes[0]) == ((), NOTE)
    card = model_card(fp, "me/fp")
    assert "migrated from format 1" in card
    assert "Under attack" not in card
    fresh = without_migration(fp.manifest)
    assert (fresh.migration, fresh.notes) == (None, fp.manifest.notes[1:])


def test_the_owners_copy_and_the_hubs_are_retrained_alike():
    own, public = ch.load_fingerprint("cot"), ch.load_fingerprint("cot-hub")
    assert list(own.public.benign) != list(public.public.benign)  # a path was hidden
    assert own.extractor.tensors.keys() == public.extractor.tensors.keys()
    for name, tensor in own.extractor.tensors.items():
        np.testing.assert_array_equal(tensor, public.extractor.tensors[name])
    ours, theirs = own.manifest.calibration, public.manifest.calibration
    assert replace(ours, benign_scores={}) == replace(theirs, benign_scores={})


def test_saving_in_place_keeps_the_old_files_and_the_reserve():
    before = snapshot("cot")
    for _ in range(2):
        ch.load_fingerprint("cot").save("cot", overwrite=True)
    (kept,) = Path("cot").glob("replaced-*")
    reserve = {"reserve" / path: data for path, data in snapshot("cot/reserve").items()}
    assert snapshot(kept) | reserve | {Path("reserve"): False} == before


@pytest.mark.parametrize(("name", "outcome"), [("cot-owner", "match"), ("cot-hub", "no_match")])
def test_old_evidence_is_scored_afresh_with_any_copy_of_its_fingerprint(name, outcome, caplog):
    saved = ch.load_fingerprint("cot").save("saved")
    for copy in ("cot", "cot-hub", saved):
        redone = ch.rescore(f"{name}.json", copy, reserve="cot-revealed.json")
        assert (redone.reproduced, redone.scored_afresh) == (None, True)
        assert redone.outcome == outcome
        assert redone.fingerprint_hash == read(f"{name}.json")["verdict"]["fingerprint_hash"]
    report = redone.save_report("again.html").read_text()
    for shown in (" ".join(str(redone).split()), redone._repr_html_(), report):
        assert "hashes are intact, and its replies were scored afresh" in shown
    assert "differ" not in redone.notes[-1] + caplog.text
    again = ch.rescore("again.json", saved)
    assert (again.reproduced, again.scored_afresh) == (True, False)


def test_old_evidence_refuses_another_fingerprint_even_with_a_borrowed_record():
    own, other = ch.load_fingerprint("cot"), ch.load_fingerprint("cot-smallest")
    borrowed = replace(own, public=replace(own.public, source=own.public.source[1:]))
    for fingerprint in (other, borrowed, DEMO_FINGERPRINT):
        with pytest.raises(ch.FingerprintError, match="another fingerprint"):
            ch.rescore("cot-owner.json", fingerprint)
    assert ch.load_fingerprint("cot").revision == read("cot-owner.json")["verdict"]["revision"]


def test_old_evidence_still_has_its_hashes_checked():
    evidence = read("compare.json")
    evidence["replies"][1]["response"] = "Other."
    Path("compare.json").write_text(json.dumps(evidence))
    with pytest.raises(ch.InputError, match="suspect reply 2 does not match"):
        ch.rescore("compare.json")


def test_an_old_comparison_is_scored_afresh(capsys):
    assert main(["rescore", "compare.json", "--json"]) == 3
    shown = json.loads(capsys.readouterr().out)
    assert (shown["reproduced"], shown["scored_afresh"]) == (None, True)
    assert "was also no match" in shown["notes"][-1]


@pytest.mark.parametrize("name", ["paper", "cater"])
def test_other_methods_evidence_still_reproduces(name):
    recorded = read(f"{name}.json")["verdict"]
    for copy in (name, ch.load_fingerprint(name).save("saved")):
        redone = ch.rescore(f"{name}.json", copy)
        assert (redone.reproduced, redone.scored_afresh) == (True, False)
        assert redone.revision == recorded["revision"]


def test_a_planted_mark_is_still_found():
    mark = ch.load_mark("cater")
    marked = ch.verify("cater", lambda prompt: mark(test_cater.written(prompt)), seed=1)
    assert marked.outcome == "match"
    assert ch.verify("cater", test_cater.written, seed=1).outcome == "no_match"


def test_a_hub_copy_opens_its_evidence_finds_it_and_a_push_writes_format_2(tmp_path):
    files = {path.name: path.read_bytes() for path in Path("cot-hub").iterdir()}
    revision = read("cot-hub.json")["verdict"]["revision"]
    with local_hub(tmp_path) as hub:
        dataset, model = Repo(), Repo()
        hub.repos |= {("dataset", "me/fp"): dataset, ("model", "me/fp"): model}
        dataset.commit({"references.parquet": files.pop("references.parquet")})
        index = json.loads(files["fingerprint.json"]) | {"dataset_commit": dataset.head}
        model.commits[revision] = files | {"fingerprint.json": json.dumps(index).encode()}
        assert NOTE in ch.load_fingerprint("me/fp").manifest.notes

        ch.push_fingerprint("cot", "me/fp", private=False)
        pushed = model.commits[model.head]["fingerprint.json"]
        assert json.loads(pushed)["format_version"] == 2
        assert b"/srv/models" not in pushed
        assert ch.rescore("cot-hub.json").revision == revision
        assert ch.rescore("cot-hub.json", ch.load_fingerprint("me/fp")).revision == model.head


@pytest.mark.parametrize("noise", [1e-7, 0.3])
def test_new_evidence_is_accepted_where_retraining_gives_other_floats(monkeypatch, noise):
    fp, train = ch.load_fingerprint("cot-hub"), fitting.train
    ch.verify(fp, recording(Writer("source", seed=1), fp.public.prompts)).save_evidence("new.json")

    def elsewhere(*arguments):
        extractor, calibration = train(*arguments)
        tensors = {
            name: np.nextafter(tensor, 0) if tensor.dtype == np.float32 else tensor
            for name, tensor in extractor.tensors.items()
        }
        lines = replace(calibration, no_match_below=calibration.no_match_below - noise)
        return replace(extractor, tensors=tensors), lines

    monkeypatch.setattr(fitting, "train", elsewhere)
    redone = ch.rescore("new.json", "cot")
    assert (redone.outcome, redone.reproduced) == ("match", noise < 1e-4)
    assert ("was retrained from format 1" in redone.notes[-1]) == (noise > 1e-4)


def test_evidence_finds_a_fingerprint_that_is_no_longer_bundled():
    for name, digest in read("bundled-hashes.json").items():
        fp = retired_fingerprint(digest)
        assert (fp.manifest.source.name, fingerprint_hash(fp)) == (name, digest)
    for given in (None, DEMO_FINGERPRINT):
        redone = ch.rescore("bundled.json", given)
        assert redone.scored_afresh
        assert redone.fingerprint_hash == read("bundled.json")["verdict"]["fingerprint_hash"]


def test_replies_that_cannot_be_retrained_on_are_refused_in_one_line():
    index = read("cot-hub/fingerprint.json")
    del index["files"]["references.parquet"]
    Path("cot-hub/fingerprint.json").write_text(json.dumps(index))
    with pytest.raises(ch.FingerprintError, match=r"format 1.*Enrol its model again"):
        ch.load_fingerprint("cot-hub")


def test_migrating_imports_nothing_heavy():
    code = (
        "import sys; from cotsrf_hub.hub import load_fingerprint; load_fingerprint('cot'); "
        "print({'torch', 'transformers', 'datasets', 'pandas'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
