"""The paper's benchmark files: their addresses, their checksums, and how to get them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import pooch

from parcus._utils.files import cache_dir

RETRIES = 2  # per address, after the first attempt


class Source(NamedTuple):
    urls: list[str]  # tried in this order
    checksum: str  # SHA-256


GITHUB = "https://raw.githubusercontent.com/"
_EXPLORA = GITHUB + "kiranpurohit/EXPLORA/80ba45a761788aaa995d37bdd9416860b79695a7/"
_SNORKEL = GITHUB + "snorkel-team/snorkel/dfc5ddcf398d47258ec28747848825bfa7a9d69f/tutorials/"
_ORION = GITHUB + "chenxran/Orion/8e0d3272f5c4d35efbf80fc7137bb9b982be787c/data/spouse/"
_PARCUS = GITHUB + "facebookresearch/parcus/b2b153a725d162aca5c18d8aa453997f65f7204f/"
_BABBLE = GITHUB + "HazyResearch/babble/2bcf39493d67bd261f7cfc54a7a4c1f76f75710f/"

SOURCES = {
    "movies/movies.tar.gz": Source(
        ["http://www.eraserbenchmark.com/zipped/movies.tar.gz", _EXPLORA + "movies.tar.gz"],
        "66e18d4e6c9df9e9f5544572b0bfe92a39673f74ecbfc3859b46cedb2f5b2dee",
    ),
    "spouse/labels.tsv": Source(
        [_SNORKEL + "babble/spouse/data/labels.tsv"],
        "1ba52b3d0a769ea88c473e609d28d85f48ae86c6aaa3b68e85ebb4c8f9676da5",
    ),
    "spouse/splits.tsv": Source(
        [_SNORKEL + "babble/spouse/data/splits.tsv"],
        "492cf91b7f912785a09988b2bfbdadf1d4ff5bef8ce380c3638eb43a159fb110",
    ),
    "spouse/brat_spouse.zip": Source(
        [_SNORKEL + "advanced/data/brat_spouse.zip"],
        "402bc5d19c8e8a3f5ea35ece5ac1e0b4c4b94f7c53d085559a0457bd99ef7913",
    ),
    "spouse/dev.txt": Source(
        [_ORION + "dev.txt"],
        "7e0d97d91cfdca99a888cdbc92646e32c405174f035ace8761f913fa2be0ac2f",
    ),
    "spouse/test.txt": Source(
        [_ORION + "test.txt"],
        "44170278c97590647d5ae84fa8f6cd60e0b7c355d5ec7a42957ffdc654e9bef3",
    ),
    "spouse/spouse_train_set.json": Source(
        [_PARCUS + "datasets/annotated_Spouse/spouse_train_set.json"],
        "f57734b6e8a62353baf2e61371cb9eb375741ad262513c94519bd6e4f3b5959e",
    ),
    "spouse/gradturk_explanations.tsv": Source(
        [_BABBLE + "tutorial/data/gradturk_explanations.tsv"],
        "7a7c30e3c92d16d86dee287ea6618a255cdd21bb8c35d7735d073f44e5ec0efc",
    ),
}

_MAY_DOWNLOAD = ContextVar("may_download", default=True)


@contextmanager
def without_downloads() -> Iterator[None]:
    """Within this context, a file that isn't on disk raises `FileNotFoundError`."""
    token = _MAY_DOWNLOAD.set(False)
    try:
        yield
    finally:
        _MAY_DOWNLOAD.reset(token)


def fetch(name: str, sources: Mapping[str, Source] = SOURCES) -> Path:
    """The verified file, from the folder in `PARCUS_DATA` if that is set, or from the cache."""
    urls, checksum = source = sources[name]
    if folder := os.environ.get("PARCUS_DATA"):
        path = Path(folder, name).expanduser()
        advice = f"Put a copy of {urls[0]} there, or unset PARCUS_DATA to download it."
        if not path.is_file():
            raise FileNotFoundError(
                f"PARCUS_DATA is set, but {path.absolute()} is missing. {advice}"
            )
        if pooch.file_hash(str(path)) != checksum:
            raise ValueError(f"{path} has the wrong checksum (expected {checksum}). {advice}")
        return path
    path = cache_dir() / "data" / name
    if not _MAY_DOWNLOAD.get() and not (path.is_file() and pooch.file_hash(str(path)) == checksum):
        raise FileNotFoundError(f"{name} hasn't been downloaded.")
    return download(source, path)


def download(source: Source, path: Path) -> Path:
    """Does nothing if the right file is already at `path`."""
    failures = []
    for url in source.urls:
        registry, urls = {path.name: source.checksum}, {path.name: url}
        downloader = pooch.Pooch(path.parent, "", registry, urls, retry_if_failed=RETRIES)
        try:
            return Path(downloader.fetch(path.name, progressbar=True))
        except OSError as error:
            failures.append(f"{url} failed ({error})")
        except ValueError:
            failures.append(f"{url} gave a file with the wrong checksum")
    raise OSError(
        f"Could not download {path.name}: {'; '.join(failures)}. Try again, or save the file as "
        f"{path}, or set PARCUS_DATA to a folder that has it."
    )
