"""Run rows on disk: one line of JSON a file. A stale row stays, beside the one that follows it."""

import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock

from parcus.experiments.origin import OTHER_WEIGHTS, Origin, Present, assumed_origin
from parcus.experiments.run import Row, Run
from parcus.files import digest, write_atomically

FORMAT = 1
OTHER_SETTINGS = "its settings have changed"


class DamagedRowWarning(UserWarning):
    pass


class Found(NamedTuple):
    row: Row | None  # only a current one
    stale: str = ""  # where there are only stale rows, why


class RowStore:
    """Judges rows by the code and data as it first sees them. After a change, make a new one."""

    def __init__(self, results_dir: Path) -> None:
        self.folder = results_dir.absolute() / "runs"
        self.present = Present()

    def path(self, run: Run) -> Path:
        """Of the run's first row. Later ones add to its name."""
        name = f"{run.protocol}-{run.train_size}-{run.split}-{digest(run.identity())[:10]}.json"
        return self.folder / run.dataset / run.model / name

    def find(self, run: Run, warn: bool = True) -> Found:
        """A damaged row is reported, and counts as missing."""
        stale = ""
        for row in self._rows(run, warn):
            change = self._change(run, row)
            if not change:
                return Found(row)
            stale = stale or change
        return Found(None, stale)

    def read(self, run: Run) -> Row | None:
        return self.find(run).row

    def read_stale(self, run: Run) -> Row | None:
        """The run's first row, whatever made it."""
        return next(self._rows(run, warn=False), None)

    def has(self, run: Run) -> bool:
        return self.find(run, warn=False).row is not None

    def write(self, run: Run, row: Row) -> None:
        path = self.path(run)
        if _holds_a_row(path):
            path = path.with_stem(f"{path.stem}-{digest(row.get('origin'))[:6]}")
        if path.exists() and not _holds_a_row(path):
            write_atomically(path.with_suffix(".damaged"), path.read_bytes())
        record = {"format": FORMAT, **row, "checksum": digest(row)[:8]}
        write_atomically(path, json.dumps(record, ensure_ascii=False) + "\n")

    def lock(self, run: Run) -> BaseFileLock:
        """The system releases it when its process dies."""
        folder = self.folder / ".locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / self.path(run).stem)

    def _rows(self, run: Run, warn: bool) -> Iterator[Row]:
        """Every row of this run, whatever made it."""
        stem = self.path(run).stem
        for path in self._files(run):
            try:
                row = _parse(path)
                if run.name().items() <= row.items():
                    yield row
                elif path.stem.startswith(stem):
                    raise ValueError("it belongs to another run")
            except ValueError as error:
                if warn and path.stem.startswith(stem):
                    message = (
                        f"The run row {path} is damaged ({error}) and counts as not run. "
                        "Training replaces it, and keeps the old file."
                    )
                    warnings.warn(message, DamagedRowWarning, stacklevel=4)

    def _files(self, run: Run) -> Iterator[Path]:
        """Those with the run's settings come first. Mostly the very first is the one."""
        first = self.path(run)
        if first.exists():
            yield first
        others = set(first.parent.glob(f"{run.protocol}-{run.train_size}-{run.split}-*.json"))
        yield from sorted(others - {first}, key=lambda x: (not x.stem.startswith(first.stem), x))

    def _change(self, run: Run, row: Row) -> str:
        if row["settings"] != run.settings:
            if run.settings == run.recipe_digest:
                return OTHER_SETTINGS
            return f"{OTHER_WEIGHTS}, or {OTHER_SETTINGS}"  # a folder's contents count as settings
        now = self.present.origin(run)
        if "origin" in row:
            return now.change_since(Origin(**row["origin"]))
        return now.change_since(assumed_origin(run, now, self.folder / "origins-0.1.json"))


def _holds_a_row(path: Path) -> bool:
    try:
        return bool(_parse(path))
    except (FileNotFoundError, ValueError):
        return False


def _parse(path: Path) -> Row:
    row = json.loads(path.read_bytes())
    version = row.pop("format", None) if isinstance(row, dict) else None
    if not isinstance(version, int):
        raise ValueError("it has no format version")
    if version > FORMAT:
        raise RuntimeError(f"{path} has format {version}; we read up to {FORMAT}. Upgrade parcus.")
    if row.pop("checksum", None) != digest(row)[:8]:
        raise ValueError("its checksum doesn't match")
    return row
