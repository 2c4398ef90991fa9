"""Tables to files in which a user's text stays text."""

import io
import json
import re
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell

from parcus.escaping import for_spreadsheet
from parcus.files import PathLike, json_lines, write_atomically

KINDS = ("csv", "xlsx", "jsonl")
XLSX_CHARACTERS, XLSX_ROWS = 32_767, 1_048_575  # a cell's and a sheet's
# What XML can't hold, and what would be taken for such an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """The name's ending chooses: .csv, .xlsx or .jsonl."""
    writers = dict(zip(KINDS, (write_csv, _write_xlsx, _write_json_lines), strict=True))
    kind = Path(path).suffix.lower()[1:]
    if kind not in writers:
        raise ValueError(f"{path} must end in one of: {', '.join(f'.{x}' for x in KINDS)}.")
    writers[kind](table, path)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    header, *rows = ([for_spreadsheet(cell) for cell in row] for row in _flat_rows(table))
    safe = pd.DataFrame(rows, columns=header, dtype=object)
    text = safe.to_csv(index=False, lineterminator="\r\n")  # which also quotes a lone \r
    write_atomically(path, text.encode("utf-8-sig", "replace"))


def _write_json_lines(table: pd.DataFrame, path: PathLike) -> None:
    rows = ([_none_for_nan(cell) for cell in row] for row in table.astype(object).to_numpy())
    write_atomically(path, json_lines(dict(zip(table.columns, row, strict=True)) for row in rows))


def _write_xlsx(table: pd.DataFrame, path: PathLike) -> None:
    rows = _flat_rows(table)
    longest = max((len(cell) for row in rows for cell in row if isinstance(cell, str)), default=0)
    if longest > XLSX_CHARACTERS or len(table) > XLSX_ROWS:
        raise ValueError(
            f"{path} can't hold this: a workbook takes {XLSX_CHARACTERS:,} characters a cell and "
            f"{XLSX_ROWS:,} rows. Write CSV or JSON Lines."
        )
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in rows:
        sheet.append([_workbook_cell(sheet, cell) for cell in row])
    book.save(file)
    write_atomically(path, file.getvalue())


def _workbook_cell(sheet: Any, value: Any) -> Any:
    is_long_number = isinstance(value, int) and abs(value) >= 10**15  # it would lose digits
    if not (isinstance(value, str) or is_long_number):
        return value
    text = str(value)
    cell = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text))
    cell.data_type, cell.number_format = "s", "@"  # never a formula, even after an edit
    return cell


def _flat_rows(table: pd.DataFrame) -> list[list[Any]]:
    """The header and the rows, with lists and objects as JSON."""
    rows: list[Any] = [table.columns, *table.astype(object).to_numpy()]
    return [[_flat(_none_for_nan(cell)) for cell in row] for row in rows]


def _flat(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, dict | list) else cell


def _none_for_nan(cell: Any) -> Any:
    return None if isinstance(cell, float) and cell != cell else cell
