import json

import pytest
from hub_server import Repo, local_hub
from huggingface_hub import constants
from sample_fingerprint import sample_fingerprint

from cotsrf_hub import load_fingerprint, push_fingerprint, search_fingerprints
from cotsrf_hub.cli import main
from cotsrf_hub.errors import FingerprintError, HubError, InputError
from cotsrf_hub.records import ModelFacts

SOURCE = "maker/source-7b"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with local_hub(tmp_path) as hub:
        yield hub


def publish(repo_id, source=SOURCE, version=0, **options):
    fp = sample_fingerprint(version, source=ModelFacts(source, "endpoint"))
    return push_fingerprint(fp, repo_id, **{"private": False} | options)


def retag(hub, repo_id, *sources):
    repo, tags = hub.repos["model", repo_id], [f"cotsrf-source:{name}" for name in sources]
    card = f"---\ntags: {['cotsrf-fingerprint', *tags]}\n---\n"
    repo.commit(repo.files | {"README.md": card.encode()})


def test_search_lists_by_source_with_its_owner_first(hub):
    publish("make/fp", gated=True)
    publish("maker/fp")
    publish("maker/unreleased", private=True)
    publish("other/fp", "other/model")
    publish("other/served", "big at https://api.example/v1")
    hub.repos["model", SOURCE] = Repo()

    found = search_fingerprints(SOURCE, token=False)
    assert [(r.repo_id, r.source, r.owns_source, r.gated) for r in found] == [
        ("maker/fp", SOURCE, True, False),
        ("make/fp", SOURCE, False, True),
    ]
    assert {r.repo_id: r.source for r in search_fingerprints()} == {
        **dict.fromkeys(("make/fp", "maker/fp", "maker/unreleased"), SOURCE),
        "other/fp": "other/model",
        "other/served": None,
    }
    assert search_fingerprints("maker/another") == []


def test_a_result_stays_pinned_to_its_commit(hub):
    first = publish("maker/fp").model_commit
    (result,) = search_fingerprints()
    assert publish("maker/fp", version=1).model_commit != first
    assert load_fingerprint(result).revision == first


def test_the_command_lists_what_can_be_loaded(hub, capsys):
    def printed(*arguments):
        assert main(["search", *arguments]) == 0
        return capsys.readouterr().out

    assert printed() == "No fingerprint was found.\n"
    commit = publish("maker/fp").model_commit
    publish("third/fp")
    own, third, caution = printed(SOURCE).splitlines()
    assert "in the source's namespace" in own and "unverified" in third and "Anyone" in caution
    assert [result["owns_source"] for result in json.loads(printed("--json"))] == [True, False]
    pinned = printed("--ids").split()[0]
    publish("maker/fp", version=1)
    assert load_fingerprint(pinned).revision == commit
    with pytest.raises(InputError, match="Give one"):
        load_fingerprint(pinned, revision="main")


def test_tags_cannot_vouch_for_a_fingerprint_of_anothers_model(hub):
    publish("third/fp")
    retag(hub, "third/fp", "third/own", SOURCE)
    assert search_fingerprints(SOURCE) == []
    retag(hub, "third/fp", "third/own")
    (result,) = search_fingerprints()
    with pytest.raises(FingerprintError, match="name another model"):
        load_fingerprint(result)


def test_a_failed_search_says_what_to_do(hub):
    with pytest.raises(InputError, match="org/name"):
        search_fingerprints("the big model")
    with pytest.raises(HubError, match="hf auth login"):
        search_fingerprints(token="hf_wrong")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(HubError, match="HF_HUB_OFFLINE"):
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        search_fingerprints()
