"""The texts of a file to predict, in batches. A bad row doesn't stop the others."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from parcus.classifier.export.runtime.lines import arrivals
from parcus.classifier.io.columns import Choice, Columns
from parcus.classifier.io.delimited import check_separator
from parcus.classifier.io.json_rows import line_row
from parcus.classifier.io.log import Log, Record, Row, located
from parcus.classifier.io.options import Option
from parcus.classifier.io.reader import check_choice, recognise
from parcus.classifier.io.records import names_in, text_of, value_of
from parcus.classifier.io.rows import Opening, Source, open_rows
from parcus.classifier.io.tools import label_studio
from parcus.data.markup import parse_markup

BATCH_ROWS, BATCH_CHARACTERS = 1000, 300_000
_UNDECODED = re.compile("[\udc80-\udcff]")


class TextRow(NamedTuple):
    number: int
    record: Record
    text: str = ""
    fault: str = ""


class TextReader:
    """The options are `read_examples`'s. `usual_text` is used if the file has that column."""

    OPTIONS = ("text_column", "format", "encoding", "separator", "sheet", "markup")

    def __init__(
        self,
        *,
        text_column: Choice = None,
        usual_text: Choice = None,
        format: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        sheet: str | None = None,
        markup: bool = True,
    ) -> None:
        check_choice("format", format)
        check_separator(separator)
        columns = Columns(text_column, False, False, usual_text)
        self.opening = Opening(columns, encoding, separator, sheet, streamed=True)
        self.format, self.markup = format, markup
        self.log = Log()
        self.separator = ","  # for a CSV file that is written from the one that was read

    def from_file(self, path: Path) -> Iterator[list[TextRow]]:
        self.log = Log()
        with located(path, self.log):
            source = open_rows(path, self.opening, self.log)
            self.separator = source.separator
            yield from self._with_texts(_batched(source.rows), source, is_file=True)

    def from_pipe(self, pipe: BinaryIO) -> Iterator[list[TextRow]]:
        encoding = self.opening.encoding or "utf-8-sig"
        batches = (
            [line_row(number, line.decode(encoding, "surrogateescape")) for number, line in lines]
            for lines in arrivals(pipe)
        )
        return self._with_texts(batches, Source("jsonl", ()), is_file=False)

    def _with_texts(
        self, batches: Iterable[list[Row]], source: Source, is_file: bool
    ) -> Iterator[list[TextRow]]:
        """The first rows determine the format and the texts' column."""
        column, no_column, format = None, "", self.format
        for batch in batches:
            records = {row.number: row.record for row in batch if row.record}
            if column is None and records:
                format = self.format or recognise(records, source, self.opening.columns)
                try:
                    column = self._text_column(records)
                except ValueError as error:
                    self.log.row = None
                    if is_file:
                        raise
                    no_column = str(error)  # a later request may still be right
            has_markup = self.markup and format == "table"
            yield [
                _with_text(row, column, has_markup, typed=source.kind == "jsonl")
                if column and not row.fault
                else TextRow(row.number, row.record, fault=row.fault or no_column or "it is empty")
                for row in batch
            ]

    def _text_column(self, records: dict[int, Record]) -> list[str]:
        if any(map(label_studio.is_task, records.values())):
            data = {number: _fields(record) for number, record in records.items()}
            return [label_studio.text_key(data, self.opening.columns)]
        return self.opening.columns.find_all("text", names_in(records), needed=True)


def _fields(record: Record) -> Record:
    return record["data"] if label_studio.is_task(record) else record


def _with_text(row: Row, columns: list[str], has_markup: bool, typed: bool) -> TextRow:
    values = [value_of(_fields(row.record), name) for name in columns]
    try:
        if all(value is None or value != value for value in values):
            raise ValueError(f"its text is missing: it has no {columns[0]!r}")
        text = text_of(_fields(row.record), columns)
        if label_studio.is_task(row.record):
            text = label_studio.task_text(text)
        if any(isinstance(x, str) and _UNDECODED.search(x) for x in row.record.values()):
            advice = f"Save as UTF-8, or pass {Option('encoding')}"
            raise ValueError(f"it isn't in the encoding of the first rows. {advice}")
    except ValueError as error:
        return TextRow(row.number, row.record, fault=str(error))
    if not typed:
        text = re.sub(r"\r\n?", "\n", text)
    if has_markup:
        with suppress(ValueError):  # an unpaired mark stays text
            text, _ = parse_markup(text)
    return TextRow(row.number, row.record, text)


def _batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(cell) for cell in row.record.values() if isinstance(cell, str))
        if len(batch) == BATCH_ROWS or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch
