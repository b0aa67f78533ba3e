import json

import datasets
import pandas as pd
import pytest
from hub_server import Repo, local_hub

from cotsrf_hub.errors import InputError
from cotsrf_hub.questions import load_questions
from cotsrf_hub.records import Reply
from cotsrf_hub.tables import read_replies

ROWS = [
    {"prompt": "q", "response": "a", "top_k": 50},
    {"prompt": "q", "response": None, "top_k": None},
]
REPLIES = [Reply("q", "a", top_k=50), Reply("q", "", sample=1)]


@pytest.fixture
def hub(tmp_path):
    with local_hub(tmp_path) as hub:
        yield hub


def publish(hub, repo_id, files):
    hub.repos["dataset", repo_id] = repo = Repo()
    repo.commit({name: text.encode() for name, text in files.items()})


def test_frames_and_datasets():
    frame = pd.DataFrame(ROWS)
    for source in (frame, frame.convert_dtypes(), datasets.Dataset.from_list(ROWS)):
        assert read_replies(source) == REPLIES


def test_a_frame_of_chats():
    turns = [{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]
    frame = datasets.Dataset.from_list([{"messages": turns}]).to_pandas()
    assert read_replies(frame) == [Reply("q", "a")]


def test_a_dataset_dict_is_not_one_table():
    with pytest.raises(InputError, match="keys 'train' is not a list of rows, or one split"):
        read_replies(datasets.DatasetDict(train=datasets.Dataset.from_list(ROWS)))


def test_replies_on_the_hub(hub, monkeypatch):
    publish(hub, "me/replies", {"test.jsonl": "\n".join(map(json.dumps, ROWS))})
    assert read_replies("dataset:me/replies") == REPLIES
    with pytest.raises(InputError, match="Cannot load dataset:me/missing"):
        read_replies("dataset:me/missing")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert read_replies("dataset:me/replies") == REPLIES


def test_configs_and_splits_on_the_hub(hub):
    files, configs = {}, {"main": [], "socratic": []}
    for config, split in [("main", "train"), ("main", "test"), ("socratic", "train")]:
        row = {"question": f"{config} {split}", "answer": "1"}
        files[f"{config}-{split}.jsonl"] = json.dumps(row)
        configs[config].append({"split": split, "path": f"{config}-{split}.jsonl"})
    card = [{"config_name": name, "data_files": paths} for name, paths in configs.items()]
    publish(hub, "me/sums", {"README.md": f"---\nconfigs: {json.dumps(card)}\n---\n", **files})
    assert load_questions("dataset:me/sums") == ["main train"]
    assert load_questions("dataset:me/sums:test") == ["main test"]
    assert load_questions("dataset:me/sums:socratic") == ["socratic train"]
    assert read_replies("dataset:me/sums:main:test") == [Reply("main test", "1")]
    with pytest.raises(InputError, match="name one of the splits 'train', 'test'"):
        read_replies("dataset:me/sums")


def test_a_wrong_split_or_too_many_rows_cost_no_download(hub):
    info = {"splits": [{"name": "train", "num_examples": 3_000_000, "num_bytes": 9}]}
    card = f"---\ndataset_info: {json.dumps(info)}\n---\n"
    publish(hub, "me/vast", {"README.md": card, "train.jsonl": "not what it should be"})
    with pytest.raises(InputError, match="over 2,000,000 rows"):
        read_replies("dataset:me/vast")
    with pytest.raises(InputError, match="name one of the splits 'train'"):
        read_replies("dataset:me/vast:test")
