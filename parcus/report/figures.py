"""Figures drawn from run rows. Each is None where there is nothing to draw."""

from collections.abc import Collection, Mapping, Sequence
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from parcus._utils.escaping import for_plot
from parcus.data.registry import DATASETS
from parcus.report.agreement import AGREES, distances
from parcus.report.names import IN_TABLE, title
from parcus.report.paper import paper_table
from parcus.report.statistics import Interval, at, scores
from parcus.report.style import BLUE, COLOURS, GREY, ORANGE, log_axis, panels
from parcus.report.tables import metric


def learning_curves(
    rows: pd.DataFrame,
    models: Sequence[str],
    paper: Collection[str] | None = None,
    names: Mapping[str, str] = IN_TABLE,
) -> Figure | None:
    """Our means with 95% intervals. The paper's are dashed, for `paper` or for all models."""
    rows = rows[rows.model.isin(models) & (rows.train_size > 0)]
    datasets = rows.dataset.unique().tolist()
    datasets.sort(key=[*DATASETS, *datasets].index)
    if not datasets:
        return None
    figure, axes = panels(len(datasets), 4.2)
    reference = paper_table().dropna(subset="paper_mean")
    reference = reference[reference.model.isin(set(rows.model) if paper is None else paper)]
    lines, dashed = {}, []
    for dataset, ax in zip(datasets, axes, strict=True):
        runs = rows[rows.dataset == dataset]
        theirs = reference[reference.dataset == dataset]
        theirs = theirs[theirs.train_size.isin(runs.train_size)]
        dashed.append(theirs)
        for model, colour, marker in zip(models, cycle(COLOURS), cycle("osD^vPX")):
            if not (table := scores(runs, dataset, model)).empty:
                points = {size: Interval.of(at(table, size)) for size in table}
                lines[model] = _curve(ax, points, colour, marker)
            cells = theirs[theirs.model == model]
            ax.plot(cells.train_size, cells.paper_mean, "--", color=colour, linewidth=1)
        ax.set(title=for_plot(title(dataset)), ylabel=f"test {metric(runs)} (%)")
        log_axis(ax, runs.train_size, "training examples")

    keys = {for_plot(names.get(model, model)): lines[model] for model in models if model in lines}
    if statuses := set(pd.concat(dashed).status):
        note = " (some reconstructed)" if "reconstructed" in statuses else ""
        keys[f"the paper's figures{note}"] = Line2D([], [], linestyle="--", color=GREY)
    characters_across = 45 if len(datasets) == 1 else 90
    columns = max(1, characters_across // (5 + max(map(len, keys))))
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=columns)
    return figure


def against_the_paper(rows: pd.DataFrame) -> Figure | None:
    """Table 3 at a glance: each cell's distance from the paper's, one line per model."""
    cells = distances(rows)
    if cells.empty:
        return None
    models = [model for model in IN_TABLE if model in set(cells.model)][::-1]
    figure, axes = panels(cells.dataset.nunique(), 1.6 + 0.25 * len(models), sharey=True)
    for (dataset, of_dataset), ax in zip(cells.groupby("dataset", sort=False), axes, strict=True):
        ax.axvspan(-AGREES, AGREES, color=GREY, alpha=0.15, linewidth=0)
        for agrees, colour, marker in ((True, BLUE, "o"), (False, ORANGE, "X")):
            shown = of_dataset[of_dataset.agrees == agrees]
            label = "within one standard deviation" if agrees else "further off"
            heights = shown.model.map(models.index)
            ax.scatter(shown.distance, heights, c=colour, marker=marker, alpha=0.8, label=label)
        ax.set_yticks(range(len(models)), [IN_TABLE[model] for model in models])
        ax.set(title=title(str(dataset)), xlabel="ours − the paper's,\nin its standard deviations")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _curve(ax: Axes, points: Mapping[int, Interval], colour: str, marker: str) -> Line2D:
    xs, ys = list(points), list(points.values())
    ax.fill_between(xs, [y.low for y in ys], [y.high for y in ys], color=colour, alpha=0.13, lw=0)
    return ax.plot(xs, [y.mean for y in ys], marker=marker, color=colour, markersize=5)[0]
