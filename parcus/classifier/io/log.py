"""A file's rows, what the reader skipped and repaired in them, and its position in the file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Record = dict[str, Any]  # a row's cells by their column, or a JSON object
Records = dict[int, Record]  # by the row's number
Value = TypeVar("Value")

ROWS_NAMED = 10


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it; in JSON, the line or the place in a list
    record: Record  # as far as it could be read
    fault: str = ""


class ReadError(ValueError):
    """Names the file, the row and the cause."""


class ReadWarning(UserWarning):
    """Something in the file was left out, or may not be what its author meant."""


class Log:
    def __init__(self) -> None:
        self.row: int | None = None
        self._notes: dict[tuple[str, bool], list[str]] = defaultdict(list)

    def through(self, rows: Mapping[int, Value]) -> Iterator[Value]:
        """The rows' values. While iterating, notes and errors refer to the current row."""
        for self.row, value in rows.items():
            yield value
        self.row = None

    def note(self, what: str, detail: object = None, warn: bool = False) -> None:
        rows = self._notes[what, warn]
        if self.row is not None:
            rows.append(str(self.row) if detail is None else f"{self.row} ({brief(detail)})")

    def lines(self, warnings_only: bool = False) -> list[str]:
        notes = self._notes.items()
        return [
            f"{what}{_where(rows)}." for (what, warn), rows in notes if warn or not warnings_only
        ]


def records_of(rows: Iterable[Row], log: Log) -> Records:
    """All the rows. The first fault is raised."""
    records = {}
    for number, record, fault in rows:
        if fault:
            log.row = number
            raise ValueError(fault)
        records[number] = record
    return records


def _where(rows: list[str]) -> str:
    if not rows:
        return ""
    text = f": {'row' if len(rows) == 1 else 'rows'} {', '.join(rows[:ROWS_NAMED])}"
    return f"{text} and {len(rows) - ROWS_NAMED} more" if len(rows) > ROWS_NAMED else text


def brief(value: object, length: int = 60) -> str:
    text = repr(value[:length] if isinstance(value, str) else value)
    return text if len(text) <= length else text[: length - 1] + "…"


@contextmanager
def located(path: Path | str, log: Log) -> Iterator[None]:
    """Turns the readers' bare causes into errors that name the file and the row."""
    try:
        yield
    except ValueError as error:
        where = f"{path}, row {log.row}" if log.row else path
        stop = "" if str(error).endswith(("?", "=")) else "."
        raise ReadError(f"{where}: {error}{stop}") from None
