"""Tables that have one column of 0 and 1 per class."""

import re

from parcus.classifier.io.columns import Columns, is_drawn_column
from parcus.classifier.io.log import Log, Record, Records, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.records import names_in, text_of, value_of

_BOOKKEEPING = re.compile(
    r"(?i)(.*[ _])?(id|date|time|timestamp)|nr|no|number|row|index|column 1|unnamed: 0"
)
_FLAGS = ("0", "1")


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(name)) or is_drawn_column(name)


def indicator_columns(records: Records, columns: Columns, log: Log) -> list[str]:
    """Such columns are classes only if the user says so, or if the table has nothing else."""
    names = names_in(records)
    named = columns.find_all("label", names)
    if len(named) == 1 or columns.label is False:
        return []
    text_names = columns.find_all("text", names, needed=True)
    rows = zip(records, log.through(records), strict=True)
    records = {row: record for row, record in rows if text_of(record, text_names).strip()}
    taken = [*text_names, *columns.candidates("highlights", names)]
    cells = {
        name: [flag for record in records.values() if (flag := _flag(value_of(record, name)))]
        for name in named or names
        if named or not (name in taken or is_bookkeeping(name))
    }
    indicators = named or [name for name in cells if _is_mostly_flags(cells[name])]
    if columns.label is None and len(indicators) < 2:
        return []
    if not indicators:
        raise ValueError(f"none of the columns {brief(names, 200)} holds only 0 and 1")
    others = [name for name in cells if cells[name] and name not in indicators]
    if others and columns.label is None:
        raise ValueError(
            f"the columns of 0 and 1, {brief(indicators, 200)}, may be classes or just data, like "
            f"{brief(others, 100)}. Name the label's columns with {Option('label_column')}, take "
            f"all of these with {Option('label_column', True)}, or none with "
            f"{Option('label_column', False)}"
        )
    for record in log.through(records):
        for name in indicators:
            if _flag(cell := value_of(record, name)) not in ("", *_FLAGS):
                raise ValueError(
                    f"the class column {name!r} has {brief(cell)}, not 0 or 1. Correct the cell, "
                    "or remove the row if it holds sums"
                )
    return indicators


def indicated_classes(record: Record, indicators: list[str]) -> list[str] | None:
    """A row of empty cells has no label, and a row of zeros has no class."""
    flags = {name: _flag(value_of(record, name)) for name in indicators}
    return [name for name in flags if flags[name] == "1"] if any(flags.values()) else None


def _is_mostly_flags(cells: list[str]) -> bool:
    """A typing error or a row of sums must not make a class disappear."""
    others = sum(cell not in _FLAGS for cell in cells)
    return others < len(cells) and others <= max(1, len(cells) / 10)


def _flag(cell: object) -> str:
    text = "" if cell is None else str(cell).strip().lower().removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)
