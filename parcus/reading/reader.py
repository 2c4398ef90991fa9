"""`read_examples`: from a user's file to examples, with an account of what was done."""

import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

from parcus.data.example import Example, classes_in
from parcus.files import PathLike
from parcus.reading.answers import FORMAT_KEY, answer_votes
from parcus.reading.columns import USUAL, Choice, Columns
from parcus.reading.containers import Opening, read_records
from parcus.reading.delimited import check_separator
from parcus.reading.log import Log, ReadWarning, Records, brief, located
from parcus.reading.several import one_kind, split_labels
from parcus.reading.spans import UNITS
from parcus.reading.tables import Options, names_in, table_votes
from parcus.reading.tools import doccano, label_studio, prodigy
from parcus.reading.votes import Vote, as_label, tally

FORMATS = {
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
) -> Examples:
    """Reads CSV, TSV, XLSX or JSON Lines, or an export of Label Studio, doccano or Prodigy.

    The arguments settle what the file leaves open. `format` is "table", "label-studio", "doccano",
    "prodigy" or "parcus"; `offsets` is "code-points", "utf-16" or "graphemes"; `markup=False`
    keeps `**` and `<POS>` as text;
    `label_from_spans` gives a text without a class the name of its spans.
    `label_separator` parts a cell such as `a; b`. If any text has several labels, each gets a tuple
    of them; `multi_label` insists on that, or refuses it.
    A column given as False isn't looked for.
    The result's `report` says what was read, and anything lost is also a warning.
    """
    for name, value, valid in (("format", format, FORMATS), ("offsets", offsets, UNITS)):
        if value is not None and value not in valid:
            raise ValueError(f"Unknown {name} {value!r}. Valid values: {', '.join(valid)}.")
    check_separator(separator)
    if label_separator is not None and not (isinstance(label_separator, str) and label_separator):
        raise ValueError(f"label_separator must be text, such as ';', not {label_separator!r}.")
    if label_separator and multi_label is None:
        multi_label = True
    path, log = Path(path).expanduser(), Log()
    columns = Columns(text_column, label_column, highlights_column)
    with located(path, log):
        records, kind = read_records(path, Opening(encoding, separator, sheet, columns), log)
        if not records:
            raise ValueError("it has no rows of data")
        typed, is_declared_table = kind == "jsonl", format == "table"
        format = format or _recognise(records, typed, columns)
        options = Options(columns, offsets, markup, typed, label_from_spans, multi_label)
        votes = list(FORMATS[format](records, options, log))
        if not (typed or is_declared_table or label_separator):
            is_doccano = format == "doccano" or _is_doccanos_csv(records)
            label_separator = doccano.label_separator(votes, is_doccano, log)
        votes = split_labels(votes, label_separator, typed)
        if label_column is not False:
            votes = _span_classes(votes, label_from_spans, log)
        found = tally(one_kind(votes, multi_label, log), typed, log)
        if not found:
            raise ValueError(f"no row is left to read. {' '.join(log.lines())[:-1]}")
    examples = Examples(found.values())
    examples.rows, examples.records = list(found), records
    roles = USUAL if format == "table" else ()
    examples.kind = kind
    examples.columns = {role: columns.find(role, names_in(records)) for role in roles}
    summary = _summary(path, format, examples, with_labels=label_column is not False)
    examples.report = "\n".join([summary, *log.lines()])
    if lost := log.lines(warnings_only=True):
        warnings.warn(f"{path}: {' '.join(lost)}", ReadWarning, stacklevel=2)
    return examples


def _recognise(records: Records, typed: bool, columns: Columns) -> str:
    names, rows = set(names_in(records)), records.values()
    answers = [row["answer"] for row in rows if "answer" in row]
    if typed and FORMAT_KEY in names:
        return "parcus"
    if {"id", "annotation_id"} <= names or any(isinstance(row.get("data"), dict) for row in rows):
        return "label-studio"
    if typed and answers and all(answer in prodigy.ANSWERS for answer in answers):
        return "prodigy"
    lists = [row[key] for row in rows for key in ("label", "labels") if key in row]
    lists = [value for value in lists if isinstance(value, list)]
    if any(isinstance(x, dict) and "labels" in x for value in lists for x in value):
        return "label-studio"
    is_doccano = typed and (lists or "cats" in names or {"entities", "relations"} <= names)
    old_lists = [row["annotations"] for row in rows if isinstance(row.get("annotations"), list)]
    is_doccano = is_doccano or any(isinstance(x, dict) for own in old_lists for x in own)
    if _is_doccanos_csv(records) and not typed:
        is_doccano = "Comments" in names  # then rows with one id are several people's
    has_highlights = Columns().candidates("highlights", names) or columns.highlights
    return "doccano" if is_doccano and not has_highlights else "table"


def _is_doccanos_csv(records: Records) -> bool:
    names = names_in(records)
    return names[:1] == ["id"] and "label" in names and bool({"text", "data"} & set(names))


def _span_classes(votes: list[Vote], wanted: bool, log: Log) -> list[Vote]:
    if not wanted:
        has_classes = any(classes_in(vote.label) for vote in votes)
        if not has_classes and any(any(vote.span_names) for vote in votes):
            advice = "If the spans' names are the classes, pass label_from_spans=True"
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
    unlabelled, of_no_class = (sum(x.label == label for x in examples) for label in (None, ()))
    parts = [f"{count:,} {brief(label)}" for label, count in counts.most_common(20)]
    parts += [f"{len(counts) - 20:,} more classes"] * (len(counts) > 20)
    parts += [f"{of_no_class:,} of no class"] * bool(of_no_class)
    parts += [f"{unlabelled:,} without a label"] * bool(unlabelled)
    highlighted = sum(bool(example.highlights) for example in examples)
    marks = f" {highlighted:,} have highlights." * bool(counts or highlighted)
    source = f"{path.name} (format: {format})"
    if not with_labels:
        return f"Read {len(examples):,} texts from {source}.{marks}"
    return f"Read {len(examples):,} texts from {source}: {', '.join(parts)}.{marks}"
