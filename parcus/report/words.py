"""What the `prototype-words` and `cnn-filters` runs recorded, as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from parcus.report.paper import FIGURE_3, SECTION_4_5

Start = dict[str, Any]  # one fitted model's lists and weights
FIGURE_NAMES = {"spouse": "figure3_words", "movies": "movies_words"}


def pull(start: Start) -> dict[str, float]:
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
    """The match or opposite match whose words are likeliest positive: most among the top ten."""
    top, pulls, lists = set(start["classes"][-1]), pull(start), neighbours(start)
    return max(lists, key=lambda name: (len(top & set(lists[name])), pulls[name]))


def concept_table(start: Start, shown: int = 7, classes: Sequence[str] = ()) -> pd.DataFrame:
    """A feature's pull: its weight for the class that it favours, minus that for the runner-up."""
    lists, lines = neighbours(start), []
    for name, weights in start["weights"].items():
        *_, runner_up, favoured = np.argsort(weights)
        lead = abs(weights[favoured] - weights[runner_up])
        favours = classes[favoured] if classes else f"class {favoured}"
        lines.append(
            {
                "feature": name,
                "favours": favours if lead >= 0.005 else "",
                "pull": f"{lead:.2f}",
                "nearest wordpieces": "  ".join(lists.get(name, [])[:shown]),
            }
        )
    return pd.DataFrame(lines)


def fits(rows: pd.DataFrame) -> pd.DataFrame:
    """A line for each fitted model: how its words compare with the paper's and the highlights."""
    lines = []
    for run in rows.itertuples():
        for start in run.details["starts"]:
            top, lead = set(start["classes"][-1]), leading_feature(start)
            new = top - set(run.details["highlighted"])
            lines.append(
                {
                    "dataset": run.dataset,
                    "split": run.split,
                    "top": top,
                    "in_figure_3": len(top & set(FIGURE_3)),
                    "in_section_4_5": len(set(neighbours(start)[lead]) & set(SECTION_4_5)),
                    "apt_and_never_highlighted": len(new & {*FIGURE_3, *SECTION_4_5}),
                    "on_opposite": lead.startswith("opposite"),
                }
            )
    columns = ["dataset", "split", "top", "in_figure_3", "in_section_4_5"]
    return pd.DataFrame(lines, columns=[*columns, "apt_and_never_highlighted", "on_opposite"])


def filter_table(filters: pd.DataFrame, shown: int = 4) -> pd.DataFrame:
    ordered = filters.sort_values("weight", ascending=False)
    return pd.DataFrame(
        {
            "width": ordered.width,
            "pull to positive": ordered.weight.map("{:+.2f}".format),
            "top n-grams": ordered.ngrams.map(lambda ngrams: "  |  ".join(ngrams[:shown])),
        }
    )
