"""The bundled fingerprint against real models."""

from servers import transformers_serve

import cotsrf_hub as ch
from cotsrf_hub.demo import DEMO_FINGERPRINT


def test_smollm2_behind_a_real_server_matches():
    fingerprint = ch.load_fingerprint(DEMO_FINGERPRINT)
    with transformers_serve(fingerprint.manifest.source.name) as url:
        verdict = ch.verify(fingerprint, ch.Endpoint(url, concurrency=1), seed=0)
    assert verdict.outcome == "match", verdict
    assert {reply.url for reply in verdict.replies} == {url}
