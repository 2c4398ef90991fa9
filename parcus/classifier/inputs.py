"""Checks what callers pass, and turns it into examples. Rows are counted from 0, by position."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Set
from numbers import Real
from statistics import fmean
from typing import Any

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
    # Iterating over a pyarrow column or a tensor would give its own scalars.
    convert = getattr(values, "to_pylist", None) or getattr(values, "tolist", None)
    return list(convert() if convert else values)


def as_texts(values: Any) -> list[str]:
    texts = [row.text if isinstance(row, Example) else row for row in as_rows("texts", values)]
    for row, text in enumerate(texts):
        if is_missing(text):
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
    classes = list(dict.fromkeys(example.label for example in examples))
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError(f"The labels mix text and numbers: {classes[:10]}. Use one kind.")
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no examples"
        raise ValueError(f"Training needs at least two classes, but there is {found}.")
    return sorted(classes)


def doubts(examples: list[Example]) -> list[str]:
    """What may be wrong with a training set, though it trains."""
    rows: dict[str, list[int]] = defaultdict(list)
    for row, example in enumerate(examples):
        rows[example.text].append(row)
    torn = [own for own in rows.values() if len({examples[row].label for row in own}) > 1]
    counts = Counter(label for _, label in {(example.text, example.label) for example in examples})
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
            copies[example.text, example.label].append((example.highlights, weight))
    merged = [
        Example(text, label, tuple(span for spans, _ in own for span in spans))
        for (text, label), own in copies.items()
    ]
    return merged, [fmean(weight for _, weight in own) for own in copies.values()]


def renumbered(names: Collection[Any], classes: list[Any]) -> dict[Any, Any]:
    """Each name's class. Some of scikit-learn's tools replace the labels by their ranks."""
    are_ranks = all(type(label) is int and 0 <= label < len(names) for label in classes)
    is_sortable = len({isinstance(name, str) for name in names}) == 1
    as_given = {name: name for name in names}
    if set(names) == set(classes) or not (are_ranks and is_sortable):
        return as_given
    ranks = {name: rank for rank, name in enumerate(sorted(names))}
    # "10" ranks third among "0" to "10", and nothing tells whether it means that or 10.
    spell_the_classes = set(names) == set(map(str, classes))
    is_ambiguous = spell_the_classes and any(name != str(rank) for name, rank in ranks.items())
    return as_given if is_ambiguous else ranks


def mostly_not_latin(examples: list[Example]) -> bool:
    text = "".join(example.text[:200] for example in examples[:200])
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


def is_missing(value: Any) -> bool:
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def as_label(row: int, label: Any) -> Any:
    if is_missing(label):
        raise ValueError(f"The label in row {row} is missing ({label!r}). Fill or drop the row.")
    label = label.item() if getattr(label, "shape", None) == () else label
    if not isinstance(label, str | int | float):
        raise TypeError(f"The label in row {row} must be a string, number or boolean: {label!r}.")
    return label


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
