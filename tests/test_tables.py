import csv
import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotsrf_hub.errors import InputError
from cotsrf_hub.records import Reply
from cotsrf_hub.tables import check_destination, limits, read_replies, write_replies

SUFFIXES = [".jsonl", ".json", ".csv", ".tsv", ".parquet"]
quick = settings(derandomize=True, deadline=None, max_examples=25)


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def pairs(replies):
    return [(reply.prompt, reply.response) for reply in replies]


def chat(*turns):
    return [{"role": role, "content": content} for role, content in turns]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'prompt,response\n"Zoë, why?","So.\nThus."\nSum?,1.50\n'),
        ("a.CSV", '\ufeffPrompt;Response\r\nZoë, why?;"So.\r\nThus."\r\n;\r\n\r\nSum?;1.50\r\n'),
        ("a.csv", 'sep=;\nMy log;;\n\n Question ;ANSWER;\nZoë, why?;"So.\nThus.";\nSum?;1.50;'),
        ("a.csv", 'prompt, response\n"Zoë, why?", "So.\nThus."\nSum?, 1.50\n'),
        ("a.csv", 'input,reply\n"Zoë, why?","So.\nThus."\n\ufeffinput,reply\nSum?,1.50\n'),
        ("a.csv", 'input,reply\n"Zoë, why?","So.\nThus."\n\ufeff"Reply","Input"\n1.50,Sum?\n'),
        (
            "a.csv",
            'Prompt,plain,Model,big\nprompt,response,model\n"Zoë, why?","So.\nThus."\nSum?,1.50',
        ),
        ("a.json", '{"prompt": ["Zoë, why?", "Sum?"], "response": ["So.\\nThus.", 1.50]}'),
        (
            "a.json",
            '{"prompt": {"0": "Zoë, why?", "7": "Sum?"}, "reply": {"0": "So.\\nThus.", "7": 1.50}}',
        ),
        ("a.tsv", 'instruction\toutput\nZoë, why?\t"So.\nThus."\nSum?\t1.50\n'),
        (
            "a.json",
            '\ufeff{"prompt": "Zoë, why?", "response": "So.\\nThus."}\r\n\r\n'
            '{"Prompt": "Sum?", "Response": 1.50}',
        ),
        (
            "a.jsonl",
            '{"data": [{"prompt": "Zoë, why?", "response": "So.\\nThus."},\n'
            '{"prompt": "Sum?", "response": 1.50}]}',
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    expected = [Reply("Zoë, why?", "So.\nThus."), Reply("Sum?", "1.50")]
    assert read_replies(saved(tmp_path, name, content)) == expected


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"prompt": " q ", "response": " a\r\n", "other": [1]}, [(" q ", " a\r\n")]),
        ({"prompt": "q", "response": None}, [("q", "")]),
        ({"prompt": "q", "response": float("nan")}, [("q", "")]),
        ({"prompt": "q", "response": 0}, [("q", "0")]),
        ({"question": "q", "answer": "correct", "output": "a"}, [("q", "a")]),
        ({"instruction": "q", "input": "2", "output": "a"}, [("q\n\n2", "a")]),
        ({"prompt": chat(("user", "q")), "completion": chat(("assistant", "a"))}, [("q", "a")]),
        (
            {"prompt": json.dumps(chat(("user", "q"))), "reply": json.dumps(chat(("ai", "a")))},
            [("q", "a")],
        ),
        ({"prompt": "q", "response": '[{"role": "x"}]'}, [("q", '[{"role": "x"}]')]),
        ({"messages": chat((" Human", "q"), ("tool", "t"), ("Bot", "a"))}, [("q", "a")]),
        (
            {"Body": "Al has 4.", "Question": "How many?", "reply": 4},
            [("Al has 4. How many?", "4")],
        ),
        ({"messages": chat(("system", "s"), ("user", "q")), "response": "a"}, [("q", "a")]),
        ({"messages": json.dumps(chat(("user", "q"), ("assistant", "a")))}, [("q", "a")]),
        (
            {"messages": chat(("user", [{"text": "q"}]), ("assistant", "a"), ("user", "r"))},
            [("q", "a"), ("r", "")],
        ),
        (
            {"conversations": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "a"}]},
            [("q", "a")],
        ),
    ],
)
def test_layouts(row, expected):
    assert pairs(read_replies([row])) == expected


