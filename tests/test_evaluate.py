import json
import logging
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from writers import Writer, prompts

import cotsrf_hub as ch
from cotsrf_hub.cli import main
from cotsrf_hub.evaluation import TrialResult, load_suite, running
from cotsrf_hub.evaluation.cases import MAX_BYTES, read_cases
from cotsrf_hub.evaluation.suspects import ReplayedModel, by_prompt
from cotsrf_hub.stress.editing import frame, strip_formatting

PROMPTS = prompts(60)
BENIGN = [f"benign-{number}" for number in range(4)]
CASE = {"source": "source", "benign": BENIGN, "suspects": {"copy": "same", "other": "unrelated"}}


def run(name, model, samples=1):
    return [
        {"run": name, "question": q, "sample": s, "prompt": prompt, "response": model(prompt)}
        for q, prompt in enumerate(PROMPTS)
        for s in range(samples)
    ]


ROWS = run("source", Writer("source"), 2) + run("copy", Writer("source", seed=1), 2)
ROWS += run("other", Writer("other"), 2)
ROWS += [row for name in BENIGN for row in run(name, Writer(name))]


def suite(*cases, rows=ROWS, folder="suite", **keys):
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    content = {"fresh_questions": False, "cases": cases or [CASE]} | keys
    (folder / "cases.json").write_text(json.dumps(content))
    pq.write_table(pa.Table.from_pylist(rows), folder / "replies.parquet")
    return folder


def fresh_suite():
    case = CASE | {"suspects": {"source": "same", "other": "unrelated"}}
    return suite(case, fresh_questions=True, enrolled_questions=36)


def spy(monkeypatch, name):
    calls, real = [], getattr(running, name)

    def recorded(*arguments, **options):
        calls.append((*arguments, options))
        return real(*arguments, **options)

    monkeypatch.setattr(running, name, recorded)
    return calls


@pytest.fixture
def no_work(monkeypatch):
    for name in ("enroll", "verify", "compare"):
        monkeypatch.setattr(running, name, lambda *_, **__: pytest.fail("work was started"))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return ch.evaluate(suite(folder=tmp_path_factory.mktemp("toy")), budgets=[40, "live"])


def test_copies_match_and_unrelated_models_do_not(result):
    assert [(r.budget, r.label, r.pairs, r.trials, r.match) for r in result.rates] == [
        (40, "same", 1, 10, 1),
        (40, "unrelated", 1, 3, 0),
        ("live", "same", 1, 1, 1),
        ("live", "unrelated", 1, 1, 0),
    ]
    assert result.rates[0].queries == 40
    assert 0 < result.rates[2].queries < len(PROMPTS)
    assert len({trial.score for trial in result.trials}) == len(result.trials)
    assert all(t.score > t.threshold for t in result.trials if t.outcome == "match")
    assert [(found.pairs, found.rate.count) for found in result.false_matches] == [((), 1)] * 2


def test_a_trial_depends_on_the_seed_and_not_on_the_other_trials(result):
    options = {"budgets": ["live", 40], "labels": "unrelated"}
    expected = {trial for trial in result.trials if trial.label == "unrelated"}
    assert set(ch.evaluate(suite(), **options).trials) == expected
    assert not set(ch.evaluate(suite(), seed=1, **options).trials) & expected


def test_rates_are_over_trials_and_false_matches_over_pairs(result):
    outcomes = {
        "mostly": ["match", "match", "no_match"],
        "half": ["match", "inconclusive"],
        "never": ["no_match"] * 3,
    }
    trials = [
        TrialResult(1, "a", name, "unrelated", 40, draw, ch.Outcome(outcome), queries=10 + draw)
        for name, own in outcomes.items()
        for draw, outcome in enumerate(own)
    ]
    trials[0] = replace(trials[0], relation="same", queries=19)
    trials[1] = replace(trials[1], relation="related")
    trials += [TrialResult(2, "b", "not run", "unrelated", 40, draw) for draw in range(2)]
    made_up = replace(result, trials=tuple(trials))
    (found,) = made_up.false_matches
    assert [pair.suspect for pair in found.pairs] == ["mostly"]
    assert (found.rate.low, found.rate.high) == pytest.approx((0.0084, 0.9057), abs=1e-4)
    lines = [" ".join(line.split()) for line in str(made_up).splitlines()]
    assert "40 unrelated 4 10 30.0% 40.0% 30.0% 10.0% 12.0" in lines
    assert "1 of 3 unrelated pairs" in lines[-2]
    assert lines[-1] == "mostly matches a in 2 of 3"


def test_one_error_in_thousands_is_not_rounded_to_none(result):
    cleared = TrialResult(1, "a", "b", "unrelated", 40, 0, ch.Outcome.NO_MATCH, queries=40)
    trials = (replace(cleared, outcome=ch.Outcome.MATCH), *[cleared] * 3000)
    assert "<0.1% >99.9% 0.0%" in " ".join(str(replace(result, trials=trials)).split())


