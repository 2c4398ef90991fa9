"""SPOUSE's error analysis, from the decisions that the runs stored."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parcus.data.spouse_groups import RULES
from parcus.experiments.decisions import unpack_decisions

Decisions = NDArray[np.bool_]


def decisions(runs: pd.DataFrame) -> tuple[Decisions, Decisions]:
    """The test set's labels, and the decisions of all the runs' models: models × texts."""
    stored = runs.decisions.dropna().tolist()
    if not stored:
        return np.empty(0, bool), np.empty((0, 0), bool)
    count = stored[0]["count"]
    predicted = [unpack_decisions(one, count) for run in stored for one in run["reported"]]
    return unpack_decisions(stored[0]["labels"], count), np.array(predicted)


def by_group(
    groups: pd.DataFrame, labels: Decisions, by_parcus: Decisions, by_regexp: Decisions
) -> pd.DataFrame:
    """The number of texts in each group, and each method's mean number of errors on them."""
    lines = {}
    for name, members in zip(groups.name, groups.members, strict=True):
        is_member = unpack_decisions(members, len(labels))
        lines[name] = {
            "rule": RULES[name],
            "texts": int(is_member.sum()),
            "PARCUS's errors": (by_parcus != labels)[:, is_member].sum(1).mean(),
            "regular expression's errors": int((by_regexp[0] != labels)[is_member].sum()),
        }
    return pd.DataFrame.from_dict(lines, orient="index").rename_axis("group")


def examples(groups: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": group["name"],
            "test row": error["row"],
            "largest votes": ", ".join(f"{word} {x:+z.2f}" for word, x in error["votes"].items()),
        }
        for group in groups.to_dict("records")
        for error in group["errors"]
    )
