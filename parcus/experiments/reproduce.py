"""Retrains committed runs from nothing, into another folder, and compares the rows."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from parcus._utils.project import results_folder
from parcus.data.registry import DATASETS
from parcus.experiments.registry import MODELS
from parcus.experiments.run import NAMING, Row, Run
from parcus.experiments.scheduling import complete
from parcus.experiments.store import RowStore

# On another processor, rounding can change which configuration wins, and so move one split's
# score by several points. Losing the highlights moves it by more.
ONE_SPLIT_TOLERANCE = 8.0
LOSS_TOLERANCE = 1e-4  # relative; other instruction sets leave all six stored digits alone
SHARED_WORDS = 0.6  # of the committed word lists

QUICK = [
    Run("spouse", "loss-probe", 10),
    Run("spouse", "regexp", 0, encoder=""),
    Run("spouse", "regexp-masked", 0, encoder=""),
    *(Run("spouse", model, 10, split) for split in range(4) for model in ("parcus", "nbow")),
]


def stored_runs(store: RowStore) -> list[Run]:
    """Without those of a user's file, or of a model that a notebook defines."""
    rows = (json.loads(path.read_bytes()) for path in sorted(store.folder.glob("*/*/*.json")))
    runs = dict.fromkeys(Run(**{name: row[name] for name in NAMING}) for row in rows)
    return [run for run in runs if run.model in MODELS and run.dataset in DATASETS]


def compare(runs: Sequence[Run], committed: RowStore, rerun: RowStore) -> pd.DataFrame:
    """One line per cell. `agrees` allows a mean over n splits to differ by the tolerance over √n.

    For word lists, `rerun` is the share of the committed words that came back.
    A stale committed row is compared too: that shows what a change to the code does.
    """
    cells: dict[tuple[object, ...], list[tuple[Row, Row]]] = {}
    for run in runs:
        old, new = committed.read(run) or committed.read_stale(run), rerun.read(run)
        if old is None or new is None:
            raise ValueError(f"{run} has no row in {(committed if old is None else rerun).folder}.")
        key = (run.dataset, run.model, run.train_size, run.protocol, run.encoder.split("/")[-1])
        cells.setdefault(key, []).append((old, new))
    lines = [(*key, *_compare_cell(pairs)) for key, pairs in cells.items()]
    names = ["dataset", "model", "size", "protocol", "encoder", "committed", "rerun", "identical"]
    return pd.DataFrame(lines, columns=[*names, "agrees"])


def _compare_cell(pairs: list[tuple[Row, Row]]) -> tuple[float, float, bool, bool]:
    ignored = {"seconds": None, "origin": None}
    identical = all(old | ignored == new | ignored for old, new in pairs)
    old_rows, new_rows = zip(*pairs, strict=True)
    if _word_lists(old_rows[0]):
        shared = np.mean([_shared_words(old, new) for old, new in pairs])
        return 1.0, float(shared), identical, bool(shared >= SHARED_WORDS)
    old, new = (pd.DataFrame(map(_numbers, rows), dtype=float) for rows in (old_rows, new_rows))
    tolerance: float | pd.Series = (
        ONE_SPLIT_TOLERANCE / len(pairs) ** 0.5 if old_rows[0]["train_size"] else 0
    )
    if "losses" in old_rows[0]["details"]:
        tolerance = LOSS_TOLERANCE * old.mean()
    agrees = ((new.mean() - old.mean()).abs() <= tolerance).all()  # a missing number fails
    return old.mean().mean(), new.mean().mean(), identical, bool(agrees)


def _numbers(row: Row) -> dict[object, float | None]:
    """Each is held to the tolerance on its own: such as every cell of a heatmap."""
    details = row["details"]
    if "losses" in details:
        return dict(enumerate(details["losses"]))
    if "cells" in details:
        return {place: cell["score"] for place, cell in enumerate(details["cells"])}
    return {"score": row["validation"] if row["score"] is None else row["score"]}


def _word_lists(row: Row) -> list[set[str]]:
    """Each start's top words for each class, or each filter's top n-grams."""
    classes = [set(top) for start in row["details"].get("starts", []) for top in start["classes"]]
    return classes + [set(filter["ngrams"]) for filter in row["details"].get("filters", [])]


def _shared_words(old: Row, new: Row) -> float:
    lists = zip(_word_lists(old), _word_lists(new), strict=False)
    return sum(len(a & b) for a, b in lists) / max(1, sum(map(len, _word_lists(old))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scope", choices=["quick", "all"])
    parser.add_argument("folder", type=Path, help="for the rows and the vectors; a rerun resumes")
    arguments = parser.parse_args()
    committed, rerun = RowStore(results_folder("reports")), RowStore(arguments.folder)
    if rerun.folder.resolve() == committed.folder.resolve():
        parser.error("the folder must not be reports/")
    os.environ["PARCUS_CACHE"] = str(arguments.folder.absolute() / "cache")
    runs = QUICK if arguments.scope == "quick" else stored_runs(committed)
    complete(runs, rerun, "auto")
    table = compare(runs, committed, rerun)
    print(table.round(3).to_string(index=False))
    sys.exit(0 if table.agrees.all() else "Some cells differ by more than the tolerance.")


if __name__ == "__main__":
    main()
