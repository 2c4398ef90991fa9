"""Checks what callers pass, and turns it into examples. Rows are counted from 0, by position."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import regex

from parcus.data.example import Example, Span, checked_span, find_phrase, is_offset_pair


def as_rows(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} must be a list, not one string. Put it in a list: ['...'].")
    if isinstance(values, pd.DataFrame):
        raise TypeError(f"{name} must be one column, not a DataFrame. Pass frame['<column>'].")
    if isinstance(values, Mapping | Set) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, array or Series, not {type(values).__name__}.")
    return list(values)


def as_texts(values: Any) -> list[str]:
    texts = [row.text if isinstance(row, Example) else row for row in as_rows("texts", values)]
    for row, text in enumerate(texts):
        if _is_missing(text):
            raise ValueError(f"The text in row {row} is missing ({text!r}). Fill or drop the row.")
        if not isinstance(text, str):
            raise TypeError(f"The text in row {row} is a {type(text).__name__}, not a string.")
    return [str(text) for text in texts]


def as_examples(texts: Any, labels: Any, highlights: Any = None) -> list[Example]:
    """`texts` may be `Example`s, which bring their own labels and highlights."""
    rows = as_rows("texts", texts)
    strings = as_texts(rows)
    if labels is None:
        if not all(isinstance(row, Example) for row in rows):
            raise ValueError("Labels are needed: fit(texts, labels), or fit(examples).")
        labels = [row.label for row in rows]
    if highlights is None:
        highlights = [row.highlights if isinstance(row, Example) else None for row in rows]
    columns = {"labels": as_rows("labels", labels), "highlights": as_rows("highlights", highlights)}
    for name, column in columns.items():
        if len(column) != len(rows):
            raise ValueError(
                f"There are {len(rows)} texts but {len(column)} {name}: give one a text."
            )
    examples, lost = [], []
    for row, (text, label, marks) in enumerate(zip(strings, *columns.values(), strict=True)):
        spans, phrases = _spans(row, text, marks)
        examples.append(Example(text, as_label(row, label), spans))
        lost += [f"{phrase!r} in row {row}" for phrase in phrases]
    if lost:
        more = f" and {len(lost) - 20} more" if len(lost) > 20 else ""
        message = f"These highlights were not found, and are ignored: {', '.join(lost[:20])}{more}."
        warnings.warn(message, stacklevel=3)
    return examples


def classes_of(examples: list[Example]) -> list[Any]:
    counts = Counter(example.label for example in examples)
    if len({isinstance(label, str) for label in counts}) > 1:
        raise ValueError(f"The labels mix text and numbers: {list(counts)[:10]}. Use one kind.")
    if len(counts) < 2:
        found = f"only one class, {next(iter(counts))!r}" if counts else "no examples"
        raise ValueError(f"Training needs at least two classes, but there is {found}.")
    if lone := [label for label, count in counts.items() if count == 1]:
        message = f"Only one example of {lone}: predictions for such a class are unreliable."
        warnings.warn(message, stacklevel=3)
    return sorted(counts)


def mostly_not_latin(examples: list[Example]) -> bool:
    text = "".join(example.text[:200] for example in examples[:200])
    return 2 * len(regex.findall(r"\p{Latin}", text)) < len(regex.findall(r"\p{L}", text))


def log_prior(class_prior: Any, classes: list[Any]) -> list[float]:
    """Each class's log-odds against equal classes."""
    if class_prior is None:
        return [0.0] * len(classes)
    if not isinstance(class_prior, Mapping) or set(class_prior) != set(classes):
        raise ValueError(
            f"class_prior must map each of {classes} to its share, not {class_prior!r}."
        )
    if not all(isinstance(x, Real) and 0 < float(x) < math.inf for x in class_prior.values()):
        raise ValueError(f"The shares in class_prior must be positive numbers: {class_prior!r}.")
    total = sum(class_prior.values())
    return [math.log(class_prior[label] / total * len(classes)) for label in classes]


def _is_missing(value: Any) -> bool:
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def as_label(row: int, label: Any) -> Any:
    if _is_missing(label):
        raise ValueError(f"The label in row {row} is missing ({label!r}). Fill or drop the row.")
    label = label.item() if isinstance(label, np.generic) else label
    if not isinstance(label, str | int | float):
        raise TypeError(f"The label in row {row} must be a string, number or boolean: {label!r}.")
    return label


def _spans(row: int, text: str, marks: Any) -> tuple[tuple[Span, ...], list[str]]:
    """A row's spans, and the phrases that its text lacks."""
    if _is_missing(marks):
        return (), []
    if isinstance(marks, str) or is_offset_pair(marks) or not isinstance(marks, Iterable):
        marks = [marks]
    spans, lost = [], []
    for mark in marks:
        if isinstance(mark, str):
            spans += (found := find_phrase(text, mark))
            lost += [mark] if mark.strip() and not found else []
            continue
        try:
            spans.append(checked_span(text, mark))
        except ValueError as error:
            raise ValueError(f"In row {row}, {error}.") from None
    return tuple(spans), lost
