"""CSV, TSV and XLSX files to records: finding the separator, the sheet and the header."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from parcus.reading import limits
from parcus.reading.columns import Columns, plain
from parcus.reading.log import Log, Records, brief

Grid = dict[int, list[str]]  # the rows that aren't blank, by their numbers
SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x00"  # no decoded text holds it


def read_delimited(text: str, separator: str | None, columns: Columns, log: Log) -> Records:
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's
        separator, text = separator or hint[1], text[hint.end() :]
    head = dict(islice(enumerate(io.StringIO(text, newline=""), 1), limits.TITLE_ROWS + 20))
    grids = {
        mark: {row: _split_line(line, mark) for row, line in head.items() if line.strip()}
        for mark in separator or SEPARATORS
    }
    separator = max(grids, key=lambda mark: _header(grids[mark], columns)[0])
    start = _header_row(grids[separator], columns)
    header, lines = grids[separator][start], list(io.StringIO(text, newline=""))[start:]
    if len(header) == 1:  # then commas are a part of the texts
        separator = _NO_SEPARATOR
    spaced = f"{separator} " in head[start]
    if separator in ("\t", _NO_SEPARATOR) and _is_unquoted(lines, separator, len(header)):
        body = {start + i: line.rstrip("\r\n").split(separator) for i, line in enumerate(lines, 1)}
    else:
        body = dict(_parse(lines, start, separator, spaced, log))
    body = {row: cells for row, cells in body.items() if _width(cells)}
    if {len(cells) for cells in body.values()} != {len(header)}:
        for cells in log.through(body):
            if _width(cells) > _width(header):
                raise ValueError(
                    f"it has {_width(cells)} cells, and the header {_width(header)}. "
                    f"Put double quotes around a text that holds {separator!r}"
                )
            if len(cells) < _width(header):
                log.note("Fewer cells than the header, so the last are taken as empty", warn=True)
    return _records(header, body, log)


def read_workbook(content: bytes, sheet: str | None, columns: Columns, log: Log) -> Records:
    grids = _sheets(content)
    if sheet is not None and sheet not in grids:
        raise ValueError(f"there is no sheet {sheet!r} among {list(grids)}")
    fitting = [name for name, grid in grids.items() if _header(grid, columns)[0][0]]
    if sheet is None and len(fitting) > 1:
        raise ValueError(f"each of the sheets {fitting} holds texts. Choose with sheet=")
    sheet = sheet or [*fitting, *grids][0]
    if len(grids) > 1:
        log.note(f"Read the sheet {sheet!r} only")
    start = _header_row(grids[sheet], columns)
    body = {row: cells for row, cells in grids[sheet].items() if row > start}
    return _records(grids[sheet][start], body, log)


def _header(grid: Grid, columns: Columns) -> tuple[tuple[int, bool, int], int]:
    """The likeliest header's merit and row. A title is narrower than the rows below it."""
    rows = dict(islice(grid.items(), limits.TITLE_ROWS + 20))

    def merit(row: int) -> tuple[int, bool, int]:
        below = [_width(cells) <= _width(rows[row]) for later, cells in rows.items() if later > row]
        roles = columns.roles_in([cell[:100].strip() for cell in rows[row][:1000]])
        return roles, bool(roles and below) and 2 * sum(below) > len(below), -row

    merits = {row: merit(row) for row in islice(rows, limits.TITLE_ROWS + 1)}
    row = max(merits, key=merits.__getitem__, default=0)
    roles, fits, _ = merits.get(row, (0, False, 0))
    return (roles, fits, _width(rows.get(row, []))), row


def _header_row(grid: Grid, columns: Columns) -> int:
    (roles, _, _), row = _header(grid, columns)
    if not grid:
        raise ValueError("it is empty")
    if not roles:
        widest = max(islice(grid.values(), 5), key=_width)
        raise ValueError(columns.missing("text", widest) + ", or add a header row")
    return row


