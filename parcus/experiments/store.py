"""Run rows on disk: one line of JSON a file, named after all that went into the run."""

import json
import warnings
from pathlib import Path

from filelock import BaseFileLock, FileLock

from parcus.experiments.run import Row, Run
from parcus.files import digest, write_atomically

FORMAT = 1


class DamagedRowWarning(UserWarning):
    pass


class RowStore:
    def __init__(self, results_dir: Path) -> None:
        self.folder = results_dir.absolute() / "runs"

    def path(self, run: Run) -> Path:
        name = f"{run.protocol}-{run.train_size}-{run.split}-{digest(run.identity())[:10]}.json"
        return self.folder / run.dataset / run.model / name

    def read(self, run: Run) -> Row | None:
        """The row, or None if it is missing. A damaged one is reported, and counts as missing."""
        try:
            return self._parse(run)
        except FileNotFoundError:
            return None
        except ValueError as error:
            warnings.warn(
                f"The run row {self.path(run)} is damaged ({error}) and counts as not run. "
                "Training replaces it, and keeps the old file as *.damaged.",
                DamagedRowWarning,
                stacklevel=2,
            )
            return None

    def has(self, run: Run) -> bool:
        try:
            return bool(self._parse(run))
        except (FileNotFoundError, ValueError):
            return False

    def write(self, run: Run, row: Row) -> None:
        path = self.path(run)
        if path.exists() and not self.has(run):
            write_atomically(path.with_suffix(".damaged"), path.read_bytes())
        record = {"format": FORMAT, **row, "checksum": digest(row)[:8]}
        write_atomically(path, json.dumps(record, ensure_ascii=False) + "\n")

    def lock(self, run: Run) -> BaseFileLock:
        """The system releases it when its process dies."""
        folder = self.folder / ".locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / self.path(run).stem)

    def _parse(self, run: Run) -> Row:
        row = json.loads(self.path(run).read_bytes())
        if not isinstance(row, dict) or not isinstance(version := row.pop("format", None), int):
            raise ValueError("it has no format version")
        if version > FORMAT:
            raise RuntimeError(
                f"{self.path(run)} has format {version}; we read up to {FORMAT}. Upgrade parcus."
            )
        if row.pop("checksum", None) != digest(row)[:8]:
            raise ValueError("its checksum doesn't match")
        if not run.identity().items() <= row.items():
            raise ValueError("it belongs to another run")
        return row
