"""Figures drawn from run rows. Each is None where there is nothing to draw."""

from collections.abc import Collection, Mapping, Sequence
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from parcus.data.registry import DATASETS
from parcus.escaping import for_plot
from parcus.report.paper import paper_table
from parcus.report.statistics import Interval, at, scores
from parcus.report.style import COLOURS, GREY, log_axis, panels
from parcus.report.tables import metric, title


def learning_curves(
    rows: pd.DataFrame, models: Sequence[str], paper: Collection[str] | None = None
) -> Figure | None:
    """Our means with 95% intervals, and dashed the paper's for the models in `paper` (or all)."""
    rows = rows[rows.model.isin(models) & (rows.train_size > 0)]
    datasets = rows.dataset.unique().tolist()
    datasets.sort(key=[*DATASETS, *datasets].index)
    if not datasets:
        return None
    figure, axes = panels(len(datasets), 4.2)
    reference = paper_table().dropna(subset="paper_mean")
    legend, pieced, has_dashes = {}, set(), False
    for dataset, ax in zip(datasets, axes, strict=True):
        sizes = sorted(set(rows[rows.dataset == dataset].train_size))
        for model, colour, marker in zip(models, cycle(COLOURS), cycle("osD^vPX")):
            own = scores(rows, dataset, model)
            if not own.empty:
                legend[model] = _curve(
                    ax, {n: Interval.of(at(own, n)) for n in own}, colour, marker
                )
            theirs = reference[(reference.dataset == dataset) & (reference.model == model)]
            theirs = theirs[theirs.train_size.isin(sizes)]
            if len(theirs) and (not own.empty if paper is None else model in paper):
                ax.plot(theirs.train_size, theirs.paper_mean, "--", color=colour, linewidth=1)
                is_pieced = (theirs.status == "reconstructed").any()
                pieced.update([title(dataset)] * int(is_pieced))
                has_dashes = True
        ax.set(title=for_plot(title(dataset)), ylabel=_score_label(rows[rows.dataset == dataset]))
        log_axis(ax, sizes, "training examples")
    keys = {_label(model, rows): legend[model] for model in models if model in legend}
    if has_dashes:
        note = f" (PARCUS on {', '.join(pieced)}: pieced together)" * bool(pieced)
        keys[f"the paper's figures{note}"] = Line2D([], [], linestyle="--", color=GREY)
    across = max(1, len(datasets[:2]) * 45 // (5 + max(map(len, keys))))  # so that all keys fit
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=across)
    return figure


def reliability(bins: pd.DataFrame, least: int = 30) -> Figure | None:
    """Accuracy against confidence, for the bins with `least` texts or more."""
    if bins.empty:
        return None
    figure, [ax] = panels()
    ax.plot([30, 100], [30, 100], "--", color=GREY, linewidth=1)
    for (case, own), marker in zip(bins[bins.texts >= least].groupby("case"), cycle("osD^v")):
        ax.plot(own.confidence, own.accuracy, marker=marker, markersize=5, label=case)
    ax.set(xlabel="confidence (%)", ylabel="test accuracy (%)")
    ax.legend()
    return figure


def _label(model: str, rows: pd.DataFrame) -> str:
    """parcus-plus takes a validation set only where the score is F1, so the key says so."""
    own = rows[rows.model == model]
    if model == "parcus":
        return f"parcus ({', '.join(own.protocol.unique())} protocol)"
    if not model.startswith("parcus-plus"):
        return model
    if model.endswith("no-validation") or "spouse" not in set(own.dataset):
        return f"{model.removesuffix('-no-validation')}, no validation set"
    if set(own.dataset) == {"spouse"}:
        return f"{model}, with SPOUSE's validation set"
    return f"{model}, a validation set on SPOUSE only"


def _score_label(frame: pd.DataFrame) -> str:
    return f"test {metric(frame)} (%)"


def _curve(ax: Any, points: Mapping[Any, Interval], colour: str, marker: str) -> Line2D:
    xs, ys = list(points), list(points.values())
    ax.fill_between(xs, [y.low for y in ys], [y.high for y in ys], color=colour, alpha=0.13, lw=0)
    return ax.plot(xs, [y.mean for y in ys], marker=marker, color=colour, markersize=5)[0]
