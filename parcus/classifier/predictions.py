"""A user's file again, with a prediction or a label beside each row."""

from typing import Any

import pandas as pd

from parcus.classifier.cells import added_cells, added_names, unlike
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.trained import ACCURACY
from parcus.classifier.writing import write_csv as write_csv
from parcus.classifier.writing import write_table as write_table
from parcus.data.example import Example
from parcus.escaping import for_spreadsheet
from parcus.files import check_outputs as check_outputs
from parcus.reading.labels import Labels
from parcus.reading.reader import Examples


def predictions(
    classifier: ParcusClassifier,
    examples: Examples,
    labels: Labels | None = None,
    accuracy: float = ACCURACY,
) -> pd.DataFrame:
    """The input's rows and columns, then each text's prediction.

    A row without a text stays, without one. Texts that have `labels` also get those.
    """
    names = added_names(classifier.classes_.tolist())
    lines = [added_cells(why.to_dict()) for why in classifier.explain_all(examples, accuracy)]
    if labels and any(example.text in labels.examples for example in examples):
        names = ["your_label", "label_source", *names]
        for line, example in zip(lines, examples, strict=True):
            own = labels.examples.get(example.text)
            line[:0] = [own and own.label, labels.sources.get(example.text)]
    given = pd.DataFrame(list(examples.records.values()), list(examples.records), dtype=object)
    names = unlike(names, set(given.columns))
    return given.join(pd.DataFrame(lines, examples.rows, names, dtype=object))


def labelled_copy(examples: Examples, labels: Labels, kind: str) -> pd.DataFrame:
    """The file with the labels and highlights that count. A tool's export becomes a plain table."""
    is_table = bool(examples.columns)
    records = {row: dict(record) for row, record in examples.records.items() if is_table}
    names = {role: examples.columns.get(role) or role for role in ("text", "label", "highlights")}
    taken = {name for record in records.values() for name in record}
    for role in ("label", "highlights"):
        while names[role] in taken and not examples.columns.get(role):
            names[role] = f"new_{names[role]}"
    for row, example in zip(examples.rows, examples, strict=True):
        own = labels.examples.get(example.text, example)
        label = list(own.label) if isinstance(own.label, tuple) else own.label  # it reads back
        values = (own.text, label, _highlights_cell(own, kind))
        records.setdefault(row, {}).update(zip(names.values(), values, strict=True))
    return pd.DataFrame(list(records.values()), dtype=object)


def _highlights_cell(example: Example, kind: str) -> Any:
    shift = len(for_spreadsheet(example.text)) - len(example.text) if kind == "csv" else 0
    spans = [
        [start + shift, end + shift, *[str(name)] * (name is not None)]
        for (start, end), name in example.marks
    ]
    return spans if kind == "jsonl" else spans or None
