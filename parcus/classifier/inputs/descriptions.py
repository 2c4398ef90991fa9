"""Checks what a user says about the classes: descriptions, words to use or ignore, and a prior."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Literal

from parcus.classifier.inputs.arguments import as_rows
from parcus.classifier.inputs.labels import ArrayLike, LabelFormat, check_same_kind, checked_label
from parcus.classifier.io.reconcile import respelt
from parcus.data.example import Label, in_words

ClassPrior = list[float] | Literal["uniform"] | None  # None stands for the labels' own shares


def checked_descriptions(descriptions: object, labels: Collection[Label]) -> dict[Label, str]:
    if isinstance(descriptions, str) and descriptions == "labels":
        return {label: in_words(label) for label in labels}
    by_class = _by_class("descriptions", descriptions, labels, 'None, "labels"')
    for name, text in by_class.items():
        if not isinstance(text, str):
            raise TypeError(f"The description of {name!r} must be a string, not {text!r}.")
    return by_class


def checked_words(words: object, classes: list[Label], ignore: list[str]) -> dict[Label, list[str]]:
    by_class = _by_class("words", words, classes, "None")
    if unknown := [name for name in by_class if name not in classes]:
        raise ValueError(f"words are given for {unknown}, which no label or description names.")
    lists = {name: word_list(f"words[{name!r}]", given) for name, given in by_class.items()}
    everything = [word for of_class in lists.values() for word in of_class]
    if both := [word for word in everything if re.fullmatch(ignoring(ignore), word)]:
        raise ValueError(f"{both} are both in words and in ignore. Choose one.")
    return lists


def checked_prior(class_prior: object, format: LabelFormat) -> ClassPrior:
    if class_prior is None:
        return None
    if isinstance(class_prior, str) and class_prior == "uniform":
        if format.multilabel:
            raise ValueError('With multilabel data, class_prior must be a dict, not "uniform".')
        return "uniform"
    shares = _by_class("class_prior", class_prior, format.classes, 'None, "uniform"')
    if set(shares) != set(format.classes):
        raise ValueError(
            f"class_prior must map each of {format.classes} to its share, not {class_prior!r}."
        )
    if not all(isinstance(x, Real) and 0 < float(x) < math.inf for x in shares.values()):
        raise ValueError(f"The shares in class_prior must be positive numbers: {class_prior!r}.")
    if format.multilabel and max(shares.values()) >= 1:
        raise ValueError("With multilabel data, each share in class_prior must be below 1.")
    return [float(shares[label]) for label in format.classes]


def word_list(name: str, given: ArrayLike) -> list[str]:
    if given is None:
        return []
    if isinstance(given, set | frozenset):
        given = sorted(given)
    words = [given] if isinstance(given, str) else as_rows(name, given)
    if not all(isinstance(word, str) for word in words):
        raise TypeError(f"{name} must be a list of words, not {given!r}.")
    return list(dict.fromkeys(word.strip() for word in words if word.strip()))


def ignoring(words: list[str]) -> str:
    """A pattern for these as whole words, in any letter case. Empty if there are none."""

    def whole(word: str) -> str:
        is_unspaced = unicodedata.east_asian_width(word[0]) == "W"
        spelt = r"\s+".join(map(re.escape, word.split())).replace("'", "['’]")
        return spelt if is_unspaced else rf"(?<!\w){spelt}(?!\w)"

    return "(?i)" + "|".join(map(whole, sorted(words, key=len, reverse=True))) if words else ""


def _by_class(
    name: str, given: object, labels: Collection[Label], other_values: str
) -> dict[Label, ArrayLike]:
    """With its keys spelt as the `labels` are: JSON has "0" for 0."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ValueError(f"{name} must be {other_values} or a dict by class, not {given!r}.")
    keys = [respelt(checked_label(row, key), list(labels)) for row, key in enumerate(given)]
    check_same_kind(name, keys, labels)
    return dict(zip(keys, given.values(), strict=True))
