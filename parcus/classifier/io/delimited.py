"""CSV and TSV files to rows. The separator is the one that gives the best header."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any, NamedTuple

from parcus._utils.escaping import for_spreadsheet
from parcus.classifier.io import limits
from parcus.classifier.io.columns import Columns, is_drawn_column, plain
from parcus.classifier.io.log import Log, Row, brief
from parcus.classifier.io.sheets import Grid, Line, best_header, header_row, sheet_rows, width

SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x00"  # no decoded text holds it
_QUOTED = r'"(?:[^"]|"")*+"'
_QUOTES = (
    "a quotation mark is out of place in {}. "
    'A quoted cell ends at its closing ", and doubles those inside: ""'
)


class Layout(NamedTuple):
    header_line: int
    header_row: int  # a spreadsheet doesn't show Excel's "sep=" line
    header: list[str]
    dialect: dict[str, Any]  # for `csv.reader`


class Unescaped(str):
    """A cell without the apostrophe that parcus wrote to keep it from being run as a formula."""


def delimited_rows(
    head: str, lines: Iterable[str], separator: str | None, columns: Columns, log: Log
) -> tuple[Iterator[Row], str]:
    """The rows and the separator. `head` is the text or its start, and `lines` are all of it."""
    layout = _layout(io.StringIO(head, newline="").readlines(), separator, columns)
    header = layout.header
    body = (_checked(line, layout, log) for line in _body(lines, layout))
    if _was_written_by_parcus(header):
        header = list(map(_unescaped, header))
        body = (line._replace(cells=list(map(_unescaped, line.cells))) for line in body)
    separator = layout.dialect["delimiter"].replace(_NO_SEPARATOR, ",")
    return sheet_rows(header, body, columns, log), separator


def _was_written_by_parcus(header: list[str]) -> bool:
    names = set(map(plain, header))
    is_output = "needsreview" in names or {"labelled", "predicted"} <= names
    return is_output or any(map(is_drawn_column, header))


def _unescaped(cell: str) -> str:
    is_escaped = cell.startswith("'") and for_spreadsheet(cell[1:]) == cell
    return Unescaped(cell[1:]) if is_escaped else cell


def check_separator(separator: str | None) -> None:
    if separator is not None and (len(separator) != 1 or separator in '"\r\n '):
        raise ValueError(f"separator must be one character, such as ';', not {separator!r}.")


def _layout(lines: list[str], separator: str | None, columns: Columns) -> Layout:
    hint = re.match(r'"?sep=(.)"?(?=[\r\n])', lines[0]) if lines else None
    if hint:
        separator, lines = separator or hint[1], ["", *lines[1:]]
    heads = {mark: _head(lines, mark) for mark in separator or SEPARATORS}

    def merit(mark: str) -> tuple[int, bool, int]:
        roles, fits, row = best_header(heads[mark], columns)
        first_row = next(iter(heads[mark].values()), [])
        return roles, fits, width(heads[mark].get(row, first_row))

    separator = max(heads, key=merit)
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
    return Layout(start, start - 1 if hint else start, header, dialect)


def _body(lines: Iterable[str], layout: Layout) -> Iterator[Line]:
    """The rows below the header that aren't blank. After a fault it goes on one line later."""
    source = islice(lines, layout.header_line, None)
    taken: list[str] = []
    again: deque[str] = deque()

    def next_line() -> str | None:
        line = again.popleft() if again else next(source, None)
        if line is not None:
            taken.append(line)
        return line

    for number in count(layout.header_row + 1):
        taken.clear()
        previous_limit = csv.field_size_limit(limits.TEXT_CHARACTERS)
        try:
            reader = csv.reader(iter(next_line, None), strict=True, **layout.dialect)
            line = Line(number, next(reader, []))
        except csv.Error as error:
            again.extendleft(reversed(taken[1:]))
            line = Line(number, [], _cause(error, taken))
        finally:
            csv.field_size_limit(previous_limit)
        if not taken:
            return
        if line.fault or width(line.cells):
            yield line


def _cause(error: csv.Error, lines: list[str]) -> str:
    if "limit" not in str(error):
        return _QUOTES.format(brief(lines[0]))
    return limits.TOO_LONG if len(lines) == 1 else f"{limits.TOO_LONG}, or close its quotation mark"


def _checked(line: Line, layout: Layout, log: Log) -> Line:
    cells, header = line.cells, layout.header
    if line.fault or len(cells) == len(header):
        return line
    if width(cells) > width(header):
        return line._replace(
            fault=f"it has {width(cells)} cells, and the header {width(header)}. "
            f"Put double quotes around a text that contains {layout.dialect['delimiter']!r}"
        )
    if len(cells) < width(header):
        log.row = line.number
        log.note("Fewer cells than the header, so the last are taken as empty", warn=True)
    return line


def _head(lines: list[str], separator: str) -> Grid:
    """Line by line, since a title may hold a stray quotation mark."""
    return {
        row: next(csv.reader([line[:50_000]], delimiter=separator, skipinitialspace=True))
        for row, line in enumerate(lines[: limits.TITLE_ROWS + 20], 1)
        if line.strip()
    }


def _is_unquoted(lines: list[str], separator: str, columns: int) -> bool:
    """Many TSV files use no quoting. There, a quotation mark is a character like any other."""
    rows = [line.rstrip("\r\n").split(separator) for line in lines if line.strip()]
    opened = [cell for cells in rows for cell in cells if cell.startswith('"')]
    if any(len(cells) > columns for cells in rows):
        return False
    if any(re.match(f"{_QUOTED}(?!$)", cell) for cell in opened):  # as in: "Good" it isn't
        return True
    if columns == 1 or all(re.fullmatch(_QUOTED, cell) for cell in opened):
        return False
    # A quoted text may well go on in the next line, but hardly through other rows' separators.
    starts = rf'(?m)(?:^|(?<={separator}))("(?:[^"]|"")*+)'
    quoted = re.findall(starts, "".join(lines))
    return any(separator in cell and re.search("[\r\n]", cell) for cell in quoted)
