"""DeepJudge on a family of tiny language models. lineage.py runs it.

No real model has nineteen independently trained siblings here, so the family is trained from
scratch. All its members share their data, tokenizer and recipe, and differ only in their seeds.
"""

import copy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from torch.nn.functional import cross_entropy
from training import train
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

import cotsrf_hub as ch
from cotsrf_hub.stress.compression import prune

REFERENCES, NEGATIVES = 19, 5
VOCABULARY, CONTEXT, WIDTH = 512, 32, 64
RATE, HOT = 8e-3, 1.5
END = "<end>"


def run(data: Path, work: Path, quick: bool) -> dict[str, Any]:
    torch.set_num_threads(1)
    started, steps = time.process_time(), 400 if quick else 1600
    family = Family(data, work / f"deepjudge-{steps}", steps)
    source, *others = map(family.independent, range(1 + REFERENCES + NEGATIVES))
    negatives = {f"unrelated_{n}": model for n, model in enumerate(others[REFERENCES:], 1)}
    abler = family.independent(1 + len(others), scale=2)
    suspects = {"copy": source, **family.derived(source), **negatives, "abler": abler}
    fp = ch.enroll(
        source,
        others[:REFERENCES],
        method="deepjudge",
        questions=data / "questions/gsm8k_test.jsonl",
        seed=2**64,
        progress=False,
    )
    prompts = fp.references.prompts  # seeds and adversarial cases, by turns

    def verify(suspect: Any) -> ch.Verdict:
        return ch.verify(fp, suspect, seed=0, resume=False, progress=False)

    def record(model: Path, temperature: float, samples: int = 1) -> list[ch.Reply]:
        options: dict[str, Any] = {"max_tokens": 6, "seed": 0, "progress": False}
        return ch.collect(model, prompts, samples=samples, temperature=temperature, **options)

    def served(model: Path, temperature: float) -> Callable[[str], str]:
        """Text alone, at a temperature that the caller can neither set nor see."""
        return {reply.prompt: reply.response for reply in record(model, temperature)}.__getitem__

    weights = {name: verify(model) for name, model in suspects.items()}
    text = {name: verify(served(model, 0)) for name, model in suspects.items()}
    text |= {"hot": verify(served(source, HOT)), "hot_sampled": verify(record(source, HOT, 64))}
    unrelated = [verdicts[name].outcome for verdicts in (weights, text) for name in negatives]
    derived = ("copy", "fine_tuned", "pruned", "distilled", "permuted")
    return {name: str(weights[name].outcome) for name in derived} | {
        "hot": str(text["hot"].outcome),
        "unrelated": str(min(unrelated, key=("match", "inconclusive", "no_match").index)),
        "details": {
            "weights": {name: _figures(verdict) for name, verdict in weights.items()},
            "text": {name: _figures(verdict) for name, verdict in text.items()},
            "held_out_references": str(*fp.manifest.calibration.error_rates),
            "perplexity": {
                "seeds": ch.measure_stealth(prompts[::2]).to_dict(),
                "adversarial": ch.measure_stealth(prompts[1::2]).to_dict(),
            },
            "cpu_seconds": round(time.process_time() - started),
        },
    }


def _figures(verdict: ch.Verdict) -> dict[str, Any]:
    parts = {name: round(value, 3) for name, value in verdict.statistics.items()}
    return {
        "outcome": str(verdict.outcome),
        "p": verdict.p_value,
        "queries": verdict.queries,
    } | parts


class Family:
    """Trains each member once, and keeps it in a folder of its name."""

    def __init__(self, data: Path, work: Path, steps: int) -> None:
        self._work, self._steps = work, steps
        texts = ch.load_questions(data / "questions/gsm8k_train.jsonl")
        self._tokenizer = _trained_tokenizer(texts)
        self._corpus = self._openings(texts)
        self._downstream = self._openings(ch.load_questions(data / "questions/svamp.jsonl"))

    def independent(self, seed: int, scale: int = 1) -> Path:
        """`scale` multiplies the width and the training."""
        return self._kept(
            f"seed-{seed}",
            lambda: _fit(self._untrained(seed, scale), self._corpus, self._steps * scale, seed),
        )

    def derived(self, source: Path) -> dict[str, Path]:
        original = LlamaForCausalLM.from_pretrained(source)

        def fine_tuned(pruned_share: float = 0) -> Any:
            network = copy.deepcopy(original)
            if pruned_share:
                prune(network, pruned_share)
            return _fit(network, self._downstream, self._steps // 5, 100, rate=RATE / 10)

        makers: dict[str, Callable[[], Any]] = {
            "fine_tuned": fine_tuned,
            "pruned": lambda: fine_tuned(0.4),
            "distilled": lambda: _fit(
                self._untrained(101), self._corpus, self._steps, 101, teacher=original
            ),
            "permuted": lambda: _permuted(copy.deepcopy(original)),
        }
        return {name: self._kept(name, make) for name, make in makers.items()}

    def _kept(self, name: str, make: Callable[[], Any]) -> Path:
        if not (folder := self._work / name).exists():
            make().save_pretrained(folder)
            self._tokenizer.save_pretrained(folder)
        return folder

    def _openings(self, texts: list[str]) -> list[list[int]]:
        return [ids[:CONTEXT] for ids in self._tokenizer(texts).input_ids if len(ids) >= CONTEXT]

    def _untrained(self, seed: int, scale: int = 1) -> Any:
        torch.manual_seed(seed)
        config = LlamaConfig(
            vocab_size=VOCABULARY,
            hidden_size=WIDTH * scale,
            intermediate_size=2 * WIDTH * scale,
            num_hidden_layers=2,
            num_attention_heads=2,
            max_position_embeddings=2 * CONTEXT,
            initializer_range=0.05,
            bos_token_id=None,
            eos_token_id=self._tokenizer.eos_token_id,
        )
        return LlamaForCausalLM(config)


def _trained_tokenizer(texts: list[str]) -> Any:
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(vocab_size=VOCABULARY, special_tokens=[END], show_progress=False)
    core.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=core, eos_token=END)


def _fit(
    network: Any,
    corpus: list[list[int]],
    steps: int,
    seed: int,
    *,
    rate: float = RATE,
    teacher: Any = None,
) -> Any:
    def loss(rows: list[list[int]]) -> Any:
        ids = torch.tensor(rows)
        wanted = ids[:, 1:]
        if teacher is not None:
            with torch.no_grad():
                wanted = teacher(ids[:, :-1]).logits.softmax(-1)
        logits = network(ids[:, :-1], use_cache=False).logits
        return cross_entropy(logits.flatten(0, 1), wanted.flatten(0, 1))

    return train(network, corpus, loss, steps=steps, batch_size=16, learning_rate=rate, seed=seed)


@torch.no_grad()
def _permuted(network: Any) -> Any:
    """The same function, with the neurons of each MLP in another order."""
    torch.manual_seed(102)
    for mlp in (layer.mlp for layer in network.model.layers):
        order = torch.randperm(mlp.intermediate_size)
        for into in (mlp.gate_proj, mlp.up_proj):
            into.weight.copy_(into.weight[order])
        mlp.down_proj.weight.copy_(mlp.down_proj.weight[:, order])
    return network
