"""Where caches live, and how files are written without risk to what is already there."""

import errno
import hashlib
import json
import os
import stat
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def cache_dir() -> Path:
    from pooch import os_cache  # slow to import, and most of this file's users need no cache

    return Path(os.environ.get("PARCUS_CACHE") or os_cache("parcus"))


def permissions(path: Path) -> int | None:
    """None if there is no such file."""
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else None


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """The system's error for a full disk names no file. Within this context it names this one."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise OSError(f"Could not write {path}: {error.strerror}.") from error
        raise


@contextmanager
def replacing(path: PathLike, mode: int | None = None) -> Iterator[BinaryIO]:
    """Leaves either the old file or the whole new one, whenever the process dies.

    A symbolic link's target is written. Unless a `mode` is given, a file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    mode = permissions(target) if mode is None else mode
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")

    def create(name: str, flags: int) -> int:
        """A private file is private from its first byte."""
        return os.open(name, flags, 0o666 if mode is None else mode)

    with writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial, "wb", opener=create) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if mode is not None:
                partial.chmod(mode)  # the umask may have taken some away
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_atomically(path: PathLike, content: str | bytes, mode: int | None = None) -> None:
    with replacing(path, mode) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other writers waiting. The lock ends when its process dies."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":  # which can't lock a folder
        from filelock import FileLock

        with FileLock(folder / ".lock"):
            yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Call it before any work: an output may be an input under another name."""
    sources = [Path(source).expanduser() for source in inputs]
    for output in outputs:
        target = Path(os.path.realpath(output))
        for source in sources:
            if target.exists() and source.exists() and target.samefile(source):
                raise FileExistsError(
                    f"Writing {output} would overwrite the input {source}. Write somewhere else."
                )


def digest(*values: object) -> str:
    """A hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def derive_seed(*values: object) -> int:
    return int(digest(*values)[:7], 16)


def shuffled(count: int, *seeds: int | str) -> list[int]:
    """Sorting by hash, unlike a random generator, is stable across library versions."""
    return sorted(range(count), key=lambda index: digest(*seeds, index))
