"""What a user says about the classes, beside examples: descriptions, and words to use or ignore."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

from parcus.classifier.inputs import as_rows
from parcus.classifier.targets import as_label, renumbered
from parcus.data.example import in_words
from parcus.reading.labels import respelt


class Guidance(NamedTuple):
    descriptions: dict[Any, str]
    words: dict[Any, list[str]]
    ignore: list[str]

    @classmethod
    def checked(cls, descriptions: Any, words: Any, ignore: Any, labels: Collection[Any]) -> Self:
        """Its classes are spelt as the `labels` are."""
        if isinstance(descriptions, str) and descriptions == "labels":
            descriptions = {label: in_words(label) for label in labels}
        described = _by_class("descriptions", descriptions, labels, ', "labels"')
        for name, text in described.items():
            if not isinstance(text, str):
                raise TypeError(f"The description of {name!r} must be a string, not {text!r}.")
        given = _by_class("words", words, {*labels, *described})
        if unknown := [name for name in given if name not in {*labels, *described}]:
            raise ValueError(f"words are given for {unknown}, which no label or description names.")
        own = {name: _words(f"words[{name!r}]", value) for name, value in given.items()}
        found = cls(described, own, _words("ignore", ignore))
        pattern = ignoring(found.ignore)
        if both := [x for own in own.values() for x in own if pattern and re.fullmatch(pattern, x)]:
            raise ValueError(f"{both} stand both in words and in ignore. Choose one.")
        return found


def ignoring(words: list[str]) -> str:
    """A pattern for these as whole words, in any letter case. Empty if there are none."""

    def whole(word: str) -> str:
        is_unspaced = unicodedata.east_asian_width(word[0]) == "W"
        spelt = r"\s+".join(map(re.escape, word.split())).replace("'", "['’]")
        return spelt if is_unspaced else rf"(?<!\w){spelt}(?!\w)"

    return "(?i)" + "|".join(map(whole, sorted(words, key=len, reverse=True))) if words else ""


def _by_class(name: str, given: Any, labels: Collection[Any], others: str = "") -> dict[Any, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ValueError(f"{name} must be None{others} or a dict by class, not {given!r}.")
    keys = [as_label(place, key) for place, key in enumerate(given)]
    is_text = all(isinstance(key, str) and not key.isdecimal() for key in keys)
    classes = renumbered(keys, labels) if is_text else {key: key for key in keys}
    return {respelt(classes[key], list(labels)): given[key] for key in keys}


def _words(name: str, given: Any) -> list[str]:
    if isinstance(given, set | frozenset):
        given = sorted(given)
    words = [] if given is None else [given] if isinstance(given, str) else as_rows(name, given)
    if not all(isinstance(word, str) for word in words):
        raise TypeError(f"{name} must be a list of words, not {given!r}.")
    return list(dict.fromkeys(word.strip() for word in words if word.strip()))
