"""Checks what callers pass, and turns it into examples. Rows are counted from 0, by position."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from numbers import Real
from statistics import fmean
from typing import Any

import pandas as pd
import regex

from parcus.classifier.targets import as_label, is_missing, renumbered
from parcus.data.example import (
    Example,
    Mark,
    Span,
    checked_span,
    classes_in,
    find_phrase,
    is_offset_pair,
)


def as_rows(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} must be a list, not one string. Put it in a list: ['...'].")
    if isinstance(values, pd.DataFrame):
        raise TypeError(f"{name} must be one column, not a DataFrame. Pass frame['<column>'].")
    if isinstance(values, Mapping | Set) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, array or Series, not {type(values).__name__}.")
    # Iterating over a pyarrow column or a tensor would give its own scalars.
    convert = getattr(values, "to_pylist", None) or getattr(values, "tolist", None)
    return list(convert() if convert else values)


def as_texts(values: Any, name: str = "texts") -> list[str]:
    texts = [row.text if isinstance(row, Example) else row for row in as_rows(name, values)]
    for row, text in enumerate(texts):
        if is_missing(text):
            raise ValueError(f"The text in row {row} is missing ({text!r}). Fill or drop the row.")
        if not isinstance(text, str):
            raise TypeError(f"The text in row {row} is a {type(text).__name__}, not a string.")
    return [str(text) for text in texts]


def as_examples(texts: Any, labels: Any, highlights: Any = None) -> list[Example]:
    """`texts` may be `Example`s, which bring their own labels, or none, and highlights."""
    rows = as_rows("texts", texts)
    strings, may_lack_labels = as_texts(rows), labels is None
    if labels is None:
        if not all(isinstance(row, Example) for row in rows):
            raise ValueError("Labels are needed: fit(texts, labels), or fit(examples).")
        labels = [row.label for row in rows]
    if highlights is None:
        highlights = [_own_highlights(row) for row in rows]
    columns = {"labels": as_rows("labels", labels), "highlights": as_rows("highlights", highlights)}
    for name, column in columns.items():
        if len(column) != len(rows):
            raise ValueError(
                f"There are {len(rows)} texts but {len(column)} {name}: give one a text."
            )
    examples, lost = [], []
    for row, (text, label, cell) in enumerate(zip(strings, *columns.values(), strict=True)):
        label = None if may_lack_labels and is_missing(label) else as_label(row, label)
        marks: list[Mark] = []
        by_class = cell if isinstance(cell, Mapping) else {None: cell}
        for owner, own in by_class.items():
            spans, phrases = _spans(row, text, own)
            if spans and None not in (owner, label) and owner not in classes_in(label):
                raise ValueError(f"Row {row} has highlights for {owner!r}, but not that label.")
            marks += [(span, owner if isinstance(label, tuple) else None) for span in spans]
            lost += [f"{phrase!r} in row {row}" for phrase in phrases]
        examples.append(Example.with_marks(text, label, marks))
    if lost:
        message = f"These highlights were not found, and are ignored: {listed(lost)}."
        warnings.warn(message, stacklevel=3)
    if any(isinstance(example.label, tuple) for example in examples):
        return [x if x.label is None else replace(x, label=classes_in(x.label)) for x in examples]
    return examples


def listed(items: list[str]) -> str:
    return ", ".join(items[:20]) + f" and {len(items) - 20} more" * (len(items) > 20)


def doubts(examples: list[Example]) -> list[str]:
    """What may be wrong with a training set, though it trains."""
    rows: dict[str, list[int]] = defaultdict(list)
    for row, example in enumerate(examples):
        rows[example.text] += [row] * (example.label is not None)
    torn = [own for own in rows.values() if len({examples[row].label for row in own}) > 1]
    counts = Counter(
        name for _, name in {(x.text, c) for x in examples for c in classes_in(x.label)}
    )
    lone = sorted(label for label, count in counts.items() if count == 1)
    found = []
    if lone:
        found.append(f"Only one example of {lone}: predictions for such a class are unreliable.")
    if torn:
        where = "; ".join(", ".join(map(str, own[:10])) for own in torn[:10])
        found.append(f"One text stands under different labels, in rows {where}. Each label trains.")
    return found


def as_weights(sample_weight: Any, count: int) -> list[float]:
    weights = [1] * count if sample_weight is None else as_rows("sample_weight", sample_weight)
    if len(weights) != count:
        raise ValueError(f"There are {count} texts but {len(weights)} weights: give one a text.")
    for row, weight in enumerate(weights):
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise ValueError(f"The weight in row {row} must be a number from 0 up: {weight!r}.")
    return list(map(float, weights))


def merge_copies(
    examples: list[Example], weights: list[float]
) -> tuple[list[Example], list[float]]:
    """A copy is no new evidence: it adds its highlights, and its weight joins a mean."""
    copies = defaultdict(list)
    for example, weight in zip(examples, weights, strict=True):
        if weight:
            copies[example.text, example.label].append((example.marks, weight))
    merged = [
        Example.with_marks(text, label, (mark for marks, _ in own for mark in marks))
        for (text, label), own in copies.items()
    ]
    return merged, [fmean(weight for _, weight in own) for own in copies.values()]


def mostly_not_latin(texts: list[str]) -> bool:
    text = "".join(text[:200] for text in texts[:200])
    return 2 * len(regex.findall(r"\p{Latin}", text)) < len(regex.findall(r"\p{L}", text))


def class_shares(class_prior: Any, classes: list[Any]) -> list[float] | None:
    if class_prior is None:
        return None
    names = renumbered(class_prior, classes) if isinstance(class_prior, Mapping) else {}
    shares = {label: class_prior[name] for name, label in names.items()}
    if set(shares) != set(classes):
        raise ValueError(
            f"class_prior must map each of {classes} to its share, not {class_prior!r}."
        )
    if not all(isinstance(x, Real) and 0 < float(x) < math.inf for x in shares.values()):
        raise ValueError(f"The shares in class_prior must be positive numbers: {class_prior!r}.")
    return [float(shares[label]) for label in classes]


def _own_highlights(row: Any) -> dict[Any, list[Span]]:
    found = defaultdict(list)
    for span, name in row.marks if isinstance(row, Example) else ():
        found[name].append(span)
    return found


def _spans(row: int, text: str, marks: Any) -> tuple[tuple[Span, ...], list[str]]:
    """A row's spans, and the phrases that its text lacks."""
    if is_missing(marks):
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
