"""A grid of cells to rows: finding the header under a title, and the rows that aren't data."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from parcus.classifier.io import limits
from parcus.classifier.io.columns import Columns, plain
from parcus.classifier.io.log import Log, Row

Grid = dict[int, list[str]]  # the rows that aren't blank, by their numbers


class Line(NamedTuple):
    number: int
    cells: list[str]
    fault: str = ""


class Header(NamedTuple):
    roles: int = 0  # that its names fill
    fits: bool = False  # most rows below it are no wider. A title is narrower than they are
    width: int = 0
    row: int = 0


def best_header(grid: Grid, columns: Columns) -> Header:
    head = dict(islice(grid.items(), limits.TITLE_ROWS + 20))
    candidates = []
    for row, cells in islice(head.items(), limits.TITLE_ROWS + 1):
        roles = columns.roles_in([cell[:100].strip() for cell in cells[:1000]])
        below = [width(other) <= width(cells) for later, other in head.items() if later > row]
        fits = roles > 0 and 2 * sum(below) > len(below)
        candidates.append(Header(roles, fits, width(cells), row))
    return max(candidates, key=lambda header: header[:2], default=Header())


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
    for line, following in pairwise(chain(body, [None])):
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


def _column_names(header: list[str], count: int) -> list[str]:
    names: list[str] = []
    for place, cell in enumerate((header + [""] * count)[:count], 1):
        name = cell.strip() or f"column {place}"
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
