import io
import json
import subprocess
import sys

import pytest
from hub_server import local_hub
from servers import StandIn
from writers import Writer, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub.cli import main


@pytest.fixture
def folder(fp, tmp_path):
    return str(fp.save(tmp_path / "fp"))


def test_enroll_push_and_verify_from_the_hub(tmp_path, capsys, monkeypatch):
    keys = {name: f"key-of-{name}-0123456789" for name in ("source", "one", "two")}
    for name, key in keys.items():
        monkeypatch.setenv(name.upper(), key)
    with (
        StandIn(Writer("source"), key=keys["source"]) as source,
        StandIn(Writer("one"), key=keys["one"]) as one,
        StandIn(Writer("two"), key=keys["two"]) as two,
        local_hub(tmp_path),
    ):
        own = [source.url, "--model", "big", "--api-key-env", "SOURCE"]
        benign = ["--benign", f"{one.url}#model=a+b&api_key_env=ONE"]
        benign += ["--benign", f"{two.url}#api_key_env=TWO"]
        out = tmp_path / "fp"
        assert main(["enroll", *own, *benign, "--questions", "64", "--out", str(out)]) == 0
        assert (source.requests[0].body["model"], one.requests[0].body["model"]) == ("big", "a+b")
        assert main(["push", str(out), "me/big-fingerprint"]) == 0
        shown = capsys.readouterr()
        assert "takes 512 queries" in shown.err

        assert main(["verify", "me/big-fingerprint", *own, "--json"]) == 0
        verdict = json.loads(capsys.readouterr().out)
    assert (verdict["outcome"], verdict["fingerprint"]) == ("match", "me/big-fingerprint")
    assert len(verdict["revision"]) == 40
    written = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert not any(key.encode() in written + str(shown).encode() for key in keys.values())


@pytest.mark.parametrize(
    ("style", "count", "outcome", "status"),
    [("source", 40, "match", 0), ("other", 40, "no_match", 3), ("source", 3, "inconclusive", 4)],
)
def test_exit_status_and_json(folder, tmp_path, capsys, style, count, outcome, status):
    file = tmp_path / "replies.csv"
    ch.write_replies(ch.read_replies(recording(Writer(style, seed=1), prompts(count))), file)
    assert main(["verify", folder, str(file), "--json"]) == status
    shown = json.loads(capsys.readouterr().out)
    assert (shown["outcome"], shown["queries"]) == (outcome, count)
    assert "score" in shown


def test_a_name_that_the_terminal_cannot_show_costs_no_verdict(folder, tmp_path, monkeypatch):
    file = tmp_path / "模型.jsonl"
    ch.collect(Writer("source", seed=1), prompts(40), out=file)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert main(["verify", folder, str(file)]) == 0
    assert rb"\u6a21" in written.getvalue()


def test_collect_then_compare_and_identify(folder, tmp_path, capsys):
    file = str(tmp_path / "replies.jsonl")
    with StandIn(Writer("source", seed=1)) as copy, StandIn(Writer("other")) as other:
        assert main(["collect", copy.url, "--questions", "40", "--out", file]) == 0
        assert main(["compare", copy.url, other.url, "--official-header", "X-Team: blue"]) == 3
    assert copy.requests[-1].headers["x-team"] == "blue"
    assert "x-team" not in other.requests[-1].headers
    capsys.readouterr()
    assert main(["identify", file, folder, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["best"] == "Writer"


@pytest.mark.parametrize(
    ("suspect", "message"),
    [
        (["missing.jsonl"], "No such file"),
        (["http://127.0.0.1:9/v1#key=sk-secret"], "takes only"),
        (["http://127.0.0.1:9/v1", "--header", "sk-secret"], "Name: value"),
        (["org/model", "--api-key-env", "KEY"], "go with a URL"),
    ],
)
def test_errors_are_one_line_and_no_verdict(folder, capsys, suspect, message):
    assert main(["verify", folder, *suspect, "--json"]) == 1
    shown = capsys.readouterr()
    assert (shown.out, shown.err.count("\n")) == ("", 1)
    assert message in shown.err
    assert "sk-secret" not in shown.err


def test_verifying_a_file_loads_no_heavy_library(folder, tmp_path):
    file = tmp_path / "replies.jsonl"
    ch.write_replies(ch.read_replies(recording(Writer("other"), prompts(20))), file)
    program = (
        "import sys; from cotsrf_hub.cli import main; "
        f"status = main(['verify', {folder!r}, {str(file)!r}]); "
        "print(status, {'torch', 'transformers', 'datasets', 'gradio'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout.splitlines()[-1] == "3 set()"
