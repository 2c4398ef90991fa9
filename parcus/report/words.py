"""What the `prototype-words` and `cnn-filters` runs recorded, as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from parcus.report.paper import FIGURE_3, SECTION_4_5

Start = dict[str, Any]  # one fitted model's lists and weights
FIGURE_NAMES = {"spouse": "figure3_words", "movies": "movies_words"}


def weight_gaps(start: Start) -> dict[str, float]:
    """Each feature's weight for the last class minus its weight for the first."""
    return {name: weights[-1] - weights[0] for name, weights in start["weights"].items()}


def neighbours(start: Start) -> dict[str, list[str]]:
    """The words nearest to each prototype p ("match") and to -p ("opposite")."""
    return {
        f"{kind} {k}": list(words)
        for kind in ("match", "opposite")
        for k, words in enumerate(start[kind], 1)
    }


def leading_feature(start: Start) -> str:
    """The match or opposite match whose nearest words overlap most with the top positive words."""
    top, gaps, lists = set(start["classes"][-1]), weight_gaps(start), neighbours(start)
    return max(lists, key=lambda name: (len(top & set(lists[name])), gaps[name]))


def concept_table(start: Start, shown: int = 7, classes: Sequence[str] = ()) -> pd.DataFrame:
    """A feature's strength is its largest class weight minus its second largest."""
    lists, lines = neighbours(start), []
    for name, weights in start["weights"].items():
        *_, runner_up, favoured = np.argsort(weights)
        strength = abs(weights[favoured] - weights[runner_up])
        favours = classes[favoured] if classes else f"class {favoured}"
        lines.append(
            {
                "feature": name,
                "favours": favours if strength >= 0.005 else "",
                "strength": f"{strength:.2f}",
                "nearest wordpieces": "  ".join(lists.get(name, [])[:shown]),
            }
        )
    return pd.DataFrame(lines)


def fits(rows: pd.DataFrame) -> pd.DataFrame:
    """One line per fitted model: how its words compare with the paper's and the highlights."""
    lines = []
    for run in rows.itertuples():
        for start in run.details["starts"]:
            top, leading = set(start["classes"][-1]), leading_feature(start)
            new = top - set(run.details["highlighted"])
            lines.append(
                {
                    "dataset": run.dataset,
                    "split": run.split,
                    "top": top,
                    "in_figure_3": len(top & set(FIGURE_3)),
                    "in_section_4_5": len(set(neighbours(start)[leading]) & set(SECTION_4_5)),
                    "new_marriage_words": len(new & {*FIGURE_3, *SECTION_4_5}),
                    "on_opposite": leading.startswith("opposite"),
                }
            )
    columns = ["dataset", "split", "top", "in_figure_3", "in_section_4_5"]
    return pd.DataFrame(lines, columns=[*columns, "new_marriage_words", "on_opposite"])


def filter_table(filters: pd.DataFrame, shown: int = 4) -> pd.DataFrame:
    ordered = filters.sort_values("weight", ascending=False)
    return pd.DataFrame(
        {
            "width": ordered.width,
            "weight for positive": ordered.weight.map("{:+.2f}".format),
            "top n-grams": ordered.ngrams.map(lambda ngrams: "  |  ".join(ngrams[:shown])),
        }
    )
