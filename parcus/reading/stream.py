"""The texts of a file to predict, a row at a time. A bad row doesn't stop the others."""

import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from parcus.data.markup import parse_markup
from parcus.portable.lines import arrivals
from parcus.reading.columns import Columns
from parcus.reading.containers import NOT_TEXT, is_json
from parcus.reading.decoding import decoded
from parcus.reading.delimited import Layout, check_separator, layout_of, rows_of
from parcus.reading.log import Log, ReadWarning, Record, brief, located
from parcus.reading.reader import read_examples
from parcus.reading.records import check_nesting
from parcus.reading.sheets import column_names, is_data, width
from parcus.reading.votes import as_text

HEAD_BYTES = 2**20  # these settle the encoding and the layout
BATCH_ROWS, BATCH_CHARACTERS = 1000, 300_000
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_DECODED = "it isn't in the encoding of the first rows. Save as UTF-8, or pass encoding="


class Row(NamedTuple):
    number: int
    record: Record  # as far as it could be read
    text: str = ""
    fault: str = ""


class Stream:
    """`options` are those of `read_examples`."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options, self.log = dict(options), Log()
        self.columns = Columns(options.get("text_column"), False, False)
        check_separator(options.get("separator"))

    def from_pipe(self, pipe: Any) -> Iterator[list[Row]]:
        encoding = self.options.get("encoding") or "utf-8-sig"
        for lines in arrivals(pipe):
            yield [self._from_json(n, x.decode(encoding, "surrogateescape")) for n, x in lines]

    def from_file(self, path: Path) -> Iterator[list[Row]]:
        """A fault of the whole file is raised at once."""
        with located(path, self.log):
            rows = self._streamed(path)
        return _batched(self._whole(path) if rows is None else rows)

    def _streamed(self, path: Path) -> Iterator[Row] | None:
        """None for all but CSV and JSON Lines."""
        head = _head(path) if path.is_file() else b""
        if not head or head.startswith(NOT_TEXT) or self.options.get("format", "table") != "table":
            return None
        match = decoded(head, self.options.get("encoding"), self.log)
        text, lines = str(match).lstrip("\ufeff"), _lines(path, match.encoding)
        first_lines = io.StringIO(text, newline="").readlines()
        if text.startswith("```"):
            return None
        if not is_json(path.name, text):
            layout = layout_of(first_lines, self.options.get("separator"), self.columns)
            self.columns.find(
                "text", column_names(layout.header, width(layout.header)), needed=True
            )
            return self._from_table(lines, layout)
        is_list = re.match(r"\s*\[\s*\{", text)
        if is_list or all(x[0] != "{" or self._from_json(0, x).fault for x in first_lines):
            return None
        return (self._from_json(number, x) for number, x in enumerate(lines, 1) if x.strip())

    def _whole(self, path: Path) -> Iterable[Row]:
        unlabelled: dict[str, Any] = self.options | {
            "label_column": False,
            "highlights_column": False,
        }
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*lack of a text", ReadWarning)  # we name each
            examples = read_examples(path, **unlabelled)
        self.log, texts = Log(), dict(zip(examples.rows, examples, strict=True))
        return [
            Row(row, record, texts[row].text)
            if row in texts
            else Row(row, record, "", "it has no text of its own")
            for row, record in examples.records.items()
        ]

    def _from_table(self, lines: Iterator[str], layout: Layout) -> Iterator[Row]:
        names = column_names(layout.header, width(layout.header))
        for (number, cells), following in pairwise(chain(rows_of(lines, layout), [(0, "")])):
            self.log.row = number
            if isinstance(cells, str):
                yield Row(number, dict.fromkeys(names, ""), fault=cells)
            elif is_data(cells, layout.header, not following[0], self.log):
                is_wider = width(cells) > len(names)
                own = column_names(layout.header, width(cells)) if is_wider else names
                record = dict(zip(own, cells + [""] * len(names), strict=False))
                try:
                    layout.check(cells, self.log)
                    yield Row(number, record, self._text(record, "".join(cells), from_table=True))
                except ValueError as error:
                    yield Row(number, record, fault=str(error))

    def _from_json(self, number: int, line: str) -> Row:
        record: Record = {}
        try:
            value = json.loads(line.strip().rstrip(","))
            check_nesting(value)
            if not isinstance(value, dict):
                raise ValueError(f'{brief(value)} should be an object, such as {{"text": "…"}}')
            record = value
            return Row(number, record, self._text(record, line))
        except (json.JSONDecodeError, RecursionError):
            return Row(number, record, fault=f"{brief(line.strip())} is cut short, or isn't JSON")
        except ValueError as error:
            return Row(number, record, fault=str(error))

    def _text(self, record: Record, line: str, from_table: bool = False) -> str:
        if _UNDECODED.search(line):
            raise ValueError(_NOT_DECODED)
        value = record[str(self.columns.find("text", record, needed=True))]
        if value is None or value != value:
            raise ValueError("its text is missing")
        text = as_text(re.sub(r"\r\n?", "\n", value) if from_table else value)
        if self.options.get("markup", True):
            with suppress(ValueError):  # an unpaired mark stays text
                text, _ = parse_markup(text)
        return text


def _head(path: Path) -> bytes:
    """Cut between characters, in UTF-8 and in UTF-16 alike."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if len(head) < HEAD_BYTES:
        return head
    return head[: 2 * max(head[::2].rfind(byte) for byte in b"\n\0 ,")]


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        for line in file:
            yield line.lstrip("\ufeff").rstrip("\x1a\x00")


def _batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row.text)
        if len(batch) == BATCH_ROWS or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch
