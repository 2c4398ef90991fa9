"""What the `prototype-words` and `cnn-filters` runs recorded, as tables."""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from parcus.report.paper import FIGURE_3, SECTION_4_5

Start = dict[str, Any]  # one fitted model's lists and weights
FIGURE_NAMES = {"spouse": "figure3_words", "movies": "movies_words"}


def class_lists(
    dataset: str, details: dict[str, Any], classes: Sequence[str]
) -> dict[str, dict[str, float]]:
    """The first start's words for each class; on SPOUSE, those for "married" and the paper's."""
    lists = dict(zip(classes, details["starts"][0]["classes"], strict=True))
    if dataset == "spouse":
        return {"Ours": lists["married"], "Paper's Figure 3": FIGURE_3}
    return lists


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
    runs: Any = rows
    for run in runs.itertuples():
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
                    "never_highlighted": len(new),
                    "apt_and_never_highlighted": len(new & {*FIGURE_3, *SECTION_4_5}),
                    "on_opposite": lead.startswith("opposite"),
                }
            )
    columns = ["dataset", "split", "top", "in_figure_3", "in_section_4_5", "never_highlighted"]
    return pd.DataFrame(lines, columns=[*columns, "apt_and_never_highlighted", "on_opposite"])


def stability(models: pd.DataFrame) -> pd.DataFrame:
    """How many of their top ten words two models share, on average."""

    def shared(pairs: Collection[tuple[Any, Any]]) -> str:
        return f"{np.mean([len(a.top & b.top) for a, b in pairs]):.1f}" if pairs else "not run"

    lines = []
    for dataset, group in models.groupby("dataset", sort=False):
        pairs = list(combinations(group.itertuples(), 2))
        lines.append(
            {
                "dataset": dataset,
                "models": len(group),
                "another seed": shared([(a, b) for a, b in pairs if a.split == b.split]),
                "another seed and split": shared([(a, b) for a, b in pairs if a.split != b.split]),
            }
        )
    return pd.DataFrame(lines)


def filter_table(filters: pd.DataFrame, shown: int = 4) -> pd.DataFrame:
    ordered = filters.sort_values("weight", ascending=False)
    return pd.DataFrame(
        {
            "width": ordered.width,
            "pull to positive": ordered.weight.map("{:+.2f}".format),
            "top n-grams": ordered.ngrams.map(lambda ngrams: "  |  ".join(ngrams[:shown])),
        }
    )
