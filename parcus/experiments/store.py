"""Run rows on disk, one JSON file per run. A stale row is kept beside the one that replaces it."""

import hashlib
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
from filelock import BaseFileLock, FileLock
from torch import Tensor

from parcus._utils.files import digest, write_atomically
from parcus.experiments.origin import OTHER_WEIGHTS, Origin, Origins
from parcus.experiments.run import Row, Run

FORMAT = 1
OTHER_SETTINGS = "its settings have changed"


class DamagedRowWarning(UserWarning):
    pass


class Lookup(NamedTuple):
    row: Row | None  # None unless the row is current
    stale: str = ""  # the reason, if there are only stale rows
    is_verified: bool = True  # False for an old row that doesn't record all of its origin


class RowStore:
    """Judges rows by the code and data as they first were. After a change, create a new store."""

    def __init__(self, results_dir: Path, origins: Origins | None = None) -> None:
        self.folder = results_dir.absolute() / "runs"
        self.origins = origins or Origins()

    def path(self, run: Run) -> Path:
        """The path of the run's first row. Later rows add a suffix to its name."""
        name = f"{run.protocol}-{run.train_size}-{run.split}-{digest(run.identity())[:10]}.json"
        return self.folder / run.dataset / run.model / name

    def find(self, run: Run, warn: bool = True) -> Lookup:
        """A damaged row is reported, and counts as missing."""
        stale = ""
        for row in self._rows(run, warn):
            change = self._change(run, row)
            if not change:
                return Lookup(row | {"protocol": run.protocol}, "", self._is_verified(run, row))
            stale = stale or change
        return Lookup(None, stale)

    def read(self, run: Run) -> Row | None:
        return self.find(run).row

    def read_stale(self, run: Run) -> Row | None:
        """The run's first row, even if it is stale."""
        return next(self._rows(run, warn=False), None)

    def has(self, run: Run) -> bool:
        return self.find(run, warn=False).row is not None

    def write(self, run: Run, row: Row) -> None:
        path = self.path(run)
        if _holds_a_row(path):
            path = path.with_stem(f"{path.stem}-{digest(row.get('origin'))[:6]}")
        if path.exists() and not _holds_a_row(path):
            write_atomically(path.with_suffix(".damaged"), path.read_bytes())
        if isinstance(weights := row.get("weights"), bytes):
            row = row | {"weights": _weights_name(weights)}
            write_atomically(path.with_name(row["weights"]), weights)
        record = {"format": FORMAT, **row, "checksum": digest(row)[:8]}
        write_atomically(path, json.dumps(record, ensure_ascii=False) + "\n")

    def weights(self, run: Run, row: Row) -> dict[str, Tensor]:
        return safetensors.torch.load(self.path(run).with_name(row["weights"]).read_bytes())

    def lock(self, run: Run) -> BaseFileLock:
        """The system releases it when its process dies."""
        folder = self.folder / ".locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / self.path(run).stem)

    def _rows(self, run: Run, warn: bool) -> Iterator[Row]:
        """Every row of this run, current or stale. The likeliest to be current come first."""
        first_paths = {self.path(same): same for same in [run, *run.equivalents]}
        for path, same in first_paths.items():
            if path.exists():
                yield from _row_of(same, path, warn)
        for first, same in first_paths.items():
            others = set(first.parent.glob(f"{same.protocol}-{run.train_size}-{run.split}-*.json"))
            later = {path for path in others - {first} if path.stem.startswith(first.stem)}
            for path in sorted(later):
                yield from _row_of(same, path, warn)
            for path in sorted(others - later - {first}):  # other settings, seeds or encoders
                yield from _row_of(same, path, warn=False)

    def _is_verified(self, run: Run, row: Row) -> bool:
        if "origin" not in row:
            return False
        return bool(row["origin"].get("own_code")) or not self.origins.of(run).own_code

    def _change(self, run: Run, row: Row) -> str:
        if row["settings"] != run.settings:
            if run.encoder_is_folder:  # its contents count as settings
                return f"{OTHER_WEIGHTS}, or {OTHER_SETTINGS}"
            return OTHER_SETTINGS
        if "origin" not in row:  # such a row counts, but is marked as unverified
            return ""
        return self.origins.of(run).change_since(Origin(**row["origin"]))


def _row_of(run: Run, path: Path, warn: bool) -> Iterator[Row]:
    """The file's row, if it is intact and belongs to this run."""
    try:
        row = _parse(path)
        if not run.name().items() <= row.items():
            raise ValueError("it belongs to another run")
    except ValueError as error:
        if warn:
            message = (
                f"The run row {path} is damaged ({error}) and counts as not run. "
                "Training replaces it, and keeps the old file."
            )
            warnings.warn(message, DamagedRowWarning, stacklevel=5)
    else:
        yield row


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
    if name := row.get("weights"):
        weights = path.with_name(name)
        if not weights.is_file() or _weights_name(weights.read_bytes()) != name:
            raise ValueError(f"its weights, {name}, are missing or changed")
    return row


def _weights_name(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"
