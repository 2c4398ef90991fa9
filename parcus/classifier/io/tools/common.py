"""What the tools' readers share."""

from collections.abc import Hashable, Sequence
from typing import TypeVar

from parcus.classifier.io.log import Log, Record, brief
from parcus.classifier.io.spans import locate, span_name
from parcus.classifier.io.tables import Options
from parcus.classifier.io.votes import Vote, as_label
from parcus.data.example import Label

Part = TypeVar("Part")


def vote(
    text: str,
    label: Label,
    marks: Sequence[object],
    item: Hashable,
    options: Options,
    log: Log,
    unit: str = "code-points",
) -> Vote:
    """One person's answer in the current row, without what the user asked us to leave out."""
    label = None if options.columns.label is False else as_label(label)
    marks = [] if options.columns.highlights is False else marks
    spans = locate(text, marks, options.offsets or unit, log)
    return Vote(log.row or 0, text, label, spans, list(map(span_name, marks)), item)


def item_of(identifier: object) -> str | None:
    return None if identifier in (None, "") else repr(identifier)


def not_understood(kind: object, options: Options, log: Log) -> None:
    is_wanted = options.columns.label is not False or options.columns.highlights is not False
    if is_wanted:
        log.note(f"Left out annotations of the type {brief(kind)}, which we can't read", warn=True)


def part(record: Record, key: str, kind: type[Part]) -> Part:
    value = record.get(key) or kind()
    if not isinstance(value, kind):
        raise ValueError(f"{key!r} should be a {kind.__name__}, not {brief(value)}")
    return value


def objects(record: Record, key: str) -> list[Record]:
    return [part({key: item}, key, dict) for item in part(record, key, list)]
