"""Which tokens to try in place of others, going by a loss's gradient (HotFlip, GCG)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def swap_gains(embedding: nn.Embedding, ids: Tensor, loss_of: Callable[[Tensor], Tensor]) -> Tensor:
    """How far the loss falls, to first order, if one of `ids` is swapped for another token.

    `ids` is (rows, positions), and the result (rows, positions, vocabulary). `loss_of` takes their
    `inputs_embeds`, and gives each row's loss or the sum. No parameter receives a gradient. If the
    embedding scales its output, as Gemma's does, every gain is off by that one factor.
    """
    with torch.enable_grad():
        embeds = embedding(ids).detach().requires_grad_()
        (gradient,) = torch.autograd.grad(loss_of(embeds).sum(), embeds)
    # At unit length, the products cannot overflow half precision.
    length = gradient.float().norm(dim=-1, keepdim=True).clamp_min(1e-30)
    table = embedding.weight.detach()
    slopes = ((gradient / length).to(table) @ table.T).float()
    return (slopes.gather(-1, ids[..., None]) - slopes) * length


def shortlist(gains: Tensor, ids: Tensor, allowed: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The gains and the tokens of each position's `k` best swaps, best first.

    Both are (rows, positions, k). `allowed` is a boolean mask over the vocabulary. A token is never
    offered in its own place, so `k` is cut to one less than the number allowed.
    """
    offered = gains.masked_fill(~allowed.to(gains.device), -torch.inf)
    offered.scatter_(-1, ids[..., None], -torch.inf)
    best = offered.topk(min(k, int(allowed.sum()) - 1))
    return best.values, best.indices
