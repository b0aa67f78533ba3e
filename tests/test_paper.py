"""The paper's equations and thresholds, and its extractor in a fingerprint."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny_encoder import save_tiny_longformer
from transformers import AutoModel
from writers import Writer, panel, prompts, recording

import cotsrf_hub as ch
from cotsrf_hub.divergence import kl_divergence
from cotsrf_hub.methods.paper import scorer_of
from cotsrf_hub.methods.paper.calibration import HeldOut
from cotsrf_hub.methods.paper.encoder import load_pretrained
from cotsrf_hub.methods.paper.storage import from_extractor, to_extractor

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def longformer(tmp_path_factory):
    return save_tiny_longformer(tmp_path_factory.mktemp("longformer"))


@pytest.fixture(scope="module")
def trained(longformer, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COTSRF_CACHE", str(tmp_path_factory.mktemp("cache")))
        options = {"encoder": longformer, "questions": 40, "epochs": 3, "threshold": 2.0}
        return ch.enroll(Writer("source"), panel(2), method="paper", seed=1, **options)


def altered(fingerprint, **changes):
    return replace(fingerprint, extractor=replace(fingerprint.extractor, **changes))


def kl_by_hand(source, suspect):
    """Equation 4 with no SciPy."""
    low, high = min(*source, *suspect), max(*source, *suspect)

    def density(sample):
        width = np.std(sample, ddof=1) * (4 / (3 * len(sample))) ** 0.2
        heights = [
            sum(math.exp(-(((low + (high - low) * k / 999 - x) / width) ** 2) / 2) for x in sample)
            for k in range(1000)
        ]
        floored = [max(h / (len(sample) * width * math.sqrt(2 * math.pi)), 1e-10) for h in heights]
        return np.divide(floored, sum(floored))

    return sum(p * math.log(p / q) for p, q in zip(density(source), density(suspect), strict=True))


@pytest.mark.parametrize("shift", [0, 1, 30])
def test_the_divergence_agrees_with_an_independent_computation(shift):
    source, suspect = np.random.default_rng(0).gamma(3, size=(2, 30))
    expected = kl_by_hand(source, suspect + shift)
    assert kl_divergence(source, suspect + shift) == pytest.approx(expected, rel=1e-9)


def test_a_verdict_agrees_with_plain_transformers_on_the_saved_weights(trained, tmp_path):
    folder = trained.save(tmp_path / "fp")
    network = AutoModel.from_pretrained(folder)
    tokenizer = from_extractor(trained.extractor)[0].tokenizer

    @torch.no_grad()
    def feature(text):
        ids = torch.tensor([tokenizer.encode(text).ids])
        first = (torch.arange(ids.shape[1]) == 0).long()[None]
        return network(ids, global_attention_mask=first).last_hidden_state[0, 0].numpy()

    suspect, source, theirs = Writer("benign-0", seed=1), [], []
    replies = recording(suspect, trained.references.prompts)
    for reply in replies:
        own = [feature(r.text) for r in trained.references.source if r.prompt == reply["prompt"]]
        source.append(math.dist(own[0], own[1]))
        theirs.append(math.dist(own[2], feature(reply["response"])))
    verdict = ch.verify(folder, replies)
    assert verdict.statistics["kl"] == pytest.approx(kl_by_hand(source, theirs), rel=1e-3)
    assert verdict.score == pytest.approx(math.log(2.0 / verdict.statistics["kl"]))
    assert verdict.outcome == ("match" if verdict.statistics["kl"] < 2.0 else "no_match")


def test_a_longformer_trains_saves_and_reloads_with_the_same_features(
    trained, longformer, tmp_path
):
    text = Writer("source")(prompts(1)[0])
    feature = scorer_of(trained).feature(text)
    reloaded = ch.load_fingerprint(trained.save(tmp_path / "fp"))
    assert reloaded.extractor.config["model_type"] == "longformer"
    assert np.array_equal(scorer_of(reloaded).feature(text), feature)
    assert not np.allclose(load_pretrained(longformer, None).feature(text), feature, atol=0.01)


def test_another_encoder_is_stored_whole_and_ignores_padding():
    encoder = load_pretrained(MINILM, None)
    texts = ["Short.", "A longer reply, which the short one is padded to. " * 3, "Between the two."]
    stored, _ = from_extractor(to_extractor(encoder, HeldOut((1.0,), ()), None, []))
    alone = np.stack([stored.feature(text) for text in texts])
    assert np.allclose(encoder(texts).detach(), alone, atol=1e-5)


def test_models_are_asked_as_in_the_paper_and_a_suspect_in_one_look(trained):
    for replies in (trained.references.source, *trained.references.benign.values()):
        assert len(replies) == 4 * 40
        assert all(reply.prompt.endswith(ch.COT_PROMPT) for reply in replies)
    (verdict,) = ch.verify_in_rounds(trained, Writer("source", seed=1))
    assert (verdict.queries, verdict.looks) == (40, 1)
    assert trained.manifest.calibration.error_rates == ()


def test_thresholds_follow_the_number_of_replies():
    rng = np.random.default_rng(0)
    own, far, near = (tuple(rng.normal(mean, 1, 300)) for mean in (5, 12, 6))
    few, many = (HeldOut(own, (far,)).lines(count, 0.05, None) for count in (24, 100))
    assert few.match > 2 * many.match
    assert many.match < many.no_match
    assert not few.overlap
    assert HeldOut(own, (far,)).lines(8, 0.05, None).match == 0.5
    assert HeldOut(own, (far, near)).lines(24, 0.05, None).overlap


def test_overlapping_divergences_are_inconclusive_even_for_a_copy(trained):
    facts = trained.extractor.config["cotsrf"]
    own = facts["held_out"]["source"]
    facts = facts | {"threshold": None, "held_out": {"source": own, "benign": [own]}}
    blind = altered(trained, config=trained.extractor.config | {"cotsrf": facts})
    verdict = ch.verify(blind, Writer("source", seed=1))
    assert (verdict.outcome, "overlap" in verdict.reason) == ("inconclusive", True)


def test_constant_distances_are_inconclusive(trained):
    zeros = {name: np.zeros_like(tensor) for name, tensor in trained.extractor.tensors.items()}
    verdict = ch.verify(altered(trained, tensors=zeros), Writer("source", seed=1))
    assert (verdict.outcome, "all alike" in verdict.reason) == ("inconclusive", True)


@pytest.mark.parametrize("options", [{"questions": 40}, {"max_queries": 23}])
def test_no_query_is_spent_on_questions_that_cannot_be_judged(trained, options):
    suspect = Writer("source")
    verdict = ch.verify(trained, suspect, **options)
    assert (verdict.outcome, suspect.asked) == ("inconclusive", [])
    assert "24 enrolled questions" in verdict.reason


def test_too_few_samples_a_question(longformer):
    asked = prompts(30)
    source, benign = recording(Writer("source"), asked, 2), [recording(Writer("other"), asked)]
    with pytest.raises(ch.InputError, match="three different replies"):
        ch.enroll(source, benign, method="paper", encoder=longformer)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs cannot be 0"),
        ({"threshold": math.nan}, "threshold cannot be nan"),
        ({"encoder": "distilbert/distilgpt2"}, "not a text encoder"),
        ({"encoder": "/no/such/folder"}, "Cannot use /no/such/folder"),
    ],
)
def test_wrong_options_cost_no_query(options, message):
    source = Writer("source")
    with pytest.raises(ch.InputError, match=message):
        ch.enroll(source, panel(), method="paper", **options)
    assert not source.asked


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"num_hidden_layers": 10**5}, "absurdly large"),
        ({"attention_window": [2**19]}, "absurdly large"),
        ({"hidden_size": 2**19}, "does not describe its weights"),
        ({"model_type": "llama"}, "not a text encoder"),
        ({"cotsrf": {}}, "corrupt"),
    ],
)
def test_a_strangers_config_builds_nothing_absurd(trained, change, message):
    with pytest.raises(ch.FingerprintError, match=message):
        ch.verify(altered(trained, config=trained.extractor.config | change), Writer("source"))


def test_a_strangers_config_cannot_name_code(trained):
    code = {"auto_map": {"AutoModel": "own.Model"}, "attn_implementation": "no-such-kernel"}
    encoder, _ = from_extractor(replace(trained.extractor, config=trained.extractor.config | code))
    assert not hasattr(encoder.network.config, "auto_map")
    assert encoder.network.config._attn_implementation == "eager"


def test_too_few_samples_are_refused_before_any_query(longformer):
    source = Writer("source")
    with pytest.raises(ch.InputError, match="3 temperatures"):
        ch.enroll(source, panel(2), method="paper", encoder=longformer, temperatures=[1.5, 1.5])
    assert not source.asked
