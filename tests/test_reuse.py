"""Published replies as benign models, and benign models added later."""

from dataclasses import replace
from hashlib import sha256

import pytest
from hub_server import Repo, local_hub
from servers import StandIn
from writers import Writer, panel, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub.cli import main
from cotsrf_hub.fingerprint import StressResult
from cotsrf_hub.hub.cards import model_card
from cotsrf_hub.hub.privacy import public_copy
from cotsrf_hub.hub.reserve import mark_spent, spent_prompts
from cotsrf_hub.references import for_training

ID = "first/fingerprint"
STANDARD = set(ch.with_cot_prompt(ch.standard_questions()))
MODELS = ["first/alpha", *(f"org/benign-{number}" for number in range(4))]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with local_hub(tmp_path) as hub:
        yield hub


@pytest.fixture(scope="module")
def first():
    benign = {f"org/{name}": model for name, model in panel().items()}
    name = "first/alpha@0123abc"
    return ch.enroll(Writer("first"), benign, name=name, questions="standard", seed=2**71)


def names(fp):
    return [model.name for model in fp.manifest.benign]


def test_the_standard_questions_never_change():
    assert (
        sha256("\n".join(ch.load_questions("standard")).encode()).hexdigest()[:16]
        == "4410d5fe607f9801"
    )


def test_standard_questions_are_all_published_and_the_reserve_is_generated(first):
    reserve = first.reserve.references
    assert set(first.public.prompts) == STANDARD
    assert len(reserve.prompts) == 29 and not STANDARD & set(reserve.prompts)
    assert all(len(replies) == 58 for replies in reserve.benign.values())
    assert first.manifest.settings["secret_reserve"]


def test_the_second_owner_needs_only_their_own_model(hub, first):
    commit = ch.push_fingerprint(public_copy(first), ID, private=False).model_commit
    source = Writer("second")
    second = ch.enroll(source, [f"dataset:{ID}"], name="second/beta", seed=2**72)

    assert names(second) == MODELS
    assert second.manifest.benign[0].revision == "0123abc"
    assert any(f"{ID} at revision {commit}" in note for note in second.manifest.notes)
    private = set(second.reserve.references.prompts)
    assert set(second.public.prompts) == STANDARD and set(source.asked) == STANDARD | private
    assert len(private) == 29 and not private & set(first.references.prompts)
    false_match, _ = second.manifest.calibration.error_rates
    assert (false_match.value, false_match.count) == (0, 5)

    ch.push_fingerprint(second, "second/fingerprint", private=False)
    for copy in (second, ch.load_fingerprint("second/fingerprint")):
        assert ch.verify(copy, Writer("second", seed=1), seed=0).outcome == "match"
        for other in ("first", "benign-0", "stranger-0", "stranger-1"):
            assert ch.verify(copy, Writer(other, seed=1), seed=0).outcome == "no_match"

    found = ch.search_fingerprints()
    assert ch.identify(Writer("first", seed=1), found, seed=0).best.revision == commit
    # Both hold the same benign models, which must not count twice.
    assert names(ch.enroll(Writer("third"), found, name="third", questions=16)) == [
        *MODELS,
        "second/beta",
    ]


def test_calibration_sees_the_panel_even_if_it_did_not_answer_the_reserve(first):
    unanswered = replace(first.reserve.references, benign=dict.fromkeys(first.public.benign, ()))
    trained_on, held_out = for_training(first.public, unanswered, seed=1)
    assert not set(trained_on.prompts) & set(held_out.prompts)
    assert set(trained_on.prompts + held_out.prompts) == STANDARD
    assert all(len(replies) == 58 for replies in held_out.benign.values())


@pytest.mark.parametrize("name", ["first/alpha", "mirror/Benign-1"])
def test_the_sources_own_published_replies_are_left_out(first, name):
    fp = ch.enroll(Writer("new"), [first], name=name, questions=16)
    left_out = "first/alpha" if name == "first/alpha" else "org/benign-1"
    assert names(fp) == list(fp.public.benign) == [m for m in MODELS if m != left_out]


def test_the_source_under_another_name_is_noted(first):
    fp = ch.enroll(Writer("first", seed=1), [first], name="renamed", questions=48, seed=1)
    assert [n.split()[0] for n in fp.manifest.notes if "scores like" in n] == ["first/alpha"]


def test_what_may_be_the_source_is_refused_before_any_query(hub, first):
    ch.push_fingerprint(public_copy(first), ID)
    source = Writer("first")
    for benign, options, message in [
        ([f"dataset:{ID}"], {}, "has no name"),
        ([f"dataset:{ID}#model=first/alpha"], {"name": "first/alpha"}, "both the source"),
        ([f"dataset:{ID}#model=org/benign-1"] * 2, {}, "twice"),
        ([f"dataset:{ID}#model=org/absent"], {}, "only of 'first/alpha'"),
        ([f"dataset:{ID}"], {"name": "new", "questions": prompts(20)}, "Leave `questions` out"),
    ]:
        with pytest.raises(ch.InputError, match=message):
            ch.enroll(source, benign, **options)
    assert not source.asked


