"""Training the extractor with equation 1, in one process or under `accelerate launch`."""

import logging
import random
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object

from ...errors import InputError
from ...fingerprint import References
from ...journal import digest
from .checkpoints import Checkpoints, Progress
from .encoder import Encoder, load_pretrained
from .options import Options
from .triplets import Triplet, draw_batches, fixed_triplets, questions_of

logger = logging.getLogger("cotsrf_hub")

MARGIN = 5
MOST_EPOCHS = 3000
_HELD_OUT_ONE_IN = 6
_LEAST_GAIN = 0.02 * MARGIN
_RATE_TIMES_WIDTH = 0.04  # about 5e-5 for Longformer-base; narrower encoders bear more


def train_encoder(public: References, options: Options, seed: int) -> tuple[Encoder, list[float]]:
    """The extractor, and each epoch's loss: on held-out triplets, unless `epochs` is given."""
    trainer = Trainer(load_pretrained(options.encoder, options.encoder_tokens), options)
    accelerator, encoder = trainer.accelerator, trainer.encoder
    questions = questions_of(public)
    job = digest(questions, seed, options.model_dump(exclude={"checkpoint_seconds"}))
    if len(set(gather_object([job]))) > 1:
        raise InputError("Every process must enrol the same recorded replies, with one seed.")
    random.Random(seed).shuffle(questions)
    cut = 0 if options.epochs else max(1, len(questions) // _HELD_OUT_ONE_IN)
    held_out, questions = fixed_triplets(questions[:cut]), questions[cut:]

    checkpoints = Checkpoints(job, encoder, trainer.optimizer, options.checkpoint_seconds)
    progress = checkpoints.resume()
    while not _finished(progress, options):
        epoch = len(progress.losses) + 1
        size, dice = options.batch_size * accelerator.num_processes, random.Random(seed + epoch)
        batches = draw_batches(questions, size, lambda text: len(encoder.tokens(text)), dice)
        loss = sum(map(trainer.step, batches)) / len(questions)
        if held_out:
            loss = trainer.mean_loss(held_out)
        if not loss < float("inf"):
            raise InputError("Training diverged. Give a lower learning_rate.")
        if held_out and loss < min(progress.losses, default=float("inf")):
            progress.best = {k: v.to("cpu", copy=True) for k, v in encoder.state_dict().items()}
        progress.losses.append(loss)
        if accelerator.is_main_process:
            logger.info("Epoch %d: %s loss %.2f", epoch, "held-out" if cut else "training", loss)
        checkpoints.save_if_due(progress)
    if progress.best:
        encoder.load_state_dict(progress.best)
    checkpoints.discard()
    return accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False), progress.losses


def _finished(progress: Progress, options: Options) -> bool:
    losses = progress.losses
    if options.epochs:
        return len(losses) >= options.epochs
    earlier, recent = losses[: -options.patience], losses[-options.patience :]
    stalled = bool(earlier) and min(recent) > min(earlier) - _LEAST_GAIN
    return stalled or 0 in recent or len(losses) >= MOST_EPOCHS


def triplet_losses(model: torch.nn.Module, triplets: Sequence[Triplet]) -> torch.Tensor:
    """The terms of equation 1. A reply that stands in several triplets is encoded once."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(chain(*triplets)))}
    features = model(list(rows))
    sides = (features[[rows[text] for text in side]] for side in zip(*triplets, strict=True))
    return torch.nn.functional.triplet_margin_loss(*sides, margin=MARGIN, reduction="none")


class Trainer:
    """Steps of Adam, each shared out among the processes."""

    def __init__(self, encoder: Encoder, options: Options) -> None:
        unused_pooler = DistributedDataParallelKwargs(find_unused_parameters=True)
        self.accelerator = accelerator = Accelerator(kwargs_handlers=[unused_pooler])
        self.encoder = encoder.to(accelerator.device)
        rate = options.learning_rate or _RATE_TIMES_WIDTH / encoder.network.config.hidden_size
        adam = torch.optim.Adam(encoder.parameters(), lr=rate, fused=True)
        self.model, self.optimizer = accelerator.prepare(encoder, adam)
        device, mixed = accelerator.device.type, options.mixed_precision
        if mixed is None:  # `accelerate launch --mixed_precision` brings its own autocast
            capable = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
            mixed = capable and accelerator.mixed_precision == "no"
        self._precision = torch.autocast(device, torch.bfloat16) if mixed else nullcontext()

    def step(self, batch: Sequence[Triplet]) -> float:
        """Learn from one batch, and return its summed loss."""
        loss = self._share_of_loss(self.model, batch)
        self.accelerator.backward(loss * self.accelerator.num_processes / len(batch))
        self.optimizer.step()
        self.optimizer.zero_grad()
        return self.accelerator.reduce(loss.detach(), "sum").item()

    @torch.no_grad()
    def mean_loss(self, triplets: Sequence[Triplet]) -> float:
        loss = self._share_of_loss(self.encoder, triplets)
        return self.accelerator.reduce(loss, "sum").item() / len(triplets)

    def _share_of_loss(self, model: torch.nn.Module, triplets: Sequence[Triplet]) -> torch.Tensor:
        share = triplets[self.accelerator.process_index :: self.accelerator.num_processes]
        with self._precision:
            # A process with no share still takes part, or the others would wait for its gradients.
            return triplet_losses(model, share or triplets[:1]).sum() * bool(share)