@pytest.mark.parametrize("header", ["prompt,response", "prompt,said"])
def test_a_table_inside_a_reply_is_not_the_header(tmp_path, header):
    reply = "See:\n| Input | Output | Time |\n| 1 | 2 | 3 |"
    path = saved(tmp_path, "a.csv", f'{header}\nq,a\nr,"{reply}"\n')
    replies = read_replies(path, response_field=header.split(",")[1])
    assert pairs(replies) == [("q", "a"), ("r", reply)]


def test_a_title_is_not_left_out_silently(tmp_path, caplog):
    read_replies(saved(tmp_path, "a.csv", ",\n\nprompt,response\nq,a\n"))
    assert not caplog.text
    read_replies(saved(tmp_path, "a.csv", "My log\nprompt,response\nq,a\n"))
    assert "line 2 is the header" in caplog.text


def test_other_field_names_can_be_given(tmp_path):
    path = saved(tmp_path, "a.csv", "Asked,Said\nq,a\n")
    assert read_replies(f"{path}#prompt=Asked#response=said") == [Reply("q", "a")]
    assert read_replies(path, prompt_field="asked", response_field="Said") == [Reply("q", "a")]


@pytest.mark.parametrize(
    ("given_samples", "expected"),
    [([None] * 3, [0, 1, 2]), ([0, 0, 0], [0, 1, 2]), ([None, 4, "x"], [5, 4, 6])],
)
def test_a_repeated_prompt_is_a_further_sample(given_samples, expected):
    rows = ({"prompt": "q", "response": "a", "sample": sample} for sample in given_samples)
    assert [reply.sample for reply in read_replies(rows)] == expected


def test_settings_are_kept_only_when_well_formed():
    row = {"prompt": "q", "response": "a", "Temperature": "0,7", "Max Tokens": 9.0, "top_k": "all"}
    assert read_replies([{**row, "url": {}}]) == [Reply("q", "a", temperature=0.7, max_tokens=9)]


def test_several_models_need_a_choice(tmp_path):
    path = saved(tmp_path, "a.csv", "model,prompt,response\norg/x,q,1\norg/y,q,2\n")
    with pytest.raises(InputError, match=r"'org/x', 'org/y'.*#model=NAME"):
        read_replies(path)
    chosen = [Reply("q", "2", model="org/y")]
    assert read_replies(f"{path}#model=org/y") == read_replies(path, model="org/y") == chosen
    assert len(read_replies(f"{path}#model=*")) == 2
    with pytest.raises(InputError, match="no replies of 'z'"):
        read_replies(path, model="z")


