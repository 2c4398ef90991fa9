"""The project's folder, with its notebooks and rows: a clone, or what `parcus init` writes."""

import os
from collections.abc import Iterator
from pathlib import Path

from parcus._utils.files import PathLike, write_atomically

# What a wheel carries beside the code. setup.py reads this too.
STARTER_FILES = (
    "notebooks/*.ipynb",
    "params/*.yaml",
    "reports/*.*",
    "reports/runs/*/*/*.json",
    "reports/runs/*/*/*.safetensors",
    "conftest.py",
    "docs/*.md",
    "docs/*.png",
)
PUBLISHED_PARAMETERS = "reports/parameters.json"  # those of each notebook's committed outputs
_PACKAGE = Path(__file__).parents[1]


def project_root() -> Path:
    """The project that holds the current folder or this package; otherwise the current folder."""
    here = Path.cwd()
    for folder in (here, *here.parents, _PACKAGE.parent):
        if (folder / "notebooks").is_dir() and (folder / "params").is_dir():
            return folder
    return here


def results_folder(results_dir: PathLike) -> Path:
    if type(results_dir) is int:  # papermill passes a folder such as 2027 as a number
        results_dir = str(results_dir)
    if not isinstance(results_dir, str | os.PathLike) or not str(results_dir):
        raise ValueError(f"results_dir must be the path of a folder, not {results_dir!r}.")
    if results_dir == "reports":
        return project_root() / "reports"
    folder = Path(results_dir).expanduser().absolute()
    if folder.is_file():
        raise ValueError(f"results_dir must be a folder, but {folder} is a file.")
    return folder


def starter_files(root: Path) -> Iterator[Path]:
    """Relative to `root`."""
    for pattern in STARTER_FILES:
        for path in sorted(root.glob(pattern)):
            yield path.relative_to(root)


def init(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copies the starter files that `folder` lacks. Returns those, and the ones that differ."""
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file. Name a folder.")
    source = _PACKAGE / "starter" if (_PACKAGE / "starter").is_dir() else _PACKAGE.parent
    written, kept = [], []
    for name in starter_files(source):
        target, content = folder / name, (source / name).read_bytes()
        if not os.path.lexists(target):
            write_atomically(target, content)
            written.append(name)
        elif not target.is_file() or target.read_bytes() != content:
            kept.append(name)
    return written, kept
