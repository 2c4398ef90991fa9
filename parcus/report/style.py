"""The one look that all figures share."""

import math
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00", "#666666")
BLUE, ORANGE, *_, GREY = COLOURS


def use_style() -> None:
    settings = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "legend.frameon": False,
        "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    }
    sns.set_theme("paper", "ticks", COLOURS, "DejaVu Sans", font_scale=1.1, rc=settings)


def panels(
    count: int = 1, height: float = 3.2, across: int = 4, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the text, and its axes, up to `across` in a row."""
    rows = math.ceil(count / across)
    size = (5.6 if count == 1 else 7.6, rows * height)
    figure, axes = plt.subplots(
        rows, min(count, across), figsize=size, layout="constrained", squeeze=False, **options
    )
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, list(axes.flat[:count])


def log_axis(ax: Axes, ticks: Iterable[float], label: str) -> None:
    """Marked at these values only."""
    ticks = sorted(set(ticks))
    ax.set(xscale="log", xlabel=label)
    ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    ax.minorticks_off()