def test_two_models_behind_one_gateway_need_a_choice_too():
    replies = [Reply(f"q{n}", "a", url="http://localhost/v1", model=f"m{n}") for n in range(2)]
    with pytest.raises(InputError, match="several models"):
        read_replies(replies)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "prompt,response\nq,é\n".encode("cp1252"), "line 2: the file is not UTF-8"),
        pytest.param(
            "a.jsonl",
            b'{"prompt": "q", "reply": 1}\n' * 999 + b'"\xe9"',
            "line 1000: .* not UTF-8",
            id="late",
        ),
        ("a.jsonl", "{}".encode("utf-16"), "not UTF-8"),
        ("a.csv", 'prompt,response\nq,"a\nb"\nq,a,b\n', "line 4: 3 cells under a header of 2"),
        ("a.csv", 'prompt,response\nq,"cut short\n', "line 2: unexpected end"),
        ("a.csv", "prompt,response\n,a\n", "line 2: the 'prompt' field is empty"),
        ("a.csv", "prompt,response,Response\nq,a,b\n", "two fields named 'response'"),
        ("a.csv", "x,y\nq,a\n", "no header.*#prompt=FIELD"),
        ("a.csv", "prompt,y\nq,a\n", "no 'response' field.*#response=FIELD"),
        ("a.csv", "prompt,response\nq,a\nand more\n", "line 3: this row lacks 'response'"),
        ("a.txt", "prompt\tresponse\nq\ta\n", r"end its name in \.tsv"),
        ("a.jsonl", '{"prompt": "q", "reply": 1}\n{"errors": []}', "line 2: this row lacks"),
        (
            "a.jsonl",
            '{"prompt": "q", "answer": 1}\n{"prompt": "q", "answer": 1, "reply": 1}',
            "line 2: this row has",
        ),
        ("a.jsonl", '\n\n{"prompt": "q",\n"reply" 1}', "line 4: invalid JSON.*begins on line 3"),
        ("a.json", json.dumps({"messages": chat(("user", "q"), ("Llama", "a"))}), "from 'llama'"),
        ("a.csv", "prompt,response\n", "holds no replies"),
        ("a.jsonl", '{"prompt": "q", "reply": "a"}\n{"prompt": ', "line 2: invalid JSON"),
        ("a.jsonl", '{"prompt": "q", "reply": 1}\n{"prompt": "q", "answer": 1}', "line 2: this"),
        ("a.json", '[{"prompt": "q", "response": {}}]', "item 1: 'response' holds a dict"),
        ("a.json", '[{"messages": ["q"]}]', "not a JSON list of messages"),
        ("a.json", '[{"messages": [{"role": "user"}]}]', "missing or empty"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.parquet", "<html>", "not a readable Parquet file"),
        ("a.xlsx", "PK", "CSV UTF-8"),
    ],
)
def test_bad_files_are_explained_in_one_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_replies(saved(tmp_path, name, content))
    assert name in str(refusal.value) and "\n" not in str(refusal.value)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_limits(tmp_path, monkeypatch, suffix, limit):
    write_replies([Reply("q", "a")] * 3, tmp_path / f"a{suffix}")
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="over 2"):
        read_replies(tmp_path / f"a{suffix}")


@pytest.mark.parametrize(
    ("name", "layout", "row"),
    [
        ("a.csv", "prompt,response\n{}", ',"a\nb"\n'),
        ("a.jsonl", "{}", '{"prompt": "", "reply": "a"}\n\n'),
        ("a.json", "[{}0]", '{"prompt": "", "reply": "a"},'),
    ],
)
def test_too_many_rows_are_refused_before_the_first_is_read(
    tmp_path, monkeypatch, name, layout, row
):
    monkeypatch.setattr(limits, "MAX_ROWS", 4)
    with pytest.raises(InputError, match="over 4 rows"):
        read_replies(saved(tmp_path, name, layout.format(row * 5)))
    with pytest.raises(InputError, match="field is empty"):  # more lines than 4, but fewer rows
        read_replies(saved(tmp_path, name, layout.format(row * 3)))


