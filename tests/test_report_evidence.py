import json
import math
import tempfile
from dataclasses import replace
from hashlib import sha256

import pytest
from hub_server import local_hub
from servers import StandIn
from writers import Writer, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub.cli import main
from cotsrf_hub.demo import DEMO_FINGERPRINT
from cotsrf_hub.hub.privacy import public_copy
from cotsrf_hub.hub.reserve import reveal_reserve
from cotsrf_hub.weights import WeightsFinding


@pytest.fixture
def file(tmp_path):
    return tmp_path / "evidence.json"


@pytest.fixture(scope="module")
def comparison():
    return ch.compare(Writer("source"), Writer("other"), seed=1)


def seal(record):
    """The recipe in docs/report.md."""
    record.pop("sha256", None)
    text = json.dumps(record, sort_keys=True, separators=(",", ":"))
    record["sha256"] = sha256(text.encode()).hexdigest()


def edit(file, change):
    evidence = json.loads(file.read_text())
    change(evidence)
    file.write_text(json.dumps(evidence))


def test_the_owners_verdict_is_redone_exactly_only_with_the_reserve(fp, file, tmp_path):
    verdict = ch.verify(fp, Writer("source", seed=1), seed=1)
    assert verdict.looks > 1
    verdict.save_evidence(file)
    public, revealed = public_copy(fp), reveal_reserve(fp, tmp_path / "reserve.json")
    for redone in (
        ch.rescore(file, fp.save(tmp_path / "fp")),
        ch.rescore(file, public, reserve=revealed),
    ):
        assert (redone.reproduced, redone.outcome) == (True, "match")
        assert redone.interval == pytest.approx(verdict.interval)
        assert (redone.suspect, redone.replies) == (verdict.suspect, verdict.replies)
    rough = ch.rescore(file, public)
    assert (rough.reproduced, rough.used_reserve) == (False, False)
    assert "needs the owner's folder or the revealed reserve" in rough.notes[-1]


def test_a_verdict_from_the_hub_is_redone_from_the_hub_or_the_owners_copy(fp, file, tmp_path):
    with local_hub(tmp_path):
        ch.push_fingerprint(fp, "me/fp")
        verdict = ch.verify("me/fp", Writer("source", seed=1), seed=1)
        assert verdict.revision in verdict.save_report(file.with_suffix(".html")).read_text()
        assert ch.rescore(file).reproduced
    assert ch.rescore(file, fp).reproduced
    with pytest.raises(ch.FingerprintError, match=f"another.*me/fp, revision {verdict.revision}"):
        ch.rescore(file, DEMO_FINGERPRINT)


def test_a_bundled_fingerprint_is_found_and_no_score_survives_the_trip(file):
    replies = [ch.Reply("q", "half a pair: \ud800", temperature=1)]
    weights = WeightsFinding("same_weights", "It fits.", 8, 100)
    replace(ch.verify(DEMO_FINGERPRINT, replies), weights=weights).save_evidence(file)
    json.loads(file.read_text(), parse_constant=pytest.fail)
    redone = ch.rescore(file)
    assert redone.reproduced
    assert math.isnan(redone.score)
    assert (list(redone.replies), redone.weights) == (replies, weights)
    assert "not redone" in str(redone)
    assert "not redone" in redone._repr_html_()


def test_a_folders_fingerprint_is_asked_for(fp, file):
    ch.verify(fp, recording(Writer("other"), prompts(3))).save_evidence(file)
    with pytest.raises(ch.InputError, match="Give the fingerprint"):
        ch.rescore(file)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda e: e["replies"][2].update(response="Other."), "suspect reply 3 does not match"),
        (lambda e: e["source_replies"][0].update(time=None), "source reply 1 does not match"),
        (lambda e: e["verdict"].update(outcome="match"), "the verdict does not match"),
        (lambda e: e.pop("verdict"), "the verdict does not match"),
        (lambda e: e["replies"].pop(), "the file as a whole does not match"),
        (lambda e: (e.update(replies=3), seal(e)), "corrupt at 'replies'"),
        (lambda e: e.update(format_version=3), "Upgrade"),
        (lambda e: (e.update(format_version="1"), seal(e)), "not a version"),
        (lambda e: e.clear(), "not an evidence file"),
    ],
)
def test_corruption_is_refused_by_name(comparison, file, change, message):
    edit(comparison.save_evidence(file), change)
    with pytest.raises(ch.InputError, match=message):
        ch.rescore(file)


def test_a_false_result_with_good_hashes_is_not_reproduced(comparison, file):
    replace(comparison, outcome=ch.Outcome.MATCH, caveats=()).save_evidence(file)
    redone = ch.rescore(file)
    assert (redone.outcome, redone.reproduced) == ("no_match", False)
    assert redone.caveats == comparison.caveats
    assert "where match with score" in redone._repr_html_()


def test_a_file_written_with_other_fields_still_opens(comparison, file):
    def change(evidence):
        del evidence["verdict"]["used_reserve"]
        evidence["verdict"]["of_another_release"] = 1
        seal(evidence["verdict"])
        seal(evidence)

    edit(comparison.save_evidence(file), change)
    redone = ch.rescore(file)
    assert (redone.reproduced, redone.queries) == (True, comparison.queries)


def test_the_command_reports_and_rescores(file, capsys):
    report = str(file.with_suffix(".html"))
    with StandIn(Writer("source")) as official, StandIn(Writer("other")) as other:
        assert main(["compare", official.url, other.url, "--report", report, "--json"]) == 3
    first = json.loads(capsys.readouterr().out)
    assert main(["rescore", str(file), "--json"]) == 3
    second = json.loads(capsys.readouterr().out)
    assert (second["reproduced"], second["score"]) == (True, pytest.approx(first["score"]))
    assert main(["rescore", str(file), "--report", report]) == 1
    assert "would replace the evidence" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["report.pdf", "mine.html", "mine.json/report.html"])
@pytest.mark.parametrize("command", ["verify", "compare"])
def test_a_report_that_cannot_be_written_costs_no_query(tmp_path, command, name):
    (tmp_path / "mine.json").write_text("[]")
    with StandIn(Writer("source")) as server:
        first = str(DEMO_FINGERPRINT) if command == "verify" else server.url
        assert main([command, first, server.url, "--report", str(tmp_path / name)]) == 1
    assert not server.requests


def test_a_verdict_is_kept_when_its_place_is_taken_meanwhile(file, tmp_path, monkeypatch, capsys):
    def squatter(prompt):
        file.write_text("[mine]")
        return Writer("other")(prompt)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with StandIn(squatter) as server:
        options = ["--max-queries", "8", "--report", str(file.with_suffix(".html"))]
        assert main(["verify", str(DEMO_FINGERPRINT), server.url, *options]) == 1
    shown, (rescued,) = capsys.readouterr(), tmp_path.glob("*/report.json")
    assert "Score" in shown.out
    assert str(rescued.parent) in shown.err
    assert (ch.rescore(rescued).queries, file.read_text()) == (len(server.requests), "[mine]")
