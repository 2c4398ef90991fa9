"""Figures that explain the model and Proposition 3.1."""

from collections.abc import Mapping, Sequence

import numpy as np
import seaborn as sns
import torch
from matplotlib.figure import Figure
from torch import Tensor

from parcus.models.parcus import Parcus, gate
from parcus.report.proposition import BIN_CENTRES, gap, mean_gate
from parcus.report.style import BLUE, ORANGE, panels


@torch.no_grad()
def architecture(model: Parcus, words: Sequence[str], x: Tensor, r: Tensor) -> Figure:
    """The paper's Figure 1, with this model's real numbers at each stage."""
    y = model.token_logits(x)
    numbers = [f"p{k + 1}" for k in range(len(model.prototypes))]
    stages = {
        "cosines  →": (model.similarity(x), numbers),
        "features Δ (Eq. 1 to 5)  →": (model.features(x), model.feature_names()),
        "ΔW (Eq. 6)  →": (y, ["no", "yes"]),
        "× f(r) (Eq. 8)": (y * model.boost ** r[:, None], ["no", "yes"]),
    }
    widths = [len(names) + 0.4 for _, names in stages.values()]
    figure, axes = panels(len(stages), 3, width_ratios=widths)
    for (title, (values, names)), ax in zip(stages.items(), axes, strict=True):
        labels = {"xticklabels": names, "yticklabels": list(words) if ax is axes[0] else False}
        look = {"cmap": "RdBu", "vmin": -1.5, "vmax": 1.5, "cbar": False, "linewidths": 1}
        sns.heatmap(values, annot=True, fmt=".2f", annot_kws={"size": 8}, ax=ax, **labels, **look)
        ax.set_title(title, size=9)
        ax.tick_params(length=0)
        ax.tick_params("x", rotation=45)
        ax.tick_params("y", rotation=0)
    return figure


def token_shares(words: Sequence[str], shares: Mapping[str, Tensor], label: str) -> Figure:
    figure, [ax] = panels(height=2.8)
    width, places = 0.8 / len(shares), np.arange(len(words))
    for i, (name, values) in enumerate(shares.items()):
        ax.bar(places + (i + 0.5) * width - 0.4, values, width, label=name)
    ax.set_xticks(places, words)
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