def test_the_relation_is_the_verdicts(monkeypatch):
    real = running.verify
    monkeypatch.setattr(running, "verify", lambda *a, **k: replace(real(*a, **k), relation="same"))
    assert ch.evaluate(suite(), labels="unrelated").rates[0].same == 1


def test_only_the_chosen_cases_and_benign_models_are_enrolled(monkeypatch):
    enrolled = spy(monkeypatch, "enroll")
    folder = suite(CASE | {"suspects": {"copy": "same"}}, CASE, CASE)
    found = ch.evaluate(folder, cases=2, benign=3, labels=["unrelated"], method="cot")
    ((source, panel, options),) = enrolled
    assert (len(source), options["method"]) == (120, "cot")
    assert list(panel.values()) == [load_suite(folder).enrolled(name) for name in BENIGN[:3]]
    assert {(trial.case, trial.suspect) for trial in found.trials} == {(2, "other")}


def test_fresh_questions_are_never_enrolled(monkeypatch):
    enrolled, verified = spy(monkeypatch, "enroll"), spy(monkeypatch, "verify")
    found = ch.evaluate(fresh_suite(), budgets=[20, "live"])
    source, panel, _ = enrolled[0]
    assert all({r.prompt for r in rs} == set(PROMPTS[:36]) for rs in [source, *panel.values()])
    for _, drawn, _ in verified[:10]:
        assert len({reply.prompt for reply in drawn} & set(PROMPTS[36:])) == len(drawn) == 20
    live = [trial for trial in found.trials if trial.budget == "live"]
    assert [(t.queries > 0, t.unanswered) for t in live] == [(True, 0)] * 2
    assert live[0].score > live[1].score


def test_200_questions_are_enrolled_by_default_and_rows_may_come_in_any_order():
    rows = [row | {"question": row["question"] + 170.0} for row in reversed(ROWS)]
    loaded = load_suite(suite(rows=rows, fresh_questions=True))
    expected = [(prompt, sample) for prompt in PROMPTS for sample in (0, 1)]
    assert [(r.prompt, r.sample) for r in loaded.enrolled("copy")] == expected[:60]
    assert [(r.prompt, r.sample) for r in loaded.asked("copy")] == expected[60:]


def test_compare_enrols_nothing(monkeypatch):
    enrolled = spy(monkeypatch, "enroll")
    found = ch.evaluate(suite(CASE | {"benign": []}), compare=True, budgets=[40, "live"])
    assert not enrolled
    assert [rates.no_match for rates in found.rates] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("name", "edit"),
    [("strip", strip_formatting), ("frame", frame), ("truncate:50", lambda text: text[:50])],
)
def test_a_disguise_edits_the_suspects_answers_alone(name, edit, monkeypatch):
    compared = spy(monkeypatch, "compare")
    thinking = [row | {"response": f"<think>Hm.</think>{row['response']}"} for row in ROWS]
    ch.evaluate(suite(rows=thinking), compare=True, labels="unrelated", disguise=name)
    official, suspect, _ = compared[0]
    plain = {r["prompt"]: r["response"] for r in ROWS if (r["run"], r["sample"]) == ("other", 0)}
    assert all(r.response == edit(plain[r.prompt]) != plain[r.prompt] for r in suspect)
    assert official[0].response == thinking[0]["response"]


def test_a_replay_takes_samples_in_turn():
    model = ReplayedModel(by_prompt([ch.Reply("a", "one"), ch.Reply("a", "two", 1)]))
    assert [model(prompt) for prompt in "aaba"] == ["one", "two", "", "one"]
    assert (model.queries, model.unanswered) == (4, 1)


def test_live_queries_that_the_recording_lacks_are_reported():
    rows = [row for row in ROWS if row["run"] != "other" or row["question"] < 5]
    found = ch.evaluate(suite(rows=rows), budgets="live", labels="unrelated")
    assert found.trials[0].unanswered > 0
    assert f"no recorded reply, so an empty one: {found.trials[0].unanswered}." in str(found)


def test_a_case_that_cannot_be_enrolled_is_reported_and_names_stay_text():
    name = "mute\x1b[2J\n"
    rows = ROWS + run(name, lambda _: "")
    folder = suite(CASE | {"source": name}, CASE, rows=rows, folder="$\\bad{$ <b>")
    found = ch.evaluate(folder, labels="unrelated")
    assert [(failed.case, failed.source) for failed in found.not_enrolled] == [(1, name)]
    assert [trial.queries for trial in found.trials] == [None] * 3 + [25] * 3
    assert found.rates[0].inconclusive >= 0.5
    assert "Case 1 (mute [2J ) was not enrolled" in str(found)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["trials"][0]["score"] is None
    ElementTree.parse(plot := found.save_plot("scores.svg"))
    assert all(text in plot.read_text() for text in ("$\\bad{$", "(3 unscored)", "match line"))


