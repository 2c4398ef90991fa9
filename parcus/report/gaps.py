"""Where our PARCUS falls short of the paper's, and what the rows say of the cause."""

import pandas as pd

from parcus.report.judging import best_protocol
from parcus.report.paper import figure_of, paper_table
from parcus.report.statistics import Interval
from parcus.report.tables import detail, title


def shortfalls(rows: pd.DataFrame) -> pd.DataFrame:
    """The cells of `parcus` that lie a standard deviation or more below the paper's mean.

    `rows` has both protocols. The differences are paired by split.
    """
    rows = rows[rows.model == "parcus"].reset_index(drop=True)
    rows = rows.assign(winner=detail(rows, "winner"))
    paper = paper_table().query("model == 'parcus'").set_index(["dataset", "train_size"])
    lines = []
    for (dataset, size), cell in rows.groupby(["dataset", "train_size"], sort=False):
        own = best_protocol(cell, "parcus")
        if (dataset, size) not in paper.index:
            continue
        theirs = paper.loc[dataset, size]
        if round(theirs.paper_mean - own.score.mean(), 1) < theirs.paper_std:
            continue
        both = cell.pivot(index="split", columns="protocol", values="score")
        both = both.reindex(columns=["cpu", "paper"])
        at_top = sum(chosen["threshold"] == 0.55 for chosen in own.chosen)
        lines.append(
            {
                "cell": f"{title(str(dataset))} {size}, {own.protocol.iloc[0]}",
                "the paper": figure_of(theirs),
                "ours": f"{round(own.score.mean(), 6):.1f}",
                "winner − retrained": f"{Interval.of(own.winner - own.score):+}",
                "100 − 500 epochs": f"{Interval.of(both.cpu - both.paper):+}",
                "threshold 0.55": f"{at_top} of {len(own)}",
            }
        )
    return pd.DataFrame(lines)
