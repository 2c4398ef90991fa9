"""XLSX files to rows."""

import io
import warnings
from collections.abc import Iterator

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.datetime import to_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet
from python_calamine import CalamineWorkbook

from parcus.classifier.io import limits
from parcus.classifier.io.columns import Columns
from parcus.classifier.io.log import Log, Row, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.sheets import Grid, Line, best_header, header_row, sheet_rows, width

DAMAGED = "it isn't an XLSX workbook, or is damaged. Unpack it, or save it as XLSX or CSV"
_UNCOMPUTED = "\0"  # no cell can hold it


class TypedCell(str):
    """The text of a number, a date or a boolean, with what is needed to write it back."""

    value: float  # a date is a number of days, with a date's format
    number_format: str


def workbook_rows(content: bytes, sheet: str | None, columns: Columns, log: Log) -> Iterator[Row]:
    grids = _sheets(content, sheet)
    fitting = [name for name, grid in grids.items() if best_header(grid, columns).roles]
    if len(fitting) > 1:
        raise ValueError(f"each of the sheets {fitting} holds texts. Choose with {Option('sheet')}")
    sheet = [*fitting, *grids][0]
    log.note(f"Read the sheet {sheet!r}")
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


def _sheets(content: bytes, wanted: str | None) -> dict[str, Grid]:
    """The wanted sheet, or else all the visible ones."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we don't read
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=only)
                for only in (True, False)
            )
            visible = [sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible"]
            names = [name for name in values.sheetnames if name == wanted] if wanted else visible
            grids = {name: _grid(values[name], formulas[name]) for name in names}
        # openpyxl lists merged cells only after loading a whole workbook into memory.
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name, grid in grids.items():
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            for (first, column), (last, _) in sheet.merged_cell_ranges or ():
                _fill_down(grid, column, first + 1, last + 1)
    except OverflowError as error:
        raise ValueError(str(error)) from None
    except Exception as error:  # openpyxl raises whatever its parser meets
        raise ValueError(f"{DAMAGED} ({brief(error, 120)})") from None
    if not grids:
        missing = f"sheet {wanted!r}" if wanted else "visible sheet"
        raise ValueError(f"there is no {missing} among {values.sheetnames}")
    return grids


def _grid(values: Worksheet, formulas: Worksheet) -> Grid:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # many programs state them wrongly
    grid, size, widest = {}, 0, 1
    for row, (computed, typed) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        cells = [
            _UNCOMPUTED if _is_uncomputed(value, formula) else _as_text(value)
            for value, formula in zip(computed, typed, strict=True)
        ]
        if width(cells):
            grid[row], widest = cells, max(widest, width(cells))
        size += 1 + len(cells)
        if max(size, next(reversed(grid), 1) * widest) > limits.SHEET_CELLS:
            raise OverflowError(f"a sheet has more than the limit of {limits.SHEET_CELLS:,} cells")
    return grid


def _is_uncomputed(value: ReadOnlyCell, formula: ReadOnlyCell) -> bool:
    return formula.data_type == "f" and value.value is None and value.data_type == "n"


def _fill_down(grid: Grid, column: int, first: int, last: int) -> None:
    """A cell that is merged over several rows is copied into each."""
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