def test_the_command_prints_json_and_plots_without_logging(result, capsys):
    options = ["--budgets", "40,live", "--labels", "same, unrelated", "--plot", "scores.png"]
    assert main(["evaluate", str(suite()), "--json", *options]) == 0
    printed = capsys.readouterr()
    assert printed.err == ""
    for key in ("rates", "false_matches", "trials"):
        assert json.loads(printed.out)[key] == result.to_dict()[key]
    assert Path("scores.png").read_bytes().startswith(b"\x89PNG")
    assert not logging.getLogger("cotsrf_hub").filters


@pytest.mark.parametrize("plot", ["scores.gif", "nowhere/scores.png", "folder.png", ""])
def test_a_plot_is_checked_before_the_work(plot, no_work, capsys):
    Path("folder.png").mkdir()
    assert main(["evaluate", str(suite()), "--plot", plot]) == 1
    assert plot in capsys.readouterr().err


def test_help_loads_no_library():
    code = "import sys, cotsrf_hub.cli as c; c.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "pydantic", "cotsrf_hub.evaluation"} & set(loaded)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budgets": [25, 61]}, "budget of 61 .* 'copy' answered 60"),
        ({"budgets": 0}, "A budget is"),
        ({"budgets": "all"}, "not 'all'"),
        ({"budgets": []}, "at least one budget"),
        ({"cases": -1}, "cases must be"),
        ({"benign": 0}, "benign must be"),
        ({"seed": None}, "seed must be"),
        ({"labels": "copy"}, "'copy' is not a label"),
        ({"labels": "student"}, "no suspect labelled 'student'"),
        ({"disguise": "truncate:0"}, "not a disguise"),
        ({"method": "guess"}, "Unknown method"),
        ({"method": "cater"}, "cannot enrol from recorded"),
        ({"compare": True, "benign": 2}, "compare enrols nothing"),
    ],
)
def test_bad_settings_are_refused(options, message, no_work):
    with pytest.raises(ch.InputError, match=message):
        ch.evaluate(suite(), **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"suspects": {"ghost\x1b": "same"}}, r"case 2: the run 'ghost\\x1b' has no replies"),
        ({"suspects": {"copy": "twin"}}, "case 2, 'suspects', 'copy': 'twin' is not a label"),
        ({"suspects": {"benign-3": "unrelated"}}, "'benign-3' is both a suspect and a benign"),
        ({"suspects": {"source": "same"}}, "tested against themselves"),
        ({"benign": ["source"]}, "both the source and a benign"),
        ({"benign": BENIGN * 2}, "twice"),
        ({"benign": []}, "Case 2 has no benign models"),
        ({"benign": "benign-0"}, "valid list"),
        ({"suspect": {}}, "'suspect': this key is unknown"),
    ],
)
def test_bad_cases_are_refused(change, message, no_work):
    with pytest.raises(ch.InputError, match=message):
        ch.evaluate(suite(CASE, CASE | change))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fresh_questions": True}, "no question numbered 200 or above. Set enrolled_questions"),
        ({"enrolled_questions": 30}, "only if fresh_questions is true"),
        ({"rows": [{"run": "a", "prompt": "b"}]}, "no column 'question', 'sample', 'response'"),
        ({"rows": [ROWS[0], ROWS[0]]}, "row 2: 'source' has sample 0 of question 0 twice"),
        ({"rows": [ROWS[0] | {"question": 1.5}]}, "'question' must be a whole number"),
        ({"rows": [ROWS[0] | {"prompt": None}]}, "'prompt' is empty"),
    ],
)
def test_bad_suites_are_refused(change, message, no_work):
    with pytest.raises(ch.InputError, match=message):
        ch.evaluate(suite(**change))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("cases.json", None, "has no cases.json"),
        ("cases.json", b'{"cases": [', "invalid JSON .* line 1"),
        ("cases.json", b"[]", "expected a JSON object"),
        ("cases.json", b"{}", "'fresh_questions': this key is missing"),
        ("cases.json", b'{"a": 1, "a": 2}', "'a' twice"),
        ("cases.json", b"[" * 100_000, "nested too deeply"),
        ("cases.json", b" " * (MAX_BYTES + 1), "which is the limit"),
        ("cases.json", "{}".encode("utf-16"), "not UTF-8"),
        ("replies.parquet", None, "has no replies.parquet"),
        ("replies.parquet", b"run,question", "not a readable Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused(file, content, message, no_work):
    path = suite() / file
    path.unlink()
    if content:
        path.write_bytes(content)
    with pytest.raises(ch.InputError, match=message):
        ch.evaluate("suite")


def test_a_byte_order_mark_is_accepted():
    path = suite() / "cases.json"
    plain = read_cases(path)
    path.write_text(path.read_text(), encoding="utf-8-sig")
    assert read_cases(path) == plain


def test_a_missing_folder_and_compare_on_fresh_questions_are_refused(no_work):
    with pytest.raises(ch.InputError, match="nowhere is none"):
        ch.evaluate("nowhere")
    with pytest.raises(ch.InputError, match="same questions"):
        ch.evaluate(fresh_suite(), compare=True)
