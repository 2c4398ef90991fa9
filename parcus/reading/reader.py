"""`read_examples`: from a user's file to examples, with an account of what was done."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from parcus.data.example import Example
from parcus.files import PathLike
from parcus.reading import limits, tools
from parcus.reading.answers import FORMAT_KEY, answer_votes
from parcus.reading.columns import Choice, Columns
from parcus.reading.decoding import decode
from parcus.reading.log import Log, ReadWarning, Records, brief, located
from parcus.reading.records import looks_like_json, read_json
from parcus.reading.sheets import read_delimited, read_workbook
from parcus.reading.spans import UNITS
from parcus.reading.tables import Options, names_in, table_votes
from parcus.reading.votes import Vote, as_label, tally

FORMATS = {
    "table": table_votes,
    "label-studio": tools.label_studio_votes,
    "doccano": tools.doccano_votes,
    "prodigy": tools.prodigy_votes,
    "parcus": answer_votes,
}


class Examples(list[Example]):
    """A list that also knows where it came from."""

    report: str  # what was read, skipped and mended
    rows: list[int]  # each example's row in the file
    records: Records  # all the file's rows as they stand, by their numbers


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
) -> Examples:
    """Reads CSV, TSV, XLSX or JSON Lines, or an export of Label Studio, doccano or Prodigy.

    The arguments settle what the file leaves open. `format` is "table", "label-studio", "doccano",
    "prodigy" or "parcus"; `offsets` is "code-points" or "utf-16"; `markup=False` keeps `**` and
    `<POS>` as text; `label_from_spans` gives a text without a class the name of its spans.
    A column given as False isn't looked for.
    The result's `report` says what was read, and anything lost is also a warning.
    """
    for name, value, valid in (("format", format, FORMATS), ("offsets", offsets, UNITS)):
        if value is not None and value not in valid:
            raise ValueError(f"Unknown {name} {value!r}. Valid values: {', '.join(valid)}.")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n '):
        raise ValueError(f"separator must be one character, such as ';', not {separator!r}.")
    path, log = Path(path).expanduser(), Log()
    columns = Columns(text_column, label_column, highlights_column)
    with located(path, log):
        records, typed = _records(path, encoding, separator, sheet, columns, log)
        if not records:
            raise ValueError("it has no rows of data")
        format = format or _recognise(records, typed, columns)
        votes = list(FORMATS[format](records, Options(columns, offsets, markup, typed), log))
        found = tally(_span_classes(votes, label_from_spans, log), typed, log)
        if not found:
            raise ValueError(f"no row is left to read. {' '.join(log.lines())[:-1]}")
    examples = Examples(found.values())
    examples.rows, examples.records = list(found), records
    examples.report = "\n".join([_summary(path, format, examples), *log.lines()])
    if lost := log.lines(warnings_only=True):
        warnings.warn(f"{path}: {' '.join(lost)}", ReadWarning, stacklevel=2)
    return examples


def _records(
    path: Path,
    encoding: str | None,
    separator: str | None,
    sheet: str | None,
    columns: Columns,
    log: Log,
) -> tuple[Records, bool]:
    """The rows, and whether their values have types. The contents decide, not the file's name."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path.absolute()}.")
    if not path.is_file():
        raise ValueError("it is a folder or a device, not a file")
    if path.stat().st_size > limits.FILE_BYTES:
        raise ValueError(limits.TOO_LARGE)
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, sheet, columns, log), False
    text = decode(content, encoding, log)
    if looks_like_json(text) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return read_json(text, log), True
    return read_delimited(text, separator, columns, log), False


def _recognise(records: Records, typed: bool, columns: Columns) -> str:
    names, rows = set(names_in(records)), records.values()
    answers = [row["answer"] for row in rows if "answer" in row]
    if typed and FORMAT_KEY in names:
        return "parcus"
    if {"id", "annotation_id"} <= names or any(isinstance(row.get("data"), dict) for row in rows):
        return "label-studio"
    if typed and answers and all(answer in tools.PRODIGY_ANSWERS for answer in answers):
        return "prodigy"
    lists = [row[key] for row in rows for key in ("label", "labels") if key in row]
    lists = [value for value in lists if isinstance(value, list)]
    if any(isinstance(x, dict) and "labels" in x for value in lists for x in value):
        return "label-studio"
    is_doccano = typed and (lists or "cats" in names or {"entities", "relations"} <= names)
    return "doccano" if is_doccano and not columns.candidates("highlights", names) else "table"


def _span_classes(votes: list[Vote], wanted: bool, log: Log) -> Iterable[Vote]:
    if not wanted:
        if all(vote.label is None for vote in votes) and any(any(v.span_names) for v in votes):
            advice = "If the spans' names are the classes, pass label_from_spans=True"
            log.note(f"The file has spans but no classes. {advice}", warn=True)
        return votes
    named = []
    for vote in votes:
        log.row = vote.row
        names = [name for name in map(as_label, vote.span_names) if name is not None]
        named.append(vote if vote.label is not None else replace(vote, label=as_label(names)))
    log.row = None
    return named


def _summary(path: Path, format: str, examples: list[Example]) -> str:
    counts = Counter(example.label for example in examples)
    unlabelled = counts.pop(None, 0)
    parts = [f"{count:,} {brief(label)}" for label, count in counts.most_common(20)]
    parts += [f"{len(counts) - 20:,} more classes"] * (len(counts) > 20)
    parts += [f"{unlabelled:,} without a label"] * bool(unlabelled)
    highlighted = sum(bool(example.highlights) for example in examples)
    marks = f" {highlighted:,} have highlights." * bool(counts or highlighted)
    source = f"{path.name} (format: {format})"
    return f"Read {len(examples):,} texts from {source}: {', '.join(parts)}.{marks}"
