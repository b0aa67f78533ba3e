"""Attacks that coarsen the weights, in memory. They need no data."""

from typing import Any

BLOCK = 32  # weights that share a scale, as in llama.cpp's Q8_0 and Q4_0


def quantize(network: Any, bits: int) -> None:
    """Round each weight to the nearest of its block's evenly spaced levels."""
    from torch.nn.functional import pad

    for matrix in _matrices(network):
        count = matrix.numel()
        blocks = pad(matrix.data.float().flatten(), (0, -count % BLOCK)).view(-1, BLOCK)
        step = blocks.abs().amax(1, keepdim=True).clamp(min=1e-12) / (2 ** (bits - 1) - 1)
        rounded = (blocks / step).round() * step
        matrix.data = rounded.flatten()[:count].view_as(matrix).to(matrix.dtype)


def prune(network: Any, share: float) -> None:
    """Zero the smallest weights of each matrix."""
    for matrix in _matrices(network):
        sizes = matrix.data.abs().float()
        cut = sizes.flatten().kthvalue(max(1, round(share * sizes.numel()))).values
        matrix.data = matrix.data.masked_fill(sizes <= cut, 0)


def _matrices(network: Any) -> list[Any]:
    """The layers' own. Compression tools leave embeddings and the output layer more precise."""
    from torch.nn import Embedding

    spared = [module for module in network.modules() if isinstance(module, Embedding)]
    spared_ids = {id(module.weight) for module in [*spared, network.get_output_embeddings()]}
    return [p for p in network.parameters() if p.ndim >= 2 and id(p) not in spared_ids]
