"""How far our cells of Table 3 lie from the paper's, in the paper's standard deviations."""

from collections.abc import Sequence

import pandas as pd

from parcus.report.names import title
from parcus.report.paper import figure_of, paper_table
from parcus.report.statistics import one_decimal, signed
from parcus.report.tables import KEYS, as_winners, detail, mean_and_deviation

AGREES, FAR = 1, 2  # standard deviations


def distances(rows: pd.DataFrame) -> pd.DataFrame:
    """The cells that both have, in the paper's order. `winner` is scored without retraining."""
    ours = rows.assign(winner=detail(rows, "winner")).groupby(KEYS)
    means = ours.agg(
        score=("score", "mean"),
        deviation=("score", "std"),
        splits=("score", "count"),
        winner=("winner", "mean"),
    )
    cells = paper_table().dropna(subset="paper_std").merge(means.reset_index(), on=KEYS)
    distance = (cells.score - cells.paper_mean) / cells.paper_std
    return cells.assign(distance=distance, agrees=distance.abs() <= AGREES)


def handicap(rows: pd.DataFrame, dataset: str, rival: str, sizes: Sequence[int]) -> float:
    """A rival's largest shortfall in these cells, if that is far under the paper's figure.

    A variant of PARCUS is no rival: it shares its code, and so its shortfalls, with PARCUS.
    """
    if rival.startswith("parcus"):
        return 0.0
    is_compared = (rows.dataset == dataset) & (rows.model == rival) & rows.train_size.isin(sizes)
    cells = distances(rows[is_compared])
    far_under = cells[cells.distance < -FAR]
    return max(far_under.paper_mean - far_under.score, default=0.0)


def summary(rows: pd.DataFrame) -> str:
    runs = rows[rows.model == "parcus"]
    cells, winners = distances(runs), distances(as_winners(runs))
    if cells.empty:
        return "No cell of `parcus` that the paper reports was run with these parameters."
    text = (
        "Our PARCUS lands within one of the paper's standard deviations in "
        f"**{cells.agrees.sum()} of {len(cells)} cells** "
        f"({winners.agrees.sum()} if scored as the authors' code does, without retraining)."
    )
    if short := (cells.splits < 10).sum():
        text += f" In {short} of the {len(cells)}, we ran fewer than ten training sets."
    return text


def side_by_side(rows: pd.DataFrame) -> pd.DataFrame:
    """PARCUS in the paper, and retrained."""
    return pd.DataFrame(
        {
            "Task, training texts": f"{title(cell.dataset)} {cell.train_size}",
            "The paper": figure_of(cell),
            "Ours": mean_and_deviation(cell.score, cell.deviation),
            "Agrees": "✓ yes" if cell.agrees else "✗ no",
        }
        for _, cell in distances(rows[rows.model == "parcus"]).iterrows()
    )


def shortfalls(rows: pd.DataFrame) -> pd.DataFrame:
    """The cells where PARCUS is too low to agree, and what its runs say of the cause."""
    runs = rows[rows.model == "parcus"]
    lines = []
    for _, cell in distances(runs).query("distance < 0 and not agrees").iterrows():
        splits = runs[(runs.dataset == cell.dataset) & (runs.train_size == cell.train_size)]
        at_higher_threshold = sum(chosen["threshold"] == 0.55 for chosen in splits.chosen)
        lines.append(
            {
                "cell": f"{title(cell.dataset)} {cell.train_size}",
                "the paper": figure_of(cell),
                "ours": one_decimal(cell.score),
                "winner − retrained": signed(detail(splits, "winner") - splits.score),
                "threshold 0.55": f"{at_higher_threshold} of {len(splits)}",
            }
        )
    return pd.DataFrame(lines)
