"""The forms of `y`: one label per text, a list of labels per text, or an indicator matrix."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parcus.data.example import Label, classes_in, label_set

ArrayLike = Any  # what scikit-learn's estimators take: lists, arrays, Series, tensors and more


class LabelFormat(NamedTuple):
    form: Literal["one", "lists", "indicator"]
    classes: list[Label]

    @property
    def multilabel(self) -> bool:
        return self.form != "one"

    def indicators(self, labels: Iterable[Label]) -> NDArray[np.bool_]:
        """Texts × classes."""
        rows = [[name in classes_in(label) for name in self.classes] for label in labels]
        return np.array(rows, bool).reshape(-1, len(self.classes))

    def as_given(self, indicators: NDArray[np.bool_]) -> ArrayLike:
        """From texts × classes back to the form of `y`."""
        classes = np.array(self.classes)
        if self.form == "lists":
            return [classes[row].tolist() for row in indicators]
        return indicators.astype(int) if self.multilabel else classes[indicators.argmax(1)]


def from_indicator(y: ArrayLike, columns: Sequence[Label] = ()) -> tuple[ArrayLike, list[Label]]:
    """A matrix of 0 and 1 as lists of labels, and its columns. Anything else stays, without any."""
    columns = y.columns.tolist() if isinstance(y, pd.DataFrame) else list(columns)
    y = y.toarray() if hasattr(y, "toarray") else y
    if len(getattr(y, "shape", ())) == 2:
        rows = np.asarray(y).tolist()
        if y.shape[1] == 1:
            return [label for [label] in rows], []
        if not rows:
            return [], columns or list(range(y.shape[1]))
    elif isinstance(y, list | tuple | pd.Series) and len(y) and all(map(_is_list, y)):
        rows = [list(row) for row in y]
    else:
        return y, []
    width = len(rows[0])
    is_binary = all(type(x) is not str and x in (0, 1) for row in rows for x in row)
    if not (is_binary and width > 1 and all(len(row) == width for row in rows)):
        if hasattr(y, "columns") or (hasattr(y, "dtype") and np.asarray(y).dtype.kind in "iuf"):
            raise ValueError(
                "A matrix of labels must hold only 0 and 1, with one column per class."
            )
        return rows, []
    columns = columns if len(columns) == width else list(range(width))
    return [[name for name, x in zip(columns, row, strict=True) if x] for row in rows], columns


def checked_label(row: int, label: Label) -> Label:
    """Several labels become a tuple."""
    if _is_list(label):
        return label_set(_checked_class(row, name) for name in label)
    return _checked_class(row, label)


def is_missing(value: object) -> bool:
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def classes_of(labels: Sequence[Label], described: Iterable[Label] = ()) -> list[Label]:
    classes = list(dict.fromkeys([*(x for label in labels for x in classes_in(label)), *described]))
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError(f"The labels mix text and numbers: {classes[:10]}. Use one kind.")
    if not classes and () in labels:
        raise ValueError("Training needs a class, but every list of labels is empty.")
    if len(classes) < 2 and not (classes and () in labels):
        shortage = f"is only one class, {classes[0]!r}" if classes else "are no labelled examples"
        advice = (
            "Without labels, give descriptions={class: text, ...}. In scikit-learn's "
            "cross-validation, pass y, so that every fold has every class."
        )
        raise ValueError(f"Training needs at least two classes, but there {shortage}. {advice}")
    return sorted(classes)


def check_same_kind(what: str, names: Collection[Label], classes: Collection[Label]) -> None:
    """Nothing says which number a name such as "complaint" stands for, so we never guess."""
    kinds = {isinstance(name, str) for name in names}
    if not classes or kinds <= {isinstance(label, str) for label in classes}:
        return
    message = (
        f"{what} names the classes {sorted(names, key=str)[:20]}, but the labels are "
        f"{sorted(classes, key=str)[:20]}. Use the labels' own values."
    )
    if True in kinds:
        message += (
            " cross_val_predict, VotingClassifier and OneVsRestClassifier replace labels by "
            "numbers: 0 for the first in sorted order, 1 for the next. There, use those numbers."
        )
    raise ValueError(message)


def _checked_class(row: int, label: Label) -> Label:
    if is_missing(label):
        raise ValueError(f"The label in row {row} is missing ({label!r}). Fill or drop the row.")
    label = label.item() if getattr(label, "shape", None) == () else label
    if not isinstance(label, str | int | float):
        raise TypeError(f"The label in row {row} must be a string, number or boolean: {label!r}.")
    return label


def _is_list(value: object) -> bool:
    is_scalar = isinstance(value, str | bytes | Mapping) or getattr(value, "shape", None) == ()
    return isinstance(value, Collection) and not is_scalar
