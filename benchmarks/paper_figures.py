"""Figures 3 and 4 of the paper, for each source that both methods were run on."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

ROLES = {
    "copy": ("the source", "#0072b2"),
    "benign": ("benign, in the panel", "#6b7280"),
    "unseen": ("benign, unseen", "#d55e00"),
}
METHODS = {"paper": ("paper's method", "o-"), "cot": ("default method", "s--")}


def draw(trials: pd.DataFrame, distances: pd.DataFrame, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    sources = list(distances.source.unique())
    fewest = trials[trials.asked == trials.asked.min()]
    third, grid3 = _grid(len(sources))
    fourth, grid4 = _grid(len(sources))
    for source, (left, right), panels in zip(sources, grid3, grid4, strict=True):
        own = fewest[fewest.source == source]
        _histogram(left, distances[distances.source == source], "distance")
        left.set(title=f"{source}, paper's method", xlabel="distance of a reply (equation 3)")
        _histogram(right, own[own.usual & (own.method == "cot")], "score")
        right.set(title=f"{source}, default method", xlabel="score of a verdict")
        for axes, (method, (label, style)) in zip(panels, METHODS.items(), strict=True):
            _rates(axes, own[(own.method == method) & (own.role != "benign")], style)
            axes.set(title=f"{source}, {label}")
    third.savefig(folder / "paper-distances.png", dpi=110)
    fourth.savefig(folder / "paper-temperature.png", dpi=110)


def _grid(rows: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(9, 2.8 * rows), layout="constrained")
    return figure, figure.subplots(rows, 2, squeeze=False)


def _histogram(axes: Any, table: pd.DataFrame, column: str) -> None:
    table = table.dropna(subset=column)
    bins = np.histogram_bin_edges(table[column], 36)
    for role, rows in table.groupby("role"):
        label, colour = ROLES[role]
        shares = np.full(len(rows), 1 / len(rows))
        axes.hist(rows[column], bins, weights=shares, color=colour, alpha=0.6, label=label)
    axes.set(ylabel="share", ylim=(0, 1.3 * axes.get_ylim()[1]))  # room for the legend
    axes.locator_params(nbins=6)
    axes.legend(fontsize="small", frameon=False)


def _rates(axes: Any, table: pd.DataFrame, style: str) -> None:
    for role, rows in table.groupby("role"):
        label, colour = ROLES[role]
        axes.plot(100 * rows.groupby("temperature").match.mean(), style, color=colour, label=label)
    axes.set(xlabel="the suspect's temperature", ylabel="matched (%)", ylim=(-5, 105))
    axes.legend(fontsize="small", frameon=False)