def _records(header: list[str], body: Grid, log: Log) -> Records:
    width = max(map(_width, [header, *body.values()]))
    names: list[str] = []
    for place, cell in enumerate((header + [""] * width)[:width], 1):
        name = cell.strip() or f"column {place}"
        while name in names:  # a space keeps both columns, and both still match their role
            name += " "
        names.append(name)
    records, repeated, last = {}, list(map(plain, header)), max(body, default=0)
    for row, cells in zip(body, log.through(body), strict=True):
        if width > 1 and plain(cells[0]) == repeated[0] and list(map(plain, cells)) == repeated:
            log.note("Skipped a repeated header")
        elif row == last and _is_total(cells):
            log.note("Skipped a row of totals", warn=True)
        else:
            records[row] = dict(zip(names, cells + [""] * width, strict=False))
    return records


def _is_total(cells: list[str]) -> bool:
    first, *others = filter(None, map(str.strip, cells))
    numbers = [re.fullmatch(r"[\d.,]+", cell) for cell in others]
    return plain(first) in ("total", "totals", "grandtotal") and all(numbers)


def _width(cells: list[str]) -> int:
    return next((len(cells) - i for i, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:50_000]], delimiter=separator, skipinitialspace=True), [])


def _is_unquoted(lines: list[str], separator: str, width: int) -> bool:
    """Many TSV files know no quoting: there, a quotation mark is a character like any other."""
    rows = [line.rstrip("\r\n").split(separator) for line in lines if line.strip()]
    if any(len(cells) != width for cells in rows):
        return False
    opened = [cell for cells in rows for cell in cells if cell.startswith('"')]
    if width == 1:  # a quoted text may well go on in the next line
        return any(re.match(r'"(?:[^"]|"")*+"(?!$)', cell) for cell in opened)
    return not all(re.fullmatch(r'"(?:[^"]|"")*+"', cell) for cell in opened)


def _parse(
    lines: list[str], start: int, separator: str, spaced: bool, log: Log
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    previous_limit = csv.field_size_limit(limits.TEXT_CHARACTERS)
    row = start + 1
    try:
        for cells in reader:
            yield row, cells
            row = start + reader.line_num + 1
    except csv.Error as error:
        log.row = row
        quotes = (
            f"a quotation mark is out of place in {brief(lines[row - start - 1])}. "
            'A quoted cell ends at its closing ", and doubles those inside: ""'
        )
        raise ValueError(limits.TOO_LONG if "limit" in str(error) else quotes) from None
    finally:
        csv.field_size_limit(previous_limit)


def _sheets(content: bytes) -> dict[str, Grid]:
    advice = "it isn't an XLSX workbook, or is damaged. Unpack it, or save it as XLSX or CSV"
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
    except zipfile.BadZipFile:
        raise ValueError(advice) from None
    if unpacked > limits.FILE_BYTES:
        raise ValueError(f"unpacked, {limits.TOO_LARGE}")
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we don't read
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=only)
                for only in (True, False)
            )
            return {sheet.title: _grid(sheet, formulas[sheet.title]) for sheet in values.worksheets}
    except OverflowError as error:
        raise ValueError(str(error)) from None
    except Exception as error:  # openpyxl raises whatever its parser meets
        raise ValueError(f"{advice} ({brief(error, 120)})") from None


def _grid(values: Any, formulas: Any) -> Grid:
    """A formula that no spreadsheet has computed is read as it was typed."""
    values.reset_dimensions()  # many programs state them wrongly
    formulas.reset_dimensions()
    grid, size = {}, 0
    for row, (computed, typed) in enumerate(zip(values.rows, formulas.values, strict=True), 1):
        if (size := size + 1 + len(computed)) > limits.SHEET_CELLS:
            raise OverflowError(f"a sheet has more than the limit of {limits.SHEET_CELLS:,} cells")
        cells = [
            _as_text(raw if cell.value is None and cell.data_type == "n" else cell.value)
            for cell, raw in zip(computed, typed, strict=True)
        ]
        if _width(cells):
            grid[row] = cells
    return grid


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else unescape(str(value))
