"""Where caches live, and how files are written without risk to what is already there."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

PathLike = str | os.PathLike[str]


def cache_dir() -> Path:
    from pooch import os_cache  # slow to import, and most of this file's users need no cache

    return Path(os.environ.get("PARCUS_CACHE") or os_cache("parcus"))


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Leaves either the old file or the whole new one, whenever the process dies.

    A file that is replaced keeps its permissions.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: PathLike, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Call it before any work: an output may be an input under another name."""
    sources = [Path(source).expanduser() for source in inputs]
    for output in outputs:
        for source in sources:
            if output.exists() and source.exists() and output.samefile(source):
                raise FileExistsError(
                    f"Writing {output} would overwrite the input {source}. Write somewhere else."
                )


def digest(*values: Any) -> str:
    """A hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def derive_seed(*values: Any) -> int:
    return int(digest(*values)[:7], 16)


def shuffled(count: int, *seeds: int | str) -> list[int]:
    """Sorting by hash, unlike a random generator, is stable across library versions."""
    return sorted(range(count), key=lambda place: digest(*seeds, place))
