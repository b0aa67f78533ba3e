"""Ctrl-C or a kill, at each stage of an enrolment, loses nothing that was paid for."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from sample_fingerprint import SEED, sample_fingerprint
from servers import HANG_UP, StandIn
from writers import Writer, panel

import cotsrf_hub as ch
from cotsrf_hub import fitting


def test_a_killed_command_repeats_only_the_query_that_was_on_its_way(tmp_path):
    def kill_at_the_fourth(_):
        if len(server.requests) == 4:
            command.kill()
            return HANG_UP
        return None

    out = tmp_path / "replies.csv"
    with StandIn(intercept=kill_at_the_fourth) as server:
        options = f"collect {server.url} --questions 6 --concurrency 1 --out".split()
        command = subprocess.Popen([sys.executable, "-m", "cotsrf_hub", *options, out])
        assert command.wait() == -signal.SIGKILL
        assert not out.exists()
        ch.collect(server.url, 6, out=out)
    asked = [request.prompt for request in server.requests]
    assert len(asked) == 7
    assert {reply.prompt for reply in ch.read_replies(out)} == set(asked)


def test_ctrl_c_in_training_and_then_in_saving_repeats_no_query(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    out = tmp_path / "fp"
    with StandIn(Writer("source")) as server:
        for owner, step in [(fitting, "train"), (Path, "rename")]:
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(owner, step, interrupt)
                ch.enroll(server.url, panel(2), questions=16, out=out)
            assert not out.exists()
        fp = ch.enroll(server.url, panel(2), questions=16, out=out)
    assert len(server.requests) == 16 * 4
    assert ch.load_fingerprint(out).revision == fp.revision


def test_a_kill_while_overwriting_leaves_no_mixture_and_both_reserves(
    tmp_path, monkeypatch, caplog
):
    folder = sample_fingerprint().save(tmp_path / "fp")
    rename, killed = Path.rename, []

    def keep_what_a_kill_would_leave(source, target):
        killed.append(shutil.copytree(folder, tmp_path / f"killed-{len(killed)}"))
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", keep_what_a_kill_would_leave)
        sample_fingerprint(1).save(folder, overwrite=True)
    untouched, *halfway = killed
    assert len(halfway) >= 5
    for state in killed:
        assert len({file.read_bytes() for file in state.rglob("reserve.json")}) == 2
    for state in halfway:
        with pytest.raises(ch.FingerprintError, match=r"fingerprint\.json is missing"):
            ch.load_fingerprint(state)
    assert ch.load_fingerprint(untouched).reserve.seed == SEED
    sample_fingerprint(1).save(untouched, overwrite=True)
    assert "A killed save left" in caplog.text
