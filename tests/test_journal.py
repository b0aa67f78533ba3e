import subprocess
import sys
from contextlib import suppress
from datetime import timedelta

import pytest

from cotsrf_hub.errors import InputError
from cotsrf_hub.journal import Run, journal_folder
from cotsrf_hub.records import Reply

REPLY = Reply("Why?", "Because.\n\u2028é", sample=2, temperature=0.7)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COTSRF_CACHE", str(tmp_path))


def interrupted(key="a", **options):
    with suppress(KeyboardInterrupt), Run("job", ["model"], **options) as run:
        run.begin_writing()
        run.record(key, REPLY)
        raise KeyboardInterrupt
    return run


def test_only_an_unfinished_run_resumes():
    first = interrupted()
    with Run("job", ["model"]) as second:
        assert (second.seed, second.recall("a")) == (first.seed, REPLY)
    assert not list(journal_folder().iterdir())
    with Run("job", ["model"]) as third:
        assert third.seed != first.seed
        assert third.recall("a") is None


@pytest.mark.parametrize(
    ("purpose", "identity", "options"),
    [
        ("other", ["model"], {}),
        ("job", ["other"], {}),
        ("job", ["model"], {"seed": 0}),
        ("job", ["model"], {"max_age": timedelta(0)}),
    ],
)
def test_another_job_or_a_stale_one_starts_afresh(purpose, identity, options):
    interrupted()
    with Run(purpose, identity, **options) as run:
        assert run.recall("a") is None


def test_a_torn_line_spoils_neither_earlier_nor_later_replies():
    interrupted("a")
    [path] = journal_folder().glob("*.jsonl")
    path.write_bytes(path.read_bytes() + b'{"key": "torn", "reply": {"pro\xc3')
    interrupted("b")
    with Run("job", ["model"]) as run:
        assert [run.recall(key) for key in ("a", "torn", "b")] == [REPLY, None, REPLY]


@pytest.mark.parametrize("content", ["", '{"see', "[]\n"])
def test_a_journal_with_no_header_is_discarded(content):
    first = interrupted()
    [path] = journal_folder().glob("*.jsonl")
    path.write_text(content)
    with Run("job", ["model"]) as run:
        assert run.seed != first.seed
    assert not path.exists()


def test_identical_runs_at_once_keep_apart():
    interrupted()
    with Run("job", ["model"]) as first:
        with Run("job", ["model"]) as second:
            second.begin_writing()
            assert (first.recall("a"), second.recall("a")) == (REPLY, None)
            assert first.seed != second.seed
        assert len(list(journal_folder().glob("*.jsonl"))) == 1


def test_a_killed_process_leaves_its_replies_and_no_lock():
    script = (
        "import os; from cotsrf_hub.journal import Run, Reply\n"
        "with Run('job', ['model']) as run:\n"
        "    run.begin_writing(); run.record('a', Reply('p', 'r')); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    with Run("job", ["model"]) as run:
        assert run.recall("a") == Reply("p", "r")


def test_only_the_owner_can_read_a_journal():
    interrupted()
    for path in [journal_folder(), *journal_folder().iterdir()]:
        assert path.stat().st_mode & 0o077 == 0


def test_an_unusable_cache_folder_is_named():
    journal_folder().write_text("a file is in the way")
    with pytest.raises(InputError, match="COTSRF_CACHE"):
        interrupted()


@pytest.mark.parametrize("spared", [True, False])
def test_abandoning_drops_all_but_the_replies_to_keep(spared):
    first, useless = interrupted("earlier"), Reply("Why?", "Down for maintenance.")
    with suppress(ValueError), Run("job", ["model"]) as run:
        run.record("later", useless)
        run.abandon(keep=[run.recall("earlier")] * spared)
        raise ValueError
    with Run("job", ["model"]) as run:
        assert (run.recall("earlier"), run.recall("later")) == (REPLY if spared else None, None)
        assert (run.seed == first.seed) == spared


def test_an_unfinished_run_says_what_it_kept(caplog):
    caplog.set_level("INFO")
    interrupted("a")
    interrupted("b")
    assert caplog.messages[-1].endswith("resume from: 2")
