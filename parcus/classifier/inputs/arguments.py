"""Turns what callers pass into examples. Errors number the rows from 0, by position."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from numbers import Real

import pandas as pd

from parcus.classifier.inputs.labels import ArrayLike, checked_label, is_missing
from parcus.data.example import (
    Example,
    Label,
    Mark,
    Span,
    checked_span,
    classes_in,
    find_phrase,
    is_offset_pair,
)

MOST_LISTED = 20


def as_rows(name: str, values: ArrayLike) -> list[ArrayLike]:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} must be a list, not one string. Put it in a list: ['...'].")
    if isinstance(values, pd.DataFrame):
        raise TypeError(f"{name} must be one column, not a DataFrame. Pass frame['<column>'].")
    if isinstance(values, Mapping | Set) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, array or Series, not {type(values).__name__}.")
    # Iterating over a pyarrow column or a tensor would give its own scalars.
    convert = getattr(values, "to_pylist", None) or getattr(values, "tolist", None)
    return list(convert() if convert else values)


def as_texts(values: ArrayLike, name: str = "texts") -> list[str]:
    texts = [row.text if isinstance(row, Example) else row for row in as_rows(name, values)]
    for row, text in enumerate(texts):
        if is_missing(text):
            raise ValueError(f"The text in row {row} is missing ({text!r}). Fill or drop the row.")
        if not isinstance(text, str):
            raise TypeError(f"The text in row {row} is a {type(text).__name__}, not a string.")
    return [str(text) for text in texts]


def as_examples(X: ArrayLike, y: ArrayLike = None, highlights: ArrayLike = None) -> list[Example]:
    """`X` may hold `Example`s, which bring their own labels, or none, and highlights."""
    rows = as_rows("texts", X)
    texts = as_texts(rows)
    given = [row if isinstance(row, Example) else Example("") for row in rows]
    if y is None:
        if not all(isinstance(row, Example) for row in rows):
            raise ValueError("Labels are needed: fit(texts, labels), or fit(examples).")
        labels = [
            None if is_missing(x.label) else checked_label(i, x.label) for i, x in enumerate(given)
        ]
    else:
        labels = [checked_label(i, x) for i, x in enumerate(_one_per_text("labels", y, len(rows)))]
    if highlights is None:
        highlights = list(map(_highlights_by_class, given))
    cells = _one_per_text("highlights", highlights, len(rows))

    examples, lost = [], []
    for row, (text, label, cell) in enumerate(zip(texts, labels, cells, strict=True)):
        marks: list[Mark] = []
        for name, of_class in (cell if isinstance(cell, Mapping) else {None: cell}).items():
            spans, phrases = _spans(row, text, of_class)
            if spans and None not in (name, label) and name not in classes_in(label):
                raise ValueError(f"Row {row} has highlights for {name!r}, but not that label.")
            marks += [(span, name if isinstance(label, tuple) else None) for span in spans]
            lost += [f"{phrase!r} in row {row}" for phrase in phrases]
        examples.append(
            Example.with_marks(text, label, marks, given[row].is_sampled, given[row].is_random)
        )
    if lost:
        message = f"These highlights were not found, and are ignored: {listed(lost)}."
        warnings.warn(message, stacklevel=3)
    if any(isinstance(label, tuple) for label in labels):
        return [x if x.label is None else replace(x, label=classes_in(x.label)) for x in examples]
    return examples


def as_weights(sample_weight: ArrayLike, count: int) -> list[float]:
    if sample_weight is None:
        return [1.0] * count
    weights = _one_per_text("sample weights", sample_weight, count)
    for row, weight in enumerate(weights):
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise ValueError(f"The weight in row {row} must be a number from 0 up: {weight!r}.")
    return list(map(float, weights))


def listed(items: list[str]) -> str:
    shown = ", ".join(items[:MOST_LISTED])
    return f"{shown} and {len(items) - MOST_LISTED} more" if len(items) > MOST_LISTED else shown


def _one_per_text(name: str, values: ArrayLike, texts: int) -> list[ArrayLike]:
    rows = as_rows(name, values)
    if len(rows) != texts:
        raise ValueError(f"There are {texts} texts but {len(rows)} {name}: give one per text.")
    return rows


def _highlights_by_class(example: Example) -> dict[Label, list[Span]]:
    by_class = defaultdict(list)
    for span, name in example.marks:
        by_class[name].append(span)
    return by_class


def _spans(row: int, text: str, marks: ArrayLike) -> tuple[list[Span], list[str]]:
    """A row's spans, and the phrases that its text lacks."""
    if is_missing(marks):
        return [], []
    if isinstance(marks, str) or is_offset_pair(marks) or not isinstance(marks, Iterable):
        marks = [marks]
    spans, lost = [], []
    for mark in marks:
        if not isinstance(mark, str):
            try:
                spans.append(checked_span(text, mark))
            except ValueError as error:
                raise ValueError(f"In row {row}, {error}.") from None
        elif occurrences := find_phrase(text, mark):
            spans += occurrences
        elif mark.strip():
            lost.append(mark)
    return spans, lost
