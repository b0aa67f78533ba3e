"""What every method that learns from replies must do."""

import copy
import math

import pytest
from huggingface_hub import DatasetCard, ModelCard
from tiny_encoder import save_tiny_longformer
from writers import Writer, panel, recording

import cotsrf_hub as ch
from cotsrf_hub.hub.cards import dataset_card, model_card_files
from cotsrf_hub.hub.privacy import public_copy
from cotsrf_hub.methods import LearnedMethod, get_method, method_names

LEARNED = [name for name in method_names() if isinstance(get_method(name), LearnedMethod)]
SMALL_OPTIONS = {"paper": lambda folder: {"encoder": save_tiny_longformer(folder)}}


@pytest.fixture(scope="module", params=LEARNED)
def trained(request, tmp_path_factory):
    method, folder = request.param, tmp_path_factory.mktemp("encoder")
    options = SMALL_OPTIONS[method](folder) if method in SMALL_OPTIONS else {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COTSRF_CACHE", str(tmp_path_factory.mktemp("cache")))
        return ch.enroll(Writer("source"), panel(), method=method, seed=2**70, **options)


@pytest.fixture
def fp(trained):
    own = copy.copy(trained)
    own.spent = set()
    return own


def test_a_copy_matches_and_a_benign_model_does_not(fp):
    own, other = (ch.verify(fp, Writer(name, seed=1), seed=0) for name in ("source", "benign-0"))
    assert (own.outcome, other.outcome) == ("match", "no_match")
    assert own.score > own.threshold > other.score
    assert own.queries <= get_method(own.method).max_queries


def test_unseen_models_are_not_accused(fp):
    outcomes = {ch.verify(fp, Writer(f"unseen-{n}"), seed=0).outcome for n in range(3)}
    assert "match" not in outcomes


def test_a_reloaded_fingerprint_gives_the_same_verdict(fp, tmp_path):
    replies = recording(Writer("source", seed=2), fp.references.prompts)
    before = ch.verify(fp, replies).to_dict()
    after = ch.verify(fp.save(tmp_path / "fp"), replies).to_dict()
    assert before["score"] is not None
    assert before | {"time": None} == after | {"time": None}


def test_the_published_part_is_enough_to_verify(fp):
    verdict = ch.verify(public_copy(fp), Writer("source", seed=1), seed=0)
    assert (verdict.outcome, list(verdict.questions)) == ("match", ["public"])


def test_the_cards_render(fp):
    files = model_card_files(public_copy(fp), "me/fingerprint", None)
    card = ModelCard(files["README.md"].decode())
    assert card.data["cotsrf"]["method"] == fp.manifest.method
    assert all(name in card.text for name in panel())
    assert b"<circle" in files["scores.svg"]
    assert "me/fingerprint" in DatasetCard(dataset_card(fp, "me/fingerprint")).text


@pytest.mark.parametrize("reply", ["", "42", "I am sorry, but I cannot help with that request."])
def test_unusable_replies_are_inconclusive(fp, reply):
    verdict = ch.verify(fp, lambda _: reply)
    assert verdict.outcome == "inconclusive"
    assert math.isnan(verdict.score)
    assert sum(verdict.unusable.values()) == verdict.queries > 0


def test_too_few_replies_are_inconclusive(fp):
    replies = recording(Writer("source", seed=1), fp.references.prompts[:3])
    assert ch.verify(fp, replies).outcome == "inconclusive"


@pytest.mark.parametrize("method", LEARNED)
def test_an_unknown_option_is_refused_before_any_query(method):
    source = Writer("source")
    with pytest.raises(ch.InputError, match="no option 'colour'"):
        ch.enroll(source, panel(), method=method, colour="red")
    assert not source.asked
