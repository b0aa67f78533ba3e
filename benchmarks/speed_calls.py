"""The Python calls that speed.py measures, each in a new process."""

from collections.abc import Sequence
from importlib import import_module
from itertools import cycle
from math import isnan
from pathlib import Path

from speed_inputs import SAMPLING
from speed_timing import timed

import cotsrf_hub as ch
from cotsrf_hub.models.in_process import TOP_K, encode_prompt
from cotsrf_hub.models.local import load_local

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PLAIN_BATCH = 16


def sample(prompts: Sequence[str], seed: int) -> int:
    """How many tokens `enroll`'s requests bring. Neither side's loading of weights is timed."""
    from cotsrf_hub.collection import Session
    from cotsrf_hub.fitting import ask
    from cotsrf_hub.journal import Run

    session = Session(ch.LocalModel(MODEL, device="cpu"), progress=False)
    assert session.weights is not None
    _, tokenizer = session.weights()
    with timed(), Run("speed", [], seed=seed) as run:
        replies = ask(session, prompts, SAMPLING.source_temperatures, SAMPLING, run)
    return sum(len(tokenizer.encode(reply.response)) for reply in replies)


def generate(prompts: Sequence[str], seed: int) -> int:
    """The same from `generate`: each question once, as more batches are no faster."""
    import torch

    network, tokenizer = load_local(ch.LocalModel(MODEL, device="cpu"))
    torch.manual_seed(seed)
    texts, temperatures = [], cycle(SAMPLING.source_temperatures[::2])
    with timed():
        for start in range(0, len(prompts), PLAIN_BATCH):
            rows = [encode_prompt(tokenizer, p) for p in prompts[start : start + PLAIN_BATCH]]
            batch = tokenizer.pad({"input_ids": rows}, padding_side="left", return_tensors="pt")
            output = network.generate(
                **batch,
                do_sample=True,
                temperature=next(temperatures),
                top_k=TOP_K,
                max_new_tokens=SAMPLING.max_tokens,
            )
            written = output[:, batch.input_ids.shape[1] :]
            texts += tokenizer.batch_decode(written, skip_special_tokens=True)
    return sum(len(tokenizer.encode(text)) for text in texts)


def score(fingerprint: Path, first: Path, replies: Path) -> None:
    """A verdict from a fingerprint that has given one before, and so has read its references."""
    loaded, second = ch.load_fingerprint(fingerprint), ch.read_replies(replies)
    ch.verify(loaded, first)
    with timed():
        _check_scored(ch.verify(loaded, second))


def embed(first: Path, replies: Path) -> None:
    """In batches of like length, and only the first 128 tokens of each."""
    import torch

    from cotsrf_hub.methods.paper.encoder import load_pretrained

    encoder = load_pretrained(ENCODER, 128)
    warm_up, texts = ([r.text for r in ch.read_replies(file)] for file in (first, replies))
    with torch.inference_mode():
        encoder(warm_up[:8])
        with timed():
            encoder(texts)


def public(name: str, *arguments: object, **options: object) -> None:
    """`cotsrf_hub.name(...)`, with the slow imports off the clock."""
    function = getattr(ch, name)
    if name == "enroll":
        import_module("cotsrf_hub.methods.cot.calibration")
    with timed():
        result = function(*arguments, **options)
    for verdict in getattr(result, "verdicts", [result]):
        if isinstance(verdict, ch.Verdict):
            _check_scored(verdict)


def report(fingerprint: Path, replies: Path, out: Path) -> None:
    verdict = ch.verify(fingerprint, replies)
    with timed():
        verdict.save_report(out)


def _check_scored(verdict: ch.Verdict) -> None:
    if isnan(verdict.score):
        raise RuntimeError(f"Nothing was scored, so the time says nothing: {verdict.reason}")
