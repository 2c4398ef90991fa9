"""A user's file again, with a prediction beside each row."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from parcus.classifier.estimator import ParcusClassifier
from parcus.escaping import for_spreadsheet
from parcus.files import PathLike, write_atomically
from parcus.reading.reader import Examples


def predictions(classifier: ParcusClassifier, examples: Examples) -> pd.DataFrame:
    """The input's rows and columns, then the class, the probabilities and the deciding words.

    A row without a text stays, without a prediction. No column of the input is replaced.
    """
    names = ["predicted_class", *(f"probability_{c}" for c in classifier.classes_.tolist())]
    names.append("deciding_words")
    found = {
        row: [why.label, *(round(p, 4) for p in why.probabilities.values())]
        + [", ".join(why.deciding_words())]
        for row, why in zip(examples.rows, classifier.explain_all(examples), strict=True)
    }
    rows = list(examples.records)
    given = pd.DataFrame(list(examples.records.values()), rows, dtype=object)
    while set(names) & set(given.columns):
        names = [f"new_{name}" for name in names]
    added = pd.DataFrame(list(found.values()), list(found), names, dtype=object)
    return given.join(added)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    cells = [[_cell(value) for value in row] for row in table.to_numpy()]
    safe = pd.DataFrame(cells, columns=list(map(_cell, table.columns)), dtype=object)
    text = safe.to_csv(index=False, lineterminator="\r\n")  # which also quotes a lone \r
    write_atomically(path, text.encode("utf-8-sig", "replace"))


def check_outputs(outputs: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Call it before any work: an output may be an input under another name."""
    sources = [Path(source).expanduser() for source in inputs]
    for output in outputs:
        for source in sources:
            if output.exists() and source.exists() and output.samefile(source):
                raise FileExistsError(
                    f"Writing {output} would overwrite the input {source}. "
                    "Choose another output_dir."
                )


def _cell(value: Any) -> Any:
    nested = isinstance(value, dict | list)
    return for_spreadsheet(json.dumps(value, ensure_ascii=False) if nested else value)
