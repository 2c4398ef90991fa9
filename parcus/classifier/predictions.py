"""A user's file again, with a prediction or a label beside each row."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.writing import write_csv as write_csv
from parcus.classifier.writing import write_table as write_table
from parcus.data.example import Example
from parcus.escaping import for_spreadsheet
from parcus.files import PathLike
from parcus.reading.labels import Labels
from parcus.reading.reader import Examples


def predictions(
    classifier: ParcusClassifier, examples: Examples, labels: Labels | None = None
) -> pd.DataFrame:
    """The input's rows and columns, then the class, the probabilities and the deciding words.

    A row without a text stays, without a prediction. No column of the input is replaced.
    Texts that have `labels` also get those, and their source.
    """
    names = ["predicted_class", *(f"probability_{c}" for c in classifier.classes_.tolist())]
    names.append("deciding_words")
    lines = []
    for why in classifier.explain_all(examples):
        probabilities = [round(p, 4) for p in why.probabilities.values()]
        lines.append([why.label, *probabilities, ", ".join(why.deciding_words())])
    if labels and any(example.text in labels.examples for example in examples):
        names = ["your_label", "label_source", *names]
        for line, example in zip(lines, examples, strict=True):
            own = labels.examples.get(example.text)
            line[:0] = [own and own.label, labels.sources.get(example.text)]
    given = pd.DataFrame(list(examples.records.values()), list(examples.records), dtype=object)
    while set(names) & set(given.columns):
        names = [f"new_{name}" for name in names]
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
        values = (own.text, own.label, _highlights_cell(own, kind))
        records.setdefault(row, {}).update(zip(names.values(), values, strict=True))
    return pd.DataFrame(list(records.values()), dtype=object)


def _highlights_cell(example: Example, kind: str) -> Any:
    shift = len(for_spreadsheet(example.text)) - len(example.text) if kind == "csv" else 0
    spans = [[start + shift, end + shift] for start, end in example.highlights]
    return spans if kind == "jsonl" else json.dumps(spans) if spans else None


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
