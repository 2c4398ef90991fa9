"""CSV and TSV files to records. The separator is the one under which a header shows."""

import csv
import io
import re

from parcus.reading import limits
from parcus.reading.columns import Columns
from parcus.reading.log import Log, Records, brief
from parcus.reading.sheets import Grid, best_header, header_row, to_records, width

SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x00"  # no decoded text holds it
_QUOTED = r'"(?:[^"]|"")*+"'


def read_delimited(text: str, separator: str | None, columns: Columns, log: Log) -> Records:
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's
        separator, text = separator or hint[1], text[hint.end() :]
    lines = io.StringIO(text, newline="").readlines()
    heads = {mark: _head(lines, mark) for mark in separator or SEPARATORS}
    separator = max(heads, key=lambda mark: best_header(heads[mark], columns)[:3])
    start = header_row(heads[separator], columns)
    header = heads[separator][start]
    if len(header) == 1:  # then commas are a part of the texts
        separator = _NO_SEPARATOR
    body = _body(lines, start, separator, len(header), log)
    if {len(cells) for cells in body.values()} != {len(header)}:
        for cells in log.through(body):
            if width(cells) > width(header):
                raise ValueError(
                    f"it has {width(cells)} cells, and the header {width(header)}. "
                    f"Put double quotes around a text that holds {separator!r}"
                )
            if len(cells) < width(header):
                log.note("Fewer cells than the header, so the last are taken as empty", warn=True)
    return to_records(header, body, log)


def _head(lines: list[str], separator: str) -> Grid:
    """Line by line, since a title may hold a stray quotation mark."""
    return {
        row: next(csv.reader([line[:50_000]], delimiter=separator, skipinitialspace=True))
        for row, line in enumerate(lines[: limits.TITLE_ROWS + 20], 1)
        if line.strip()
    }


def _body(lines: list[str], start: int, separator: str, columns: int, log: Log) -> Grid:
    is_bare = separator in ("\t", _NO_SEPARATOR) and _is_unquoted(lines[start:], separator, columns)
    reader = csv.reader(
        lines[start:],
        delimiter=separator,
        quoting=csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL,
        skipinitialspace=f"{separator} " in lines[start - 1],
        strict=True,
    )
    previous_limit = csv.field_size_limit(limits.TEXT_CHARACTERS)
    body, row = {}, start + 1
    try:
        for cells in reader:
            if width(cells):
                body[row] = cells
            row = start + reader.line_num + 1
    except csv.Error as error:
        log.row = row
        quotes = (
            f"a quotation mark is out of place in {brief(lines[row - 1])}. "
            'A quoted cell ends at its closing ", and doubles those inside: ""'
        )
        raise ValueError(limits.TOO_LONG if "limit" in str(error) else quotes) from None
    finally:
        csv.field_size_limit(previous_limit)
    return body


def _is_unquoted(lines: list[str], separator: str, columns: int) -> bool:
    """Many TSV files know no quoting: there, a quotation mark is a character like any other."""
    rows = [line.rstrip("\r\n").split(separator) for line in lines if line.strip()]
    if any(len(cells) != columns for cells in rows):
        return False
    opened = [cell for cells in rows for cell in cells if cell.startswith('"')]
    if columns == 1:  # a quoted text may well go on in the next line
        return any(re.match(f"{_QUOTED}(?!$)", cell) for cell in opened)
    return not all(re.fullmatch(_QUOTED, cell) for cell in opened)