def test_an_ordinary_data_set_is_still_one_model(hub, tmp_path):
    file = tmp_path / "train.jsonl"
    ch.write_replies(ch.read_replies(recording(Writer("other"), prompts(16))), file)
    hub.repos["dataset", "org/log"] = repo = Repo()
    repo.commit({file.name: file.read_bytes()})
    assert names(ch.enroll(Writer("source"), ["dataset:org/log"])) == ["org/log"]


def test_another_owners_reserve_is_never_reused(first):
    live = Writer("live")
    fp = ch.enroll(Writer("new"), [first, live], name="new")
    assert not set(fp.references.prompts) & set(first.reserve.references.prompts)
    assert set(live.asked) == STANDARD


def test_a_recording_of_public_questions_claims_no_reserve(first):
    replies = recording(Writer("new"), sorted(STANDARD)[:24])
    bare = ch.enroll(replies, [first], name="new")
    assert bare.reserve is None and "There is no reserve" in model_card(bare, ID)
    assert len(ch.add_benign(bare, [Writer("added")]).manifest.benign) == 6

    own = prompts(12)
    fp = ch.enroll(replies + recording(Writer("new"), own), [first], name="new")
    assert set(fp.reserve.references.prompts) == set(own)
    assert not fp.manifest.settings["secret_reserve"]


def test_no_reserve_is_generated_for_questions_of_another_kind():
    asked = [f"Write a short poem about theme number {n}, in a wistful tone." for n in range(16)]
    published = ch.enroll(Writer("first"), panel(1), questions=asked, cot_prompt=False)
    published.public = published.references
    fp = ch.enroll(Writer("new"), [published], name="new")
    assert fp.reserve is None and set(fp.public.prompts) == set(published.public.prompts)


def test_adding_a_benign_model_keeps_the_split_and_the_spent_marks(tmp_path):
    folder = tmp_path / "fp"
    with StandIn(Writer("source")) as source, StandIn(Writer("added")) as added:
        old = ch.enroll(source.url, panel(3), questions=40, temperatures=[0.5, 0.6], max_tokens=99)
        old.manifest = replace(old.manifest, stress=(StressResult("none", "match", 1, 8),))
        old.save(folder)
        spent = set(old.reserve.references.prompts[:3])
        mark_spent(old, spent)
        source.requests.clear()
        assert main(["add-benign", str(folder), f"{added.url}#model=org/added"]) == 0
        assert not source.requests
    assert sorted(r.prompt for r in added.requests) == sorted(old.references.prompts)
    assert {(r.body["temperature"], r.body["max_tokens"]) for r in added.requests} == {(0.5, 99)}

    new = ch.load_fingerprint(folder)
    assert new.public.source == old.public.source
    assert new.reserve.references.source == old.reserve.references.source
    assert (spent_prompts(new), new.reserve.seed) == (spent, old.reserve.seed)
    assert list(new.manifest.calibration.benign_scores) == names(new) and len(names(new)) == 4
    assert "panel of only" in str(old.manifest.notes)
    assert "panel of only" not in str(new.manifest.notes) and not new.manifest.stress
    (kept,) = folder.glob("replaced-*")  # its hash may be on the Hub already
    assert ch.load_fingerprint(kept).reserve == old.reserve


def test_an_added_lookalike_is_owned_up_to_on_the_card(fp):
    wider = ch.add_benign(fp, {"lookalike": Writer("source", drift=0.1, seed=2)})
    card = model_card(wider, ID)
    assert "- lookalike scores like the source, so the two are hard to tell" in card
    assert "| False match | 1 of 5 held-out benign models |" in card


def test_add_benign_refuses_what_would_spoil_the_fingerprint(first):
    model = Writer("added")
    with_options = replace(first.manifest, settings={"options": ["encoder"]})
    for fp, models, options, message in [
        (public_copy(first), [model], {}, "owner's folder"),
        (first, {"First/Alpha": model}, {}, "both the source"),
        (first, {"org/benign-0": model}, {}, "twice"),
        (first, [first.references.source], {}, "word for word"),
        (first, [first], {}, "no new benign model"),
        (first, [model], {"max_queries": 10}, "needs 250 queries"),
        (replace(first, manifest=with_options), [model], {}, "enrolled with encoder"),
    ]:
        with pytest.raises(ch.InputError, match=message):
            ch.add_benign(fp, models, **options)
    assert not model.asked
