"""doccano: JSON Lines in its old and new shapes, and CSV."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from parcus.classifier.io.columns import Columns
from parcus.classifier.io.log import Log, Record, Records, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.records import names_in
from parcus.classifier.io.tables import Options
from parcus.classifier.io.tools.common import item_of, not_understood, objects, vote
from parcus.classifier.io.votes import Vote, as_text
from parcus.data.example import classes_in, spelt_out


def is_its_export(records: Records, typed: bool, is_archive: bool, columns: Columns) -> bool:
    """doccano spreads a text's metadata into its row, so any other column may come too."""
    names = names_in(records)
    if columns.text and len(columns.find_all("text", names)) > 1:
        return False
    if not typed:  # then rows with one id are several people's
        return has_its_columns(names) and ("Comments" in names or is_archive)
    if "cats" in names or {"entities", "relations"} <= set(names):
        return not columns.highlights
    rows = records.values()
    lists = [
        row[key] for row in rows for key in ("label", "labels") if isinstance(row.get(key), list)
    ]
    old_lists = [row["annotations"] for row in rows if isinstance(row.get("annotations"), list)]
    lists += [entries for entries in old_lists if any(isinstance(x, dict) for x in entries)]
    has_highlights = columns.highlights or Columns().candidates("highlights", names)
    return bool(lists) and ("Comments" in names or is_archive or not has_highlights)


def has_its_columns(names: list[str]) -> bool:
    return names[:1] == ["id"] and "label" in names and bool({"text", "data"} & set(names))


def doccano_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    names = names_in(records)
    key = options.columns.find("text", names, needed=True) or ""
    chosen = options.columns.find("label", names) if options.columns.label else None
    for record in log.through(records):
        if record.get("relations"):
            not_understood("relations", options, log)
        text, item = as_text(record.get(key)), item_of(record.get("id")) or log.row
        for entries in _entries(record):
            marks = [entry for entry in entries if isinstance(entry, list | dict)]
            label = record.get(chosen) if chosen else [x for x in entries if x not in marks]
            # doccano's own export doesn't tell a text of no class from one that nobody has seen.
            is_open = label == [] and ("Comments" in names or not options.typed)
            yield vote(text, None if is_open else label, marks, item, options, log, "utf-16")


def _entries(record: Record) -> list[list[Any]]:
    """Each annotator's classes and spans. Only the old `annotations` hold several people's."""
    by_user = defaultdict(list)
    for annotation in objects(record, "annotations"):
        entry = annotation if "start_offset" in annotation else annotation.get("label")
        by_user[repr(annotation.get("user"))].append(entry)
    # Beside `cats` or `entities`, a `label` is metadata.
    has_own_keys = "cats" in record or {"entities", "relations"} <= record.keys()
    keys = ("cats", "entities") if has_own_keys else ("label", "labels", "entities")
    values = [record.get(key) for key in keys]
    lists = [value if isinstance(value, list) else [value] for value in values]
    shared = [entry for entries in lists for entry in entries if entry not in (None, "")]
    return [shared + entries for entries in by_user.values()] or [shared]


def label_separator(votes: list[Vote], is_doccano: bool, log: Log) -> str | None:
    """Its CSV writes several labels as `food#price`. Elsewhere that can be one class's name."""
    labels = {name for answer in votes for name in classes_in(answer.label)}
    for label in log.through({answer.row: spelt_out(answer.label) for answer in votes}):
        if not re.search(r"\S#[^\s#]", str(label)):
            continue
        if is_doccano:
            log.row = None
            return "#"
        if labels & set(label.split("#")):
            raise ValueError(
                f"the label {brief(label)} is doccano's way to write several. If it is several, "
                f"pass {Option('label_separator', '#')}, and if it is one class, "
                f"{Option('format', 'table')}"
            )
    return None
