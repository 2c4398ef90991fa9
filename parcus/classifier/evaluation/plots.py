"""An evaluation in pictures. This needs the `notebooks` extra."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from parcus._utils.escaping import for_plot
from parcus.classifier.evaluation.summary import Evaluation
from parcus.report.style import BLUE, log_axis, panels

MOST_CLASSES = 25  # the largest ones


def by_class(evaluation: Evaluation) -> Figure:
    """Each class's number of texts, precision and recall."""
    counts = evaluation.counts.nlargest(MOST_CLASSES, "estimate")[::-1]
    figure, [left, *others] = panels(3, height=1.3 + 0.28 * len(counts), sharey=True)
    _intervals(left, counts)
    left.set(xlabel="texts")
    left.set_xlim(left=0)
    left.set_yticks(range(len(counts)), [for_plot(str(name)[:40]) for name in counts.index])
    for score, ax in zip(("precision", "recall"), others, strict=True):
        _intervals(ax, evaluation.scores.loc[[f"{score}_{name}" for name in counts.index]])
        ax.set(xlabel=score, xlim=(-0.03, 1.03), ylim=(-0.5, len(counts) - 0.5))
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def learning_curve(evaluation: Evaluation) -> Figure:
    curve = evaluation.learning_curve
    figure, [ax] = panels(height=2.6)
    ax.plot(curve.index, curve.accuracy, marker="o", label="accuracy")
    ax.plot(curve.index, curve.macro_f1, marker="s", linestyle="--", label="macro-F1")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(ylabel="held-out score", ylim=(0, 1.03))
    log_axis(ax, curve.index, "labelled texts")
    ax.legend()
    return figure


def _intervals(ax: Axes, table: pd.DataFrame) -> None:
    heights = range(len(table))
    ax.hlines(heights, table.low, table.high, color=BLUE, alpha=0.4, linewidth=4)
    ax.plot(table.estimate, heights, "o", color=BLUE)
