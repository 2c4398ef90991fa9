"""A grid of cells to rows: finding the header under a title, and the rows that aren't data."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from parcus.classifier.io import limits
from parcus.classifier.io.columns import Columns, plain
from parcus.classifier.io.log import Log, Row

Grid = dict[int, list[str]]  # the rows that aren't blank, by their numbers
_IMPORT_ID = re.compile(r"""\s*\{["']ImportId["']""")


class Line(NamedTuple):
    number: int
    cells: list[str]
    fault: str = ""


class Header(NamedTuple):
    roles: int = 0  # how many of text, label and highlights its names fill
    fits: bool = False  # whether most rows below it are no wider than it is
    row: int = 0


def best_header(grid: Grid, columns: Columns) -> Header:
    head = dict(islice(grid.items(), limits.TITLE_ROWS + 20))
    widths = {row: width(cells) for row, cells in head.items()}
    candidates = []
    for row, cells in islice(head.items(), limits.TITLE_ROWS + 1):
        roles = columns.roles_in([cell[:100].strip() for cell in cells[:1000]])
        is_sure = roles > 1 or columns.text is not None
        if roles and _has_only_titles_above(row, widths, is_sure):
            below = [widths[later] <= widths[row] for later in head if later > row]
            candidates.append(Header(roles, 2 * sum(below) > len(below), row))
    return max(candidates, key=lambda header: header[:2], default=Header())


def _has_only_titles_above(row: int, widths: dict[int, int], is_sure: bool) -> bool:
    """Below other rows of the same table, a cell such as "Review" is data and not a header."""
    as_wide = [earlier for earlier in widths if earlier < row and widths[earlier] >= widths[row]]
    follows_a_gap = row - 1 not in widths and row + 1 in widths
    if not as_wide or (follows_a_gap and (is_sure or widths[row] <= 2)):
        return True
    if widths[row] == 1:
        return len(as_wide) == 1
    return is_sure and (len(as_wide) == 1 or widths[row] == 2)


def header_row(grid: Grid, columns: Columns) -> int:
    if not grid:
        raise ValueError("it is empty")
    header = best_header(grid, columns)
    if not header.roles:
        widest = max(islice(grid.values(), 5), key=width)
        raise ValueError(columns.missing("text", widest) + ", or add a header row")
    return header.row


def sheet_rows(
    header: list[str], body: Iterable[Line], columns: Columns, log: Log
) -> Iterator[Row]:
    names = _column_names(header, width(header))
    for line, following in pairwise(chain(_below_survey_headers(body, log), [None])):
        assert line is not None
        number, cells, fault = line
        log.row = number
        if not fault and _repeats(header, cells):
            log.note("Skipped a repeated header")
        # In a file to predict, every row gets an answer.
        elif not (fault or following) and columns.label is not False and _is_total(cells):
            log.note("Skipped a row of totals", warn=True)
        else:
            is_wider = width(cells) > len(names)
            keys = _column_names(header, width(cells)) if is_wider else names
            yield Row(number, dict(zip(keys, cells + [""] * len(keys), strict=False)), fault)
    log.row = None


def _below_survey_headers(body: Iterable[Line], log: Log) -> Iterator[Line]:
    """A Qualtrics export has up to two more header rows. The last one holds import ids."""
    lines = iter(body)
    first = list(islice(lines, 2))
    for index, line in enumerate(first):
        if any(_IMPORT_ID.match(cell) for cell in line.cells):
            log.note(f"Skipped the survey's further header rows, down to row {line.number}")
            return chain(first[index + 1 :], lines)
    return chain(first, lines)


def _column_names(header: list[str], count: int) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate((header + [""] * count)[:count], 1):
        name = cell.strip() or f"column {number}"
        while name in names:  # a space keeps both columns, and both still match their role
            name += " "
        names.append(name)
    return names


def _repeats(header: list[str], cells: list[str]) -> bool:
    starts_alike = width(header) > 1 and plain(cells[0]) == plain(header[0])
    return starts_alike and list(map(plain, cells)) == list(map(plain, header))


def width(cells: list[str]) -> int:
    """Without the blank cells at the end."""
    return next((len(cells) - i for i, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _is_total(cells: list[str]) -> bool:
    first, *others = filter(None, map(str.strip, cells))
    numbers = [re.fullmatch(r"[\d.,]+", cell) for cell in others]
    return plain(first) in ("total", "totals", "grandtotal") and bool(others) and all(numbers)
