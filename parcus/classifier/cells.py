"""The columns that a prediction adds to a row. This needs no torch."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any


def added_names(classes: Sequence[Any]) -> list[str]:
    chances = [f"probability_{name}" for name in classes]
    return ["predicted_class", *chances, "deciding_words", "needs_review"]


def added_cells(answer: Mapping[str, Any]) -> list[Any]:
    label = tuple(answer["label"]) if isinstance(answer["label"], list) else answer["label"]
    chances = [round(chance, 4) for chance in answer["probabilities"].values()]
    return [label, *chances, ", ".join(answer["deciding_words"]), answer["needs_review"]]


def unlike(names: list[str], taken: Collection[str]) -> list[str]:
    """No column of the input is replaced."""
    while not set(names).isdisjoint(taken):
        names = [f"new_{name}" for name in names]
    return names
