"""Tables to files in which a user's text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell

from parcus.data.example import spelt_out
from parcus.escaping import for_spreadsheet
from parcus.files import PathLike, replacing
from parcus.portable.lines import json_lines

Rows = Iterable[Iterable[Any]]

KINDS = ("csv", "xlsx", "jsonl")
XLSX_CHARACTERS, XLSX_ROWS = 32_767, 1_048_575  # a cell's and a sheet's
# What XML can't hold, and what would be taken for such an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def kind_of(path: PathLike) -> str:
    kind = Path(path).suffix.lower()[1:]
    if kind not in KINDS:
        raise ValueError(f"{path} must end in one of: {', '.join(f'.{x}' for x in KINDS)}.")
    return kind


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """The name's ending chooses: .csv, .xlsx or .jsonl."""
    write_rows(list(table.columns), table.astype(object).to_numpy(), path, kind_of(path))


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    write_rows(list(table.columns), table.astype(object).to_numpy(), path, "csv")


def write_rows(header: Sequence[str], rows: Rows, path: PathLike, kind: str) -> None:
    """One at a time, so that the rows needn't fit in memory."""
    with replacing(path) as file:
        if kind == "jsonl":
            for row in rows:
                file.write(json_lines([dict(zip(header, map(_none_for_nan, row), strict=True))]))
        else:
            flat = (list(map(flat_cell, row)) for row in chain([header], rows))
            (_write_csv if kind == "csv" else _write_xlsx)(flat, file)


def _write_csv(rows: Rows, file: BinaryIO) -> None:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    text = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")
    csv.writer(text).writerows(map(for_spreadsheet, row) for row in rows)
    text.detach()


def _write_xlsx(rows: Rows, file: BinaryIO) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    try:
        for count, row in enumerate(rows):
            if count > XLSX_ROWS or any(len(str(cell)) > XLSX_CHARACTERS for cell in row):
                raise ValueError(
                    f"A workbook can't hold this: it takes {XLSX_CHARACTERS:,} characters a cell "
                    f"and {XLSX_ROWS:,} rows. Write CSV or JSON Lines."
                )
            sheet.append([_workbook_cell(sheet, cell) for cell in row])
    finally:
        book.save(file)  # which also removes openpyxl's own temporary file


def _workbook_cell(sheet: Any, value: Any) -> Any:
    is_long_number = isinstance(value, int) and abs(value) >= 10**15  # it would lose digits
    if not (isinstance(value, str) or is_long_number):
        return value
    text = str(value)
    cell = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text))
    cell.data_type, cell.number_format = "s", "@"  # never a formula, even after an edit
    return cell


def flat_cell(cell: Any) -> Any:
    """Lists and objects as JSON. A tuple, which holds a text's labels, as `a; b`."""
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False)
    return spelt_out(_none_for_nan(cell))


def _none_for_nan(cell: Any) -> Any:
    return None if isinstance(cell, float) and cell != cell else cell
