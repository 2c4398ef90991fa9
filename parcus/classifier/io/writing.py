"""Rows to files in which a user's text stays text."""

import csv
import io
import json
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.writer.excel import ExcelWriter

from parcus._utils.escaping import for_spreadsheet
from parcus._utils.files import PathLike, replacing
from parcus.classifier.export.runtime.lines import json_lines
from parcus.classifier.io.log import Record
from parcus.classifier.io.texts import TextRow
from parcus.classifier.io.workbook import TypedCell
from parcus.data.example import spelt_out

KINDS = ("csv", "xlsx", "jsonl")
XLSX_CHARACTERS, XLSX_ROWS = 32_767, 1_048_575  # a cell's and a sheet's
_TOO_LARGE = (
    f"A workbook takes {XLSX_CHARACTERS:,} characters per cell and {XLSX_ROWS:,} rows. "
    "Write CSV or JSON Lines."
)
# What XML can't hold, and what would be taken for such an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class OutputRow(NamedTuple):
    given: Record  # the input's cells
    added: Record


def kind_of(path: PathLike) -> str:
    kind = Path(path).suffix.lower()[1:]
    if kind not in KINDS:
        raise ValueError(f"{path} must end in one of: {', '.join(f'.{x}' for x in KINDS)}.")
    return kind


def check_fits_workbook(batches: Iterable[list[TextRow]], source: Path) -> None:
    """Reading takes a moment, so this can come before the slow work."""
    rows = (row for batch in batches for row in batch)
    for count, row in enumerate(rows, 1):
        if count > XLSX_ROWS or _has_long_cell(flat_cell(x, "csv") for x in row.record.values()):
            raise ValueError(f"{source}, row {row.number} doesn't fit. {_TOO_LARGE}")


def write_table(table: pd.DataFrame, path: PathLike, separator: str = ",") -> None:
    """The file's extension chooses the format: .csv, .xlsx or .jsonl."""
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    rows = [OutputRow(record, {}) for record in records]
    write_batches([rows], Path(path), list(table.columns), separator)


def write_batches(
    batches: Iterable[list[OutputRow]], path: Path | None, header: list[str], separator: str = ","
) -> None:
    """Without a path, JSON Lines go to standard output. `header` is used if there are no rows."""
    lines = (json_lines(row.given | row.added for row in batch) for batch in batches)
    if path is None:
        for batch in lines:
            sys.stdout.buffer.write(batch)
            sys.stdout.buffer.flush()
        return
    with replacing(path) as file:
        if kind_of(path) == "jsonl":
            file.writelines(lines)
            return
        # The last row may bring a new column, so the rows wait in a temporary file.
        with tempfile.TemporaryFile(dir=Path(file.name).parent) as waiting:
            names = _set_aside(batches, waiting, kind_of(path)) or header
            waiting.seek(0)
            rows = ([record.get(name) for name in names] for record in map(json.loads, waiting))
            if kind_of(path) == "csv":
                _write_csv(names, rows, file, separator)
            else:
                _write_xlsx(names, rows, file)


def _set_aside(batches: Iterable[list[OutputRow]], file: BinaryIO, kind: str) -> list[str]:
    """Returns the columns' names, the input's first."""
    given: Record = {}
    added: Record = {}
    for batch in batches:
        for row in batch:
            given |= dict.fromkeys(row.given)
            added |= dict.fromkeys(row.added)
        cells = ((row.given | row.added).items() for row in batch)
        file.write(json_lines({name: flat_cell(x, kind) for name, x in row} for row in cells))
    return list(given | added)


def flat_cell(cell: object, kind: str) -> object:
    """Lists and objects as JSON, and a tuple of labels as `a; b`. Then a list is a typed cell."""
    if isinstance(cell, TypedCell) and kind == "xlsx":
        return [cell.value, cell.number_format]
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False)
    return None if cell != cell else spelt_out(cell)


def _write_csv(
    names: list[str], rows: Iterator[list[object]], file: BinaryIO, separator: str
) -> None:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    text = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(map(for_spreadsheet, names))
    writer.writerows(map(for_spreadsheet, row) for row in rows)
    text.detach()


def _write_xlsx(names: list[str], rows: Iterator[list[object]], file: BinaryIO) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    try:
        sheet.append([_workbook_cell(sheet, name) for name in names])
        for count, row in enumerate(rows, 1):
            if count > XLSX_ROWS or _has_long_cell(row):
                raise ValueError(f"Row {count + 1:,} of the output doesn't fit. {_TOO_LARGE}")
            sheet.append([_workbook_cell(sheet, cell) for cell in row])
    finally:
        # Unlike `book.save`, this closes the archive even if the disk is full.
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(book, archive).save()  # which also removes openpyxl's temporary file


def _has_long_cell(cells: Iterable[object]) -> bool:
    return any(len(str(cell)) > XLSX_CHARACTERS for cell in cells)


def _workbook_cell(sheet: Worksheet, value: object) -> object:
    if isinstance(value, Sequence) and not isinstance(value, str):
        cell = WriteOnlyCell(sheet, value[0])
        cell.number_format = value[1]
        return cell
    is_long_number = isinstance(value, int) and abs(value) >= 10**15  # it would lose digits
    if not (isinstance(value, str) or is_long_number):
        return value
    text = str(value)
    cell = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text))
    cell.data_type, cell.number_format = "s", "@"  # never a formula, even after an edit
    return cell
