"""What a read skipped and mended, and where in the file it stands."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Records = dict[int, Record]  # by row: the line in the file, or the place in a JSON list


class ReadError(ValueError):
    """Names the file, the row and the cause."""


class ReadWarning(UserWarning):
    """Something in the file was left out, or may not be what its author meant."""


class Log:
    def __init__(self) -> None:
        self.row: int | None = None
        self._notes: dict[tuple[str, bool], list[str]] = defaultdict(list)

    def through(self, rows: Mapping[int, Any]) -> Iterator[Any]:
        """The rows' values. Meanwhile, notes and errors belong to the row in hand."""
        for self.row, value in rows.items():
            yield value
        self.row = None

    def note(self, what: str, detail: Any = None, warn: bool = False) -> None:
        places = self._notes[what, warn]
        if self.row is not None:
            places.append(str(self.row) if detail is None else f"{self.row} ({brief(detail)})")

    def lines(self, warnings_only: bool = False) -> list[str]:
        lines = []
        for (what, warn), places in self._notes.items():
            more = f" and {len(places) - 10} more" * (len(places) > 10)
            where = f": row{'s' * (len(places) > 1)} {', '.join(places[:10])}{more}"
            if warn or not warnings_only:
                lines.append(f"{what}{where * bool(places)}.")
        return lines


def brief(value: Any, length: int = 60) -> str:
    text = repr(value)
    return text if len(text) <= length else text[: length - 1] + "…"


@contextmanager
def located(path: Path, log: Log) -> Iterator[None]:
    """Turns the readers' bare causes into errors that name the file and the row."""
    try:
        yield
    except ValueError as error:
        where = f"{path}, row {log.row}" if log.row else path
        raise ReadError(f"{where}: {error}{'.' * (str(error)[-1] not in '?=')}") from None
