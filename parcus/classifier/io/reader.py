"""`read_examples`: from a user's file to examples, with a report of what was done."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from parcus._utils.files import PathLike
from parcus.classifier.io import labels
from parcus.classifier.io.answers import FORMAT_KEY, answer_votes
from parcus.classifier.io.columns import Choice, Columns
from parcus.classifier.io.delimited import check_separator
from parcus.classifier.io.indicators import indicator_columns
from parcus.classifier.io.log import Log, ReadWarning, Records, brief, located, records_of
from parcus.classifier.io.options import Option
from parcus.classifier.io.records import names_in
from parcus.classifier.io.rows import Opening, Source, open_rows
from parcus.classifier.io.spans import UNITS
from parcus.classifier.io.tables import Options, table_columns, table_votes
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
    """A list of examples that also knows the file that they came from."""

    report: str  # what was read, skipped and repaired
    rows: list[int]  # each example's row in the file
    records: Records  # all the file's rows, by their numbers
    kind: str  # "csv", "xlsx" or "jsonl"
    separator: str  # for a CSV file that is written from this one
    columns: dict[str, list[str]]  # of the text, label and highlights; empty for a tool's export
    has_indicators: bool  # whether each label column is one class
    arguments: dict[str, Any]  # those of `read_examples`, with the absolute path

    @property
    def text_column(self) -> str | list[str] | None:
        names = self.columns.get("text", [])
        return names[0] if len(names) == 1 else names or None


def read_examples(
    path: PathLike,
    *,
    text_column: str | Sequence[str] | None = None,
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
    classes: Sequence[str] | None = None,
    multi_label: bool | None = None,
    no_label: Sequence[Label] | None = None,
    usual_text: Choice = None,
) -> Examples:
    """Read CSV, TSV, XLSX or JSON Lines, or an export of Label Studio, doccano or Prodigy.

    Only what is unambiguous is inferred. Otherwise the file is refused, with the name of the
    parameter that settles the question. Anything that is left out gives a warning.

    Parameters
    ----------
    path : str or path
        The file. Its format is recognised by its contents.
    text_column : str or list of str, optional
        The column of the texts. Several columns are joined by line breaks.
    label_column : str, list of str or bool, optional
        The column of the labels, or several columns of 0 and 1 that are one class each. True takes
        all such columns, and False reads no labels.
    highlights_column : str or False, optional
        The column of the highlights. False looks for no such column.
    format : {"table", "label-studio", "doccano", "prodigy", "parcus"}, optional
        Overrides the recognised format.
    encoding : str, optional
        Such as "cp1250". By default UTF-8, UTF-16 or cp1252.
    separator : str, optional
        The character between a CSV file's cells.
    sheet : str, optional
        The sheet of a workbook. A hidden sheet is read only if it is named here.
    offsets : {"code-points", "utf-16", "graphemes"}, optional
        What the highlights' offsets count. In UTF-16 most emoji count as two.
    markup : bool, default=True
        Whether ``**`` and ``<POS>`` in a text mark highlights.
    label_from_spans : bool, default=False
        Whether a text without a class takes the name of its spans.
    label_separator : str, optional
        The separator between the labels in a cell, such as ";".
    classes : list of str, optional
        Classes whose names contain `label_separator`, and must not be split.
    multi_label : bool, optional
        True gives every text a tuple of labels, and False refuses a text with several. By default
        all texts get tuples if any has several labels.
    no_label : list, optional
        The values that mean "no label", such as ``[-99]``. ``[]`` takes every value as a class.
    usual_text : str or list of str, optional
        Like `text_column`, but used only if the file has that column.

    Returns
    -------
    list of Example
        The list's `report` says what was read, skipped and repaired.

    Raises
    ------
    ValueError
        If the file can't be read or is ambiguous. The message names the file, row and cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("mine.csv").write_text("text,label\\nThe food was **awful**,bad\\n")
    >>> read_examples("mine.csv")
    [Example(text='The food was awful', label='bad', highlights=((13, 18),))]
    """
    arguments = dict(locals(), path=Path(path).expanduser().absolute())
    check_choice("format", format)
    check_choice("offsets", offsets)
    check_separator(separator)
    if label_separator is not None and not (isinstance(label_separator, str) and label_separator):
        raise ValueError(f"label_separator must be text, such as ';', not {label_separator!r}.")
    if isinstance(classes, str):
        classes = [classes]
    if isinstance(no_label, str | int):
        no_label = [no_label]
    path, log = Path(path).expanduser(), Log()
    columns = Columns(text_column, label_column, highlights_column, usual_text)
    with located(path, log):
        source = open_rows(path, Opening(columns, encoding, separator, sheet), log)
        records = records_of(source.rows, log)
        if not records:
            raise ValueError("it has no rows of data")
        typed, is_declared_table = source.kind == "jsonl", format == "table"
        format = format or recognise(records, source, columns)
        indicators = indicator_columns(records, columns, log) if format == "table" else []
        allows_several = format == "prodigy" and prodigy.allows_several(records)
        if multi_label is None and (label_separator or indicators or allows_several):
            multi_label = True
        options = Options(
            columns, offsets, markup, typed, label_from_spans, multi_label, indicators
        )
        votes = list(FORMATS[format](records, options, log))

        if not (typed or is_declared_table or label_separator):
            is_doccano = format == "doccano" or doccano.has_its_columns(names_in(records))
            label_separator = doccano.label_separator(votes, is_doccano, log)
        votes = labels.split_labels(votes, label_separator, classes, typed, log)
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
    examples.separator, examples.has_indicators = source.separator, bool(indicators)
    examples.columns = table_columns(records, options) if format == "table" else {}
    summary = _summary(path, format, examples, with_labels=label_column is not False)
    examples.report = "\n".join([summary, *_columns_line(examples.columns), *log.lines()])
    if lost := log.lines(warnings_only=True):
        warnings.warn(f"{path}: {' '.join(lost)}", ReadWarning, stacklevel=2)
    return examples


def read_quietly(path: PathLike, **options: Any) -> Examples:
    """For callers that show the report, which includes the warnings."""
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


def _columns_line(columns: dict[str, list[str]]) -> list[str]:
    parts = [
        f"the {role} from {brief(names[0] if len(names) == 1 else names, 200)}"
        for role, names in columns.items()
        if names
    ]
    return [f"Took {', and '.join(parts)}."] if parts else []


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
