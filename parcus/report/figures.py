"""Figures drawn from run rows. Each is None where there is nothing to draw."""

from collections.abc import Collection, Mapping, Sequence
from itertools import cycle
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from parcus.data.registry import DATASETS
from parcus.escaping import for_plot
from parcus.report.paper import FIGURE_3, paper_table
from parcus.report.statistics import Interval, at, scores
from parcus.report.style import BLUE, COLOURS, GREY, ORANGE, panels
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
        _log_axis(ax, sizes, "training examples")
    keys = {_label(model, rows): legend[model] for model in models if model in legend}
    if has_dashes:
        note = f" (PARCUS on {', '.join(pieced)}: pieced together)" * bool(pieced)
        keys[f"the paper's figures{note}"] = Line2D([], [], linestyle="--", color=GREY)
    is_long = max(map(len, keys)) > 25
    across = len(datasets[:2]) * (1 if is_long else 2)
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=across)
    return figure


def sweep_curves(cells: pd.DataFrame, x: str, label: str, by: str, name: str) -> Figure | None:
    """A sweep's score along the setting `x`, with a line for each value of `by`."""
    if cells.empty:
        return None
    figure, [ax] = panels()
    for (value, group), colour, marker in zip(cells.groupby(by), cycle(COLOURS), cycle("osD^vPX")):
        points = {setting: Interval.of(part.score) for setting, part in group.groupby(x)}
        _curve(ax, points, colour, marker).set_label(name.format(value))
    _log_axis(ax, sorted(set(cells[x])), label)
    ax.set_ylabel(_score_label(cells))
    figure.legend(loc="outside right center")
    return figure


def heatmap(cells: pd.DataFrame) -> Figure | None:
    if cells.empty:
        return None
    groups = cells.groupby(["prototypes", "a"]).score

    def note(values: pd.Series) -> str:
        x = Interval.of(values)
        return f"{x.mean:.1f}" + ("" if pd.isna(x.high) else f"\n± {x.high - x.mean:.1f}")

    figure, [ax] = panels(height=4)
    means, notes = groups.mean().unstack(), groups.apply(note).unstack()
    bar = {"label": _score_label(cells)}
    sns.heatmap(means, annot=notes, fmt="", cmap="cividis", linewidths=1, cbar_kws=bar, ax=ax)
    ax.set(xlabel="gate sharpness a", ylabel="prototypes N", title=_case(cells))
    ax.tick_params(rotation=0, length=0)
    ax.invert_yaxis()
    return figure


def word_bars(lists: Mapping[str, Mapping[str, float]], highlighted: Collection[str]) -> Figure:
    """Ranked words, a panel a list. The paper's own list is grey."""
    figure, axes = panels(len(lists), 3.5, across=3)
    for (name, words), ax in zip(lists.items(), axes, strict=True):
        ours = [BLUE if word in highlighted else ORANGE for word in words]
        colours = GREY if words == FIGURE_3 else ours
        bars = ax.barh(list(map(for_plot, words)), list(words.values()), color=colours)
        ax.bar_label(bars, fmt="%.2f", padding=2)
        ax.set(title=for_plot(name), xlabel="mean probability of the class", xlim=(0, 1.2))
        ax.set_xticks([0, 0.5, 1])
        ax.invert_yaxis()
    keys = [
        Patch(color=BLUE, label="highlighted in training"),
        Patch(color=ORANGE, label="never highlighted"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)
    return figure


def reliability(bins: pd.DataFrame, least: int = 30) -> Figure | None:
    """Accuracy against confidence, for the bins with `least` texts or more."""
    if bins.empty:
        return None
    figure, [ax] = panels()
    ax.plot([30, 100], [30, 100], "--", color=GREY, linewidth=1)
    for (case, own), marker in zip(bins[bins.texts >= least].groupby("case"), cycle("osD")):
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


def _case(cells: pd.DataFrame) -> str:
    sizes = ", ".join(map(str, cells.train_size.unique()))
    return for_plot(f"{title(cells.dataset.iloc[0])}, {sizes} training examples")


def _curve(ax: Any, points: Mapping[Any, Interval], colour: str, marker: str) -> Line2D:
    xs, ys = list(points), list(points.values())
    ax.fill_between(xs, [y.low for y in ys], [y.high for y in ys], color=colour, alpha=0.13, lw=0)
    return ax.plot(xs, [y.mean for y in ys], marker=marker, color=colour, markersize=5)[0]


def _log_axis(ax: Any, ticks: Sequence[float], label: str) -> None:
    ax.set(xscale="log", xlabel=label)
    ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    ax.minorticks_off()
