"""XLSX files to rows."""

import io
import warnings
from collections.abc import Iterator

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.datetime import to_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.worksheet._reader import WorkSheetParser

from parcus.classifier.io import limits
from parcus.classifier.io.columns import Columns
from parcus.classifier.io.log import Log, Row, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.sheets import Grid, Line, best_header, header_row, sheet_rows, width

DAMAGED = "it isn't an XLSX workbook, or is damaged. Unpack it, or save it as XLSX or CSV"
_UNCOMPUTED = "\0"  # no cell can hold it


class TypedCell(str):
    """The text of a number, a date or a truth value. Another workbook can get it back as it was."""

    value: float  # a date is a number of days, with a date's format
    number_format: str


def workbook_rows(content: bytes, sheet: str | None, columns: Columns, log: Log) -> Iterator[Row]:
    grids = _sheets(content)
    if sheet is not None and sheet not in grids:
        raise ValueError(f"there is no sheet {sheet!r} among {list(grids)}")
    fitting = [name for name, grid in grids.items() if best_header(grid, columns).roles]
    if sheet is None and len(fitting) > 1:
        raise ValueError(f"each of the sheets {fitting} holds texts. Choose with {Option('sheet')}")
    sheet = sheet or [*fitting, *grids][0]
    if len(grids) > 1:
        log.note(f"Read the sheet {sheet!r} only")
    start = header_row(grids[sheet], columns)
    body = (_line(row, cells) for row, cells in grids[sheet].items() if row > start)
    return sheet_rows(grids[sheet][start], body, columns, log)


def _line(row: int, cells: list[str]) -> Line:
    if _UNCOMPUTED not in cells:
        return Line(row, cells)
    fault = (
        "it has a formula that was never computed. Open the file in a spreadsheet and "
        "save it; or, if a text starts with =, make its cell a text cell"
    )
    return Line(row, ["" if cell == _UNCOMPUTED else cell for cell in cells], fault)


def _sheets(content: bytes) -> dict[str, Grid]:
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
        raise ValueError(f"{DAMAGED} ({brief(error, 120)})") from None


def _grid(values: ReadOnlyWorksheet, formulas: ReadOnlyWorksheet) -> Grid:
    # A sheet's own parser, since only that tells the merged cells without loading all into memory.
    parser = WorkSheetParser(formulas._get_source(), formulas._shared_strings)
    typed = {
        row: {x["column"] for x in cells if x["data_type"] == "f"} for row, cells in parser.parse()
    }
    values.reset_dimensions()  # many programs state them wrongly
    grid, size = {}, 0
    for row, computed in enumerate(values.rows, 1):
        size += 1 + len(computed)
        if size > limits.SHEET_CELLS:
            raise OverflowError(f"a sheet has more than the limit of {limits.SHEET_CELLS:,} cells")
        cells = [_as_text(cell) for cell in computed]
        for column in typed.get(row, ()):
            if computed[column - 1].value is None and computed[column - 1].data_type == "n":
                cells[column - 1] = _UNCOMPUTED
        if width(cells):
            grid[row] = cells
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        _fill_down(grid, merged.min_col - 1, merged.min_row, merged.max_row)
    return grid


def _fill_down(grid: Grid, column: int, first: int, last: int) -> None:
    """A cell that is merged over several rows stands in each."""
    if column >= len(grid.get(first, [])):
        return
    for row in range(first + 1, min(last, next(reversed(grid))) + 1):
        if row in grid:
            grid[row] += [""] * (column + 1 - len(grid[row]))
            grid[row][column] = grid[first][column]


def _as_text(cell: ReadOnlyCell) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return unescape(value or "")
    is_whole = isinstance(value, float) and value.is_integer()
    text = TypedCell(int(value) if is_whole else value)
    text.value = value if isinstance(value, int | float) else to_excel(value)
    text.number_format = cell.number_format
    return text
