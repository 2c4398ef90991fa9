"""Looking up cells in records, whose keys may differ in letter case from row to row."""

from collections.abc import Sequence
from typing import Any

from parcus.classifier.io import limits
from parcus.classifier.io.columns import plain
from parcus.classifier.io.log import Record, Records
from parcus.classifier.io.votes import as_text


def names_in(records: Records) -> list[str]:
    """Every column's name, once."""
    shapes = list(dict.fromkeys(tuple(record) for record in records.values()))
    names: list[str] = []
    for shape in shapes:
        known = set(map(plain, names))
        names += [name for name in shape if plain(name) not in known]
    return names


def value_of(record: Record, name: str | None) -> Any:
    if name is None:
        return None
    if name in record:
        return record[name]
    return next((value for key, value in record.items() if plain(key) == plain(name)), None)


def text_of(record: Record, names: Sequence[str]) -> str:
    """A text in several columns is joined by line breaks."""
    text = "\n".join(filter(None, (as_text(value_of(record, name)) for name in names)))
    if len(text) > limits.TEXT_CHARACTERS:
        raise ValueError(limits.TOO_LONG)
    return text
