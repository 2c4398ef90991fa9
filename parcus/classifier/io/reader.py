"""`read_examples`: from a user's file to examples, with an account of what was done."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from parcus._utils.files import PathLike
from parcus.classifier.io import labels
from parcus.classifier.io.answers import FORMAT_KEY, answer_votes
from parcus.classifier.io.columns import USUAL, Choice, Columns
from parcus.classifier.io.delimited import check_separator
from parcus.classifier.io.log import Log, ReadWarning, Records, brief, located, records_of
from parcus.classifier.io.options import Option
from parcus.classifier.io.rows import Opening, Source, open_rows
from parcus.classifier.io.spans import UNITS
from parcus.classifier.io.tables import Options, indicator_columns, names_in, table_votes
from parcus.classifier.io.tools import doccano, label_studio, prodigy
from parcus.classifier.io.votes import Vote, as_label, majority
from parcus.data.example import Example, Label, classes_in

CLASSES_NAMED = 20
FORMATS: dict[str, Callable[[Records, Options, Log], Iterable[Vote]]] = {
    "table": table_votes,
    "label-studio": label_studio.label_studio_votes,
    "doccano": doccano.doccano_votes,
    "prodigy": prodigy.prodigy_votes,
    "parcus": answer_votes,
}


class Examples(list[Example]):
    """A list that also knows where it came from."""

    report: str  # what was read, skipped and mended
    rows: list[int]  # each example's row in the file
    records: Records  # all the file's rows as they stand, by their numbers
    kind: str  # "csv", "xlsx" or "jsonl"
    columns: dict[str, str | None]  # of the text, label and highlights; empty for a tool's export
    arguments: dict[str, Any]  # that `read_examples` was given, with the whole path


def read_examples(
    path: PathLike,
    *,
    text_column: str | None = None,
    label_column: Choice = None,
    highlights_column: Choice = None,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    offsets: str | None = None,
    markup: bool = True,
    label_from_spans: bool = False,
    label_separator: str | None = None,
    multi_label: bool | None = None,
    no_label: Sequence[Label] | None = None,
) -> Examples:
    """Reads CSV, TSV, XLSX or JSON Lines, or an export of Label Studio, doccano or Prodigy.

    The arguments settle what the file leaves open. The result's `report` says what was read, and
    anything lost is also a warning.

    Parameters
    ----------
    text_column, label_column, highlights_column
        Which column is which. One that is given as False isn't looked for.
    format
        "table", "label-studio", "doccano", "prodigy" or "parcus".
    encoding, separator, sheet
        How to open the file.
    offsets
        "code-points", "utf-16" or "graphemes".
    markup
        False keeps ``**`` and ``<POS>`` as text.
    label_from_spans
        Gives a text without a class the name of its spans.
    label_separator
        Parts a cell such as ``a; b``. If any text has several labels, each gets a tuple of them.
    multi_label
        True insists on such tuples, and False refuses them.
    no_label
        The labels that stand for no label, such as ``[-1]``. ``[]`` takes every label as a class.
    """
    arguments = dict(locals(), path=Path(path).expanduser().absolute())
    check_choice("format", format)
    check_choice("offsets", offsets)
    check_separator(separator)
    if label_separator is not None and not (isinstance(label_separator, str) and label_separator):
        raise ValueError(f"label_separator must be text, such as ';', not {label_separator!r}.")
    if isinstance(no_label, str | int):
        no_label = [no_label]
    path, log = Path(path).expanduser(), Log()
    columns = Columns(text_column, label_column, highlights_column)
    with located(path, log):
        source = open_rows(path, Opening(columns, encoding, separator, sheet), log)
        records = records_of(source.rows, log)
        if not records:
            raise ValueError("it has no rows of data")
        typed, is_declared_table = source.kind == "jsonl", format == "table"
        format = format or recognise(records, source, columns)
        options = Options(columns, offsets, markup, typed, label_from_spans, multi_label)
        if multi_label is None and (label_separator or _has_lists(format, records, options)):
            options = replace(options, multi_label=True)
        votes = list(FORMATS[format](records, options, log))

        if not (typed or is_declared_table or label_separator):
            is_doccano = format == "doccano" or doccano.has_its_columns(names_in(records))
            label_separator = doccano.label_separator(votes, is_doccano, log)
        votes = labels.split_labels(votes, label_separator, typed)
        if format != "parcus":  # the highlighter's classes are the user's own choice
            votes = labels.without_placeholders(votes, no_label, log)
        if label_column is not False:
            votes = _span_classes(votes, label_from_spans, log)
        votes = labels.one_kind(votes, options.multi_label, log)
        by_row = majority(labels.one_spelling(votes, typed, log), log)
        if not by_row:
            raise ValueError(f"no row is left to read. {' '.join(log.lines())[:-1]}")

    examples = Examples(by_row.values())
    examples.rows, examples.records, examples.kind = list(by_row), records, source.kind
    examples.arguments = arguments
    roles = USUAL if format == "table" else ()
    names = names_in(records)
    examples.columns = {role: columns.find(role, names) for role in roles}
    summary = _summary(path, format, examples, with_labels=label_column is not False)
    examples.report = "\n".join([summary, *log.lines()])
    if lost := log.lines(warnings_only=True):
        warnings.warn(f"{path}: {' '.join(lost)}", ReadWarning, stacklevel=2)
    return examples


def read_quietly(path: PathLike, **options: Any) -> Examples:
    """For callers who show the report, which holds the warnings too."""
    with warnings.catch_warnings(action="ignore", category=ReadWarning):
        return read_examples(path, **options)


def check_choice(name: str, value: str | None) -> None:
    valid = FORMATS if name == "format" else UNITS
    if value is not None and value not in valid:
        raise ValueError(f"Unknown {name} {value!r}. Valid values: {', '.join(valid)}.")


def recognise(records: Records, source: Source, columns: Columns) -> str:
    """The file's format."""
    typed = source.kind == "jsonl"
    if typed and FORMAT_KEY in names_in(records):
        return "parcus"
    if label_studio.is_its_export(records):
        return "label-studio"
    if typed and prodigy.is_its_export(records):
        return "prodigy"
    if doccano.is_its_export(records, typed, source.is_archive, columns):
        return "doccano"
    return "table"


