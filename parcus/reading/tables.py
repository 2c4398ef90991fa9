"""Plain tables: a text, a label and highlights in each record."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from parcus.data.example import Span, whole_words
from parcus.data.markup import parse_markup
from parcus.reading.columns import Columns, plain
from parcus.reading.log import Log, Record, Records, brief
from parcus.reading.spans import by_class, locate, parse_cell, span_name
from parcus.reading.votes import Vote, as_label, as_text

_IDENTIFIER = re.compile(r"(?i)(.*[ _])?id|nr|no|number|row|index|column 1|unnamed: 0")


@dataclass(frozen=True)
class Options:
    columns: Columns
    offsets: str | None
    markup: bool
    typed: bool  # JSON, where a sheet has only strings
    label_from_spans: bool = False
    multi_label: bool | None = None


def names_in(records: Records) -> list[str]:
    """Every key, once: JSON rows that spell one in different case mean the same column."""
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


def table_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    names, columns = names_in(records), options.columns
    text_name = columns.find("text", names, needed=True)
    label_name, marks_name = columns.find("label", names), columns.find("highlights", names)
    others = [name for name in names if name not in (text_name, label_name, marks_name)]
    could_be_labels = [name for name in others if not _IDENTIFIER.fullmatch(name)]
    is_looked_for = columns.label is None and not options.label_from_spans
    if is_looked_for and label_name is None and could_be_labels:
        log.note(f"No labels: {columns.missing('label', names)}", warn=True)
    elif could_be_labels and columns.label is not False:
        log.note(f"Learned nothing from the columns {brief(could_be_labels, 200)}")
    if not options.typed and label_name:
        _refuse_cut_texts(records, label_name, log)
    for row, record in zip(records, log.through(records), strict=True):
        text, label = as_text(value_of(record, text_name)), as_label(value_of(record, label_name))
        marks = _named_marks(text, value_of(record, marks_name)) if text.strip() else []
        counted = [mark for mark, _ in marks if not isinstance(mark, str)]
        span_names = [name for mark, name in marks if not isinstance(mark, str)]
        spans = locate(text, counted, options.offsets or "code-points", log)
        if not options.offsets and counted and _has_emoji(text) and not _fit_words(text, spans):
            advice = "If they count an emoji as two, pass offsets='utf-16'"
            log.note(f"Offsets cut through words. {advice}", warn=True)
        if not options.typed:
            text, spans = _unix_lines(text, spans)
        if options.markup and not counted:  # offsets count in the text as it stands
            text, spans = _without_markup(text, label is not None, log)
            span_names = [None] * len(spans)
        for phrase, name in marks:
            found = locate(text, [phrase], "", log) if isinstance(phrase, str) else []
            spans += found
            span_names += [name] * len(found)
        yield Vote(row, text, label, spans, span_names)


def _named_marks(text: str, cell: Any) -> list[tuple[Any, Any]]:
    """A cell's phrases and offsets, each with the class that it names, if any."""
    marks = []
    for mark in parse_cell(text, cell):
        if by_class(mark):
            marks += [(x, name) for name, own in mark.items() for x in parse_cell(text, own)]
        else:
            marks.append((mark, span_name(mark)))
    return marks


def _refuse_cut_texts(records: Records, label_name: str, log: Log) -> None:
    """In `good, but dear`, a row with no label, the comma would make a class of " but dear"."""
    labels = [record[label_name] for record in records.values() if record[label_name].strip()]
    counts = Counter(label.strip().casefold() for label in labels)
    if 2 * sum(label.startswith(" ") for label in labels) > len(labels):
        return
    for record in log.through(records):
        label = record[label_name]
        if label.startswith(" ") and counts[label.strip().casefold()] == 1 and len(counts) > 2:
            raise ValueError(
                f"the label {brief(label)} looks like the rest of a text. Put double quotes "
                "around the text; or, if it is a class, remove the space before it"
            )


def _unix_lines(text: str, spans: list[Span]) -> tuple[str, list[Span]]:
    """Line ends may have changed after the offsets were counted. Word edges tell."""
    unix = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(unix) == len(text) or _fit_words(unix, spans):
        return unix, spans
    return unix, [(a - text.count("\r\n", 0, a), b - text.count("\r\n", 0, b)) for a, b in spans]


def _has_emoji(text: str) -> bool:
    return not text.isascii() and max(text) > "\uffff"


def _fit_words(text: str, spans: list[Span]) -> bool:
    edges = {edge for word in whole_words(text, spans) for edge in word}
    return all(map(edges.issuperset, spans))


def _without_markup(text: str, labelled: bool, log: Log) -> tuple[str, list[Span]]:
    try:
        bare, spans = parse_markup(text)
    except ValueError as error:
        if labelled:
            raise ValueError(f"{error}. Mend it, or pass markup=False if it is text") from None
        log.note("Kept an unpaired highlight mark as text")
        return text, []
    if labelled and re.search(r"(?<!\S)\*\*\w", bare) and "(" not in bare:  # no code, so a slip
        log.note("Kept a ** that is never closed as text", warn=True)
    return bare, list(spans)
