"""Figures that explain the model and Proposition 3.1."""

from collections.abc import Mapping, Sequence

import numpy as np
import seaborn as sns
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from parcus._utils.escaping import for_plot
from parcus.models.parcus import Parcus, gate
from parcus.report.proposition import BIN_CENTRES, gap, mean_gate
from parcus.report.style import BLUE, GREY, ORANGE, panels


@torch.no_grad()
def decision(model: Parcus, words: Sequence[str], x: Tensor, classes: Sequence[str]) -> Figure:
    """The paper's Figure 1 with real numbers: each step from the tokens `x` to a decision."""
    cosines, votes, features = model.similarity(x), model.token_logits(x), model.feature_names()
    prototypes = [f"p{k + 1}" for k in range(len(model.prototypes))]
    figure, axes = panels(6, 1.4 + 0.28 * len(words), across=3, width_ratios=[1, 1, 1.7])

    _grid(axes[0], "1. Cosines d", cosines, words, prototypes)
    curve = torch.linspace(-1, 1, 101)
    axes[1].plot(curve, model.gate(curve), color=GREY)
    axes[1].plot(cosines.flatten(), model.gate(cosines).flatten(), "o", color=BLUE, markersize=4)
    axes[1].set(title="2. The gate", xlabel="cosine", ylabel="match")
    _grid(axes[2], "3. Features Δ", model.features(x), words, features)
    _grid(axes[3], "4. Weights W", model.linear.weight.T, features, classes)
    with_sum = torch.cat([votes, votes.sum(0, keepdim=True)])
    _grid(axes[4], "5. Votes ΔW", with_sum, [*words, "their sum"], classes)
    bars = axes[5].barh(classes, votes.sum(0).softmax(0), color=BLUE, height=0.5)
    axes[5].bar_label(bars, fmt="{:.0%}", padding=3)
    axes[5].set(title="6. Softmax of the sum", xlabel="probability", xlim=(0, 1.15))
    return figure


def _grid(
    ax: Axes, title: str, values: Tensor, rows: Sequence[str], columns: Sequence[str]
) -> None:
    labels = {"xticklabels": list(columns), "yticklabels": list(map(for_plot, rows))}
    look = {"cmap": "RdBu", "vmin": -1.5, "vmax": 1.5, "cbar": False, "linewidths": 1}
    sns.heatmap(values, annot=True, fmt=".2f", annot_kws={"size": 8}, ax=ax, **labels, **look)
    ax.set_title(title)
    ax.tick_params(length=0)
    ax.tick_params("y", rotation=0)


def token_shares(words: Sequence[str], shares: Mapping[str, Tensor], label: str) -> Figure:
    figure, [ax] = panels(height=2.8)
    width, places = 0.8 / len(shares), np.arange(len(words))
    for i, (name, values) in enumerate(shares.items()):
        ax.bar(places + (i + 0.5) * width - 0.4, values, width, label=name)
    ax.set_xticks(places, list(map(for_plot, words)))
    ax.set_ylabel(label)
    ax.legend()
    return figure


def gates(a_values: Sequence[float]) -> Figure:
    figure, [ax] = panels()
    cosines = torch.linspace(-1, 1, 801)
    for a in a_values:
        ax.plot(cosines, gate(cosines, a), label=f"a = {a:,.0f}")
    ax.set(xlabel="cosine d", ylabel="gate")
    ax.legend()
    return figure


def convergence(cosines: Sequence[float]) -> Figure:
    figure, [ax] = panels()
    a_values = np.logspace(0.3, 12, 60)
    for cosine in cosines:
        ax.semilogx(a_values, [gap(cosine, a) for a in a_values], label=f"d = {cosine}")
    ax.set(xlabel="a", ylabel="distance from the delta", ylim=(0, 1.05))
    figure.legend(loc="outside right center")
    return figure


def real_cosines(histograms: Mapping[str, Tensor]) -> Figure | None:
    if not histograms:
        return None
    figure, [left, right] = panels(2)
    a_values = np.logspace(0.3, 6, 40)
    for (name, counts), colour in zip(histograms.items(), (BLUE, ORANGE), strict=True):
        left.fill_between(BIN_CENTRES, counts / counts.sum(), color=colour, alpha=0.6, label=name)
        right.loglog(a_values, [mean_gate(counts, a) for a in a_values], color=colour)
    left.set(xlabel="cosine between two tokens", ylabel="share of pairs", xlim=(-0.3, 1))
    right.set(xlabel="a", ylabel="mean gate")
    figure.legend(loc="outside lower center", ncols=2)
    return figure
