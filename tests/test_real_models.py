"""The bundled fingerprint against real models."""

from servers import transformers_serve

import cotsrf_hub as ch
from cotsrf_hub.demo import DEMO_FINGERPRINT


def test_smollm2_behind_a_real_server_matches():
    fingerprint = ch.load_fingerprint(DEMO_FINGERPRINT)
    # This server writes one reply at a time, so the test is kept short, and greedy to repeat.
    greedy = {"generation_config": '{"do_sample": false}'}
    with transformers_serve(fingerprint.manifest.source.name) as url:
        endpoint = ch.Endpoint(url, concurrency=1, extra_body=greedy)
        verdict = ch.verify(fingerprint, endpoint, max_queries=16, seed=0)
    assert verdict.outcome == "match", verdict
    assert {reply.url for reply in verdict.replies} == {url}


def test_the_source_weights_give_a_second_finding():
    fingerprint = ch.load_fingerprint(DEMO_FINGERPRINT)
    own, stranger = ch.example_replies().values()
    source = fingerprint.manifest.source.name
    verdict = ch.verify(fingerprint, own[:12], source_model=source)
    assert verdict.weights.outcome == "same_weights"
    assert "same_weights" in str(verdict)
    assert verdict.to_dict()["weights"]["outcome"] == "same_weights"
    assert ch.verify(fingerprint, stranger).outcome == "no_match"
