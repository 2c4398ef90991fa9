"""CSV and TSV files to records. The separator is the one under which a header shows."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from parcus.reading import limits
from parcus.reading.columns import Columns
from parcus.reading.log import Log, Records, brief
from parcus.reading.sheets import Grid, best_header, header_row, to_records, width

SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x00"  # no decoded text holds it
_QUOTED = r'"(?:[^"]|"")*+"'
_QUOTES = (
    "a quotation mark is out of place in {}. "
    'A quoted cell ends at its closing ", and doubles those inside: ""'
)


class Layout(NamedTuple):
    start: int  # the header's line
    header: list[str]
    dialect: dict[str, Any]  # for `csv.reader`

    def check(self, cells: list[str], log: Log) -> None:
        if width(cells) > width(self.header):
            raise ValueError(
                f"it has {width(cells)} cells, and the header {width(self.header)}. "
                f"Put double quotes around a text that holds {self.dialect['delimiter']!r}"
            )
        if len(cells) < width(self.header):
            log.note("Fewer cells than the header, so the last are taken as empty", warn=True)


def read_delimited(text: str, separator: str | None, columns: Columns, log: Log) -> Records:
    lines = io.StringIO(text, newline="").readlines()
    layout, body = layout_of(lines, separator, columns), {}
    for log.row, cells in rows_of(iter(lines), layout):
        if isinstance(cells, str):
            raise ValueError(cells)
        body[log.row] = cells
    log.row = None
    if {len(cells) for cells in body.values()} != {len(layout.header)}:
        for cells in log.through(body):
            layout.check(cells, log)
    return to_records(layout.header, body, log)


def check_separator(separator: str | None) -> None:
    if separator is not None and (len(separator) != 1 or separator in '"\r\n '):
        raise ValueError(f"separator must be one character, such as ';', not {separator!r}.")


def layout_of(lines: list[str], separator: str | None, columns: Columns) -> Layout:
    """From a file's lines, or its first ones."""
    if lines and (hint := re.match(r'"?sep=(.)"?(?=[\r\n])', lines[0])):  # Excel's
        separator, lines = separator or hint[1], ["", *lines[1:]]
    heads = {mark: _head(lines, mark) for mark in separator or SEPARATORS}
    separator = max(heads, key=lambda mark: best_header(heads[mark], columns)[:3])
    start = header_row(heads[separator], columns)
    header = heads[separator][start]
    if len(header) == 1:  # then commas are a part of the texts
        separator = _NO_SEPARATOR
    may_be_bare = separator in ("\t", _NO_SEPARATOR)
    is_bare = may_be_bare and _is_unquoted(lines[start:], separator, len(header))
    dialect = {
        "delimiter": separator,
        "quoting": csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL,
        "skipinitialspace": f"{separator} " in lines[start - 1],
    }
    return Layout(start, header, dialect)


def rows_of(lines: Iterator[str], layout: Layout) -> Iterator[tuple[int, list[str] | str]]:
    """Each row's number, with its cells or its fault. After a fault it goes on one line later."""
    source = enumerate(islice(lines, layout.start, None), layout.start + 1)
    taken: list[tuple[int, str]] = []
    again: deque[tuple[int, str]] = deque()

    def next_line() -> str | None:
        if found := again.popleft() if again else next(source, None):
            taken.append(found)
        return found[1] if found else None

    while True:
        taken.clear()
        previous_limit = csv.field_size_limit(limits.TEXT_CHARACTERS)
        cells: list[str] | str
        try:
            cells = next(csv.reader(iter(next_line, None), strict=True, **layout.dialect), [])
        except csv.Error as error:
            again.extendleft(reversed(taken[1:]))
            cells = _QUOTES.format(brief(taken[0][1]))
            if "limit" in str(error):
                cells = limits.TOO_LONG + ", or close its quotation mark" * (len(taken) > 1)
        finally:
            csv.field_size_limit(previous_limit)
        if not taken:
            return
        if isinstance(cells, str) or width(cells):
            yield taken[0][0], cells


def _head(lines: list[str], separator: str) -> Grid:
    """Line by line, since a title may hold a stray quotation mark."""
    return {
        row: next(csv.reader([line[:50_000]], delimiter=separator, skipinitialspace=True))
        for row, line in enumerate(lines[: limits.TITLE_ROWS + 20], 1)
        if line.strip()
    }


def _is_unquoted(lines: list[str], separator: str, columns: int) -> bool:
    """Many TSV files know no quoting: there, a quotation mark is a character like any other."""
    rows = [line.rstrip("\r\n").split(separator) for line in lines if line.strip()]
    if any(len(cells) != columns for cells in rows):
        return False
    opened = [cell for cells in rows for cell in cells if cell.startswith('"')]
    if columns == 1:  # a quoted text may well go on in the next line
        return any(re.match(f"{_QUOTED}(?!$)", cell) for cell in opened)
    return not all(re.fullmatch(_QUOTED, cell) for cell in opened)