def _has_lists(format: str, records: Records, options: Options) -> bool:
    """Whether the file's very form allows a text several labels, or none."""
    if format == "prodigy":
        return prodigy.allows_several(records)
    return format == "table" and bool(indicator_columns(records, options))


def _span_classes(votes: list[Vote], wanted: bool, log: Log) -> list[Vote]:
    if not wanted:
        has_classes = any(classes_in(vote.label) for vote in votes)
        if not has_classes and any(any(vote.span_names) for vote in votes):
            advice = f"If the spans' names are the classes, pass {Option('label_from_spans', True)}"
            log.note(f"The file has spans but no classes. {advice}", warn=True)
        return votes
    named = []
    for vote in votes:
        log.row = vote.row
        names = as_label(vote.span_names)
        named.append(replace(vote, label=names) if names and not classes_in(vote.label) else vote)
    log.row = None
    return named


def _summary(path: Path, format: str, examples: list[Example], with_labels: bool) -> str:
    counts = Counter(name for example in examples for name in classes_in(example.label))
    parts = [f"{n:,} labelled {brief(label)}" for label, n in counts.most_common(CLASSES_NAMED)]
    if len(counts) > CLASSES_NAMED:
        parts.append(f"{len(counts) - CLASSES_NAMED:,} more classes")
    for label, what in (((), "of no class"), (None, "without a label")):
        if count := sum(example.label == label for example in examples):
            parts.append(f"{count:,} {what}")
    summary = f"Read {len(examples):,} texts from {path.name} (format: {format})"
    summary += f": {', '.join(parts)}." if with_labels else "."
    highlighted = sum(bool(example.highlights) for example in examples)
    return f"{summary} {highlighted:,} have highlights." if counts or highlighted else summary
