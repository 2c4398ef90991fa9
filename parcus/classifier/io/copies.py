"""Writes a user's training file again, so that reading the copy gives the same examples."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from parcus._utils.escaping import for_spreadsheet
from parcus.classifier.io.columns import DRAWN, RANDOM, UNCERTAIN, is_drawn_column, unused_names
from parcus.classifier.io.log import ReadError, Record
from parcus.classifier.io.reader import Examples, read_quietly
from parcus.classifier.io.records import names_in, text_of
from parcus.classifier.io.writing import flat_cell, kind_of, write_table
from parcus.data.example import Example, classes_in
from parcus.data.markup import parse_markup


def write_copy(
    examples: Examples,
    path: Path,
    changed: Mapping[str, Example] | None = None,
    to_label: Mapping[str, str] | None = None,
) -> None:
    """Every cell stays as it was, except in the rows whose example has `changed`.

    The texts `to_label` come first, each with how it was drawn. An annotation tool's export
    becomes a plain table.
    """
    changed, to_label, is_table = changed or {}, to_label or {}, bool(examples.columns)
    records = {row: dict(record) for row, record in examples.records.items() if is_table}
    names = names_in(records)
    columns = {
        role: examples.columns.get(role) or unused_names([role], names)
        for role in ("text", "label", "highlights")
    }
    drawn = _drawn_column(list(records.values()), names)
    priority = {text: position for position, text in enumerate(to_label)}
    order = dict.fromkeys([*records, *examples.rows], len(priority))
    for row, original in zip(examples.rows, examples, strict=True):
        record, example = records.setdefault(row, {}), changed.get(original.text, original)
        if not is_table or (example.label, example.marks) != (original.label, original.marks):
            _put(example, record, columns, examples.has_indicators, kind_of(path))
        elif _has_moved_offsets(example, record, columns["text"]):
            _put_highlights(example, record, columns, kind_of(path))
        if example.text in to_label:
            record[drawn], order[row] = to_label[example.text], priority[example.text]
        elif example.label is None:  # it may have been offered before, and left unlabelled
            record[drawn] = None
        elif not example.is_sampled:
            record[drawn] = UNCERTAIN
        elif example.is_random:
            record[drawn] = RANDOM
    table = pd.DataFrame(
        [records[row] for row in sorted(order, key=order.__getitem__)], dtype=object
    )
    header = dict.fromkeys([*table.columns, *columns["label"], drawn])
    write_table(table.reindex(columns=list(header)), path, examples.separator)


def check_nothing_is_lost(examples: Examples, path: Path) -> None:
    """Refuses to replace a file that has anything which the training file lacks."""
    if not path.exists():
        return
    advice = "Fit on that file, or delete it, or choose another name."
    try:
        of_that_file = ("path", "format", "encoding", "separator", "sheet")
        options = {name: x for name, x in examples.arguments.items() if name not in of_that_file}
        earlier = read_quietly(path, format="table", **(options if examples.columns else {}))
    except ReadError:
        raise FileExistsError(f"{path} exists, and has other contents. {advice}") from None
    known = {(example.text, example.label, example.highlights) for example in examples}
    known |= {(example.text, None, ()) for example in examples}
    is_new = [(x.text, x.label, x.highlights) not in known for x in earlier]
    rows = [row for row, new in zip(earlier.rows, is_new, strict=True) if new]
    ours = {name for names in earlier.columns.values() for name in names}
    cells = {cell for record in examples.records.values() for cell in _cells(record, set())}
    rows += [row for row, x in earlier.records.items() if not cells.issuperset(_cells(x, ours))]
    if rows:
        raise FileExistsError(
            f"{path}, row {min(rows)}: it has entries that the training file lacks, and writing "
            f"the file again would lose them. {advice}"
        )


def _cells(record: Record, left_out: set[str]) -> list[tuple[str, str]]:
    return [
        (name, str(flat_cell(cell, "csv")))
        for name, cell in record.items()
        if cell not in (None, "") and name not in left_out and not is_drawn_column(name)
    ]


def _drawn_column(records: list[Record], names: list[str]) -> str:
    """Ours, in whatever letter case it now has. A column with other values is the user's."""
    for name in filter(is_drawn_column, names):
        values = {str(record.get(name) or "").strip().lower() for record in records}
        if values <= {"", RANDOM, UNCERTAIN}:
            return name
    return unused_names([DRAWN], names)[0]


def _put(
    example: Example, record: Record, columns: dict[str, list[str]], indicators: bool, kind: str
) -> None:
    """Highlights become offsets, so the text's own cells lose their markup."""
    if len(columns["text"]) == 1:
        record[columns["text"][0]] = example.text
    elif text_of(record, columns["text"]) != example.text:
        for name in columns["text"]:
            record[name] = _without_markup(text_of(record, [name])).replace("\r\n", "\n")
    if indicators:
        classes = classes_in(example.label)
        record.update({name: int(name in classes) for name in [*columns["label"], *classes]})
    else:
        is_list = isinstance(example.label, tuple)
        record[columns["label"][0]] = list(example.label) if is_list else example.label
    _put_highlights(example, record, columns, kind)


def _put_highlights(
    example: Example, record: Record, columns: dict[str, list[str]], kind: str
) -> None:
    # Offsets count in the cell as it is written, including a protective apostrophe.
    is_escaped = kind == "csv" and len(columns["text"]) == 1
    shift = len(str(for_spreadsheet(example.text))) - len(example.text) if is_escaped else 0
    spans: list[list[object]] = [
        [start + shift, end + shift] if name is None else [start + shift, end + shift, str(name)]
        for (start, end), name in example.marks
    ]
    if not spans and ("**" in example.text or "<" in example.text):
        spans = [[0, 0]]  # with offsets in the row, the reader doesn't look for markup
    record[columns["highlights"][0]] = spans if kind == "jsonl" else spans or None


def _has_moved_offsets(example: Example, record: Record, text_columns: list[str]) -> bool:
    """A text's cell may gain or lose a protective apostrophe in the copy."""
    has_no_markup = text_of(record, text_columns) == example.text
    is_escaped = for_spreadsheet(example.text) != example.text
    return bool(example.highlights) and has_no_markup and is_escaped


def _without_markup(text: str) -> str:
    with suppress(ValueError):
        return parse_markup(text)[0]
    return text
