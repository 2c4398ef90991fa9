"""Where caches live, and how files are written without risk to what is already there."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]


def cache_dir() -> Path:
    from pooch import os_cache  # slow to import, and most of this file's users need no cache

    return Path(os.environ.get("PARCUS_CACHE") or os_cache("parcus"))


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Leave either the old file or the whole new one, whenever the process dies.

    A file that is replaced keeps its permissions.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def json_lines(records: Iterable[Any]) -> bytes:
    # Half a surrogate pair has no UTF-8 form, and its backslash form is valid JSON.
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return lines.encode("utf-8", "backslashreplace")


def digest(*values: Any) -> str:
    """A hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def derive_seed(*values: Any) -> int:
    return int(digest(*values)[:7], 16)


def shuffled(count: int, *seeds: int) -> list[int]:
    """Sorting by hash, unlike a random generator, is stable across library versions."""
    return sorted(range(count), key=lambda place: digest(*seeds, place))
