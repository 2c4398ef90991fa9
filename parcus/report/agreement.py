"""How far our cells of Table 3 lie from the paper's, under both ways of scoring PARCUS."""

import pandas as pd

from parcus.report.names import IN_TABLE, title
from parcus.report.paper import figure_of, paper_table
from parcus.report.statistics import one_decimal
from parcus.report.tables import KEYS, detail, mean_and_deviation

AGREES, FAR = 1, 2  # in the paper's standard deviations
STATED, RELEASED = "Ours, retrained", "Ours, as the released code scores"


def as_released(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows as the released code scores them.

    PARCUS and its ablations get the score of their best run on validation, without retraining.
    The baselines keep the mean of their retrainings.
    """
    best_run = detail(rows, "winner").where(rows.model.str.startswith("parcus"))
    decisions = [
        stored | {"reported": stored["best_run"]} if swap and isinstance(stored, dict) else stored
        for stored, swap in zip(rows.decisions, best_run.notna(), strict=True)
    ]
    return rows.assign(score=best_run.fillna(rows.score), decisions=decisions)


def distances(rows: pd.DataFrame) -> pd.DataFrame:
    """The cells that we ran and for which the paper gives a standard deviation, in its order."""
    means = rows.groupby(KEYS).score.agg(score="mean", deviation="std", splits="count")
    cells = paper_table().dropna(subset="paper_std").merge(means.reset_index(), on=KEYS)
    gap = cells.score - cells.paper_mean
    return cells.assign(
        gap=gap, distance=gap / cells.paper_std, agrees=gap.abs() <= cells.paper_std
    )


def side_by_side(rows: pd.DataFrame) -> pd.DataFrame:
    """PARCUS in the paper and here. A tick marks a mean within one of the paper's deviations."""
    runs = rows[rows.model == "parcus"]

    def written(cells: pd.DataFrame) -> list[str]:
        return [
            f"{mean_and_deviation(cell.score, cell.deviation)} {'✓' if cell.agrees else '✗'}"
            for cell in cells.itertuples()
        ]

    cells = distances(runs)
    return pd.DataFrame(
        {
            "Task, training texts": [
                f"{title(x.dataset)} {x.train_size}" for x in cells.itertuples()
            ],
            "The paper": [figure_of(cell) for _, cell in cells.iterrows()],
            STATED: written(cells),
            RELEASED: written(distances(as_released(runs))),
        }
    )


def by_model(rows: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean difference from the paper in points, and how many of its cells agree."""
    stated, released = distances(rows), distances(as_released(rows))

    def written(cells: pd.DataFrame) -> str:
        return f"{one_decimal(cells.gap.mean(), '+')} ({cells.agrees.sum()} of {len(cells)})"

    return pd.DataFrame(
        {
            "Task": title(str(dataset)),
            "Model": IN_TABLE[str(model)],
            STATED: written(cells),
            RELEASED: written(released.loc[cells.index]) if "parcus" in str(model) else "the same",
        }
        for (dataset, model), cells in stated.groupby(["dataset", "model"], sort=False)
    )


def far_cells(rows: pd.DataFrame) -> pd.DataFrame:
    """The cells that are more than two of the paper's standard deviations from its mean."""
    cells = distances(rows).assign(released=distances(as_released(rows)).score)
    return pd.DataFrame(
        {
            "Cell": f"{IN_TABLE[cell.model]}, {title(cell.dataset)} {cell.train_size}",
            "The paper": figure_of(cell),
            STATED: f"{one_decimal(cell.score)} ({cell.splits})",
            RELEASED: one_decimal(cell.released),
        }
        for _, cell in cells[cells.distance.abs() > FAR].iterrows()
    )