def test_a_small_parquet_file_may_unpack_to_too_much(tmp_path, monkeypatch):
    write_replies([Reply("q", "a" * 1000)] * 500, tmp_path / "a.parquet")
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="over 100,000 bytes"):
        read_replies(tmp_path / "a.parquet")


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_a_log_is_never_held_whole_beside_its_replies(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    write_replies([Reply("q", "😀"), *[Reply("q", "a" * 20_000)] * 400], path)
    tracemalloc.start()
    try:
        read_replies(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.3 * path.stat().st_size


awkward = st.lists(
    st.sampled_from([*"'\"=-,;\t\r\n\0 \ufeff\u2028", "\r\n", "1", "prompt"]) | st.text(max_size=3)
).map("".join)
any_reply = st.builds(
    Reply,
    prompt=awkward.filter(str.strip),
    response=awkward,
    reasoning=awkward,
    temperature=st.none() | st.floats(0, 2),
    top_k=st.none() | st.integers(-1, 100),
    time=st.sampled_from([None, "2025-01-02T03:04:05+00:00", "2025-01-02"]),
    model=st.just("org/x"),
)


@quick
@given(st.lists(any_reply, min_size=1, max_size=3))
def test_what_is_written_reads_back_identically(tmp_path_factory, replies):
    replies = [replace(reply, sample=number) for number, reply in enumerate(replies)]
    folder = tmp_path_factory.mktemp("written")
    for suffix in SUFFIXES:
        write_replies(replies, folder / f"a{suffix}")
        assert read_replies(folder / f"a{suffix}") == replies


@quick
@given(st.integers(0, 600), st.integers(0, 40), st.binary(max_size=3) | awkward.map(str.encode))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, start, length, junk):
    folder = tmp_path_factory.mktemp("damaged")
    for suffix in SUFFIXES:
        path = folder / f"a{suffix}"
        write_replies([Reply("q", "a\nb", number) for number in range(4)], path)
        data = path.read_bytes()
        path.write_bytes(data[:start] + junk + data[start + length :])
        try:
            assert all(reply.prompt for reply in read_replies(path))
        except InputError as error:
            assert "\n" not in str(error)


def test_csv_text_stays_text_in_a_spreadsheet(tmp_path):
    risky = ["=1+1", " +2", "- a list", "@x", "\tx", "007", "1/2", "1e5", "TRUE", "May 5", "'tis"]
    plain = ["1. First, add.", "**Plan**", "x" * 200_000]
    replies = [Reply("q", text, number) for number, text in enumerate(risky + plain)]
    write_replies(replies, tmp_path / "a.csv")
    assert read_replies(tmp_path / "a.csv") == replies
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["response"] for row in csv.DictReader(file)]
    assert cells == [f"'{text}" for text in risky] + plain


def test_other_peoples_apostrophes_are_kept(tmp_path):
    assert pairs(read_replies(saved(tmp_path, "a.csv", "prompt,response\nq,'=1"))) == [("q", "'=1")]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_failed_write_leaves_the_old_file(tmp_path, suffix):
    path, broken = tmp_path / f"a{suffix}", [Reply("q", "half a pair: \ud83d")]
    write_replies([Reply("q", "a")], path)
    with pytest.raises(InputError, match="broken Unicode"):
        write_replies(broken, path)
    assert read_replies(path) == [Reply("q", "a")]
    assert list(tmp_path.iterdir()) == [path]
    write_replies(broken, tmp_path / "new" / "a.jsonl")
    assert read_replies(tmp_path / "new" / "a.jsonl") == broken


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_replies_can_be_written(tmp_path, suffix):
    write_replies([], tmp_path / f"a{suffix}")
    with pytest.raises(InputError, match="holds no replies"):
        read_replies(tmp_path / f"a{suffix}")


def test_an_unknown_suffix_is_refused_before_writing():
    with pytest.raises(InputError, match=r"end it in \.jsonl"):
        check_destination("replies.xlsx")


def test_an_unwritable_place_is_refused_before_writing(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    check_destination(tmp_path / "new" / "deeper" / "a.csv")
    assert not (tmp_path / "new").exists()
    for path in (tmp_path / "folder.csv", saved(tmp_path, "file", "") / "a.csv"):
        with pytest.raises(InputError, match="Cannot write"):
            check_destination(path)


def test_files_import_nothing_heavy(tmp_path):
    script = f"""
import sys
from cotsrf_hub.tables import read_replies, write_replies
replies = read_replies([dict(prompt="q", response="a")])
assert not {{"pyarrow", "numpy"}} & set(sys.modules)
for suffix in {SUFFIXES}:
    write_replies(replies, "a" + suffix)
    read_replies("a" + suffix)
assert not {{"pandas", "datasets", "torch"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
