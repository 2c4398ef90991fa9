"""The benchmark files: their addresses, their checksums, and how to get them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import pooch

from parcus.files import cache_dir

_GITHUB = "https://raw.githubusercontent.com/"
_EXPLORA = _GITHUB + "kiranpurohit/EXPLORA/80ba45a761788aaa995d37bdd9416860b79695a7/"
_SNORKEL = _GITHUB + "snorkel-team/snorkel/dfc5ddcf398d47258ec28747848825bfa7a9d69f/tutorials/"
_ORION = _GITHUB + "chenxran/Orion/8e0d3272f5c4d35efbf80fc7137bb9b982be787c/data/spouse/"
_PARCUS = _GITHUB + "facebookresearch/parcus/b2b153a725d162aca5c18d8aa453997f65f7204f/"
_BABBLE = _GITHUB + "HazyResearch/babble/2bcf39493d67bd261f7cfc54a7a4c1f76f75710f/"
_TWEETS = _GITHUB + "Aurel37/tweet-sentiment-extraction/e4352d52bab41c6a2f928a221f8a6f1dfa72e4ba/"
_HATEXPLAIN = _GITHUB + "shivam0109/CS4NLP-HateXplain/8a911685253b047109d2e5a1d09368a25ad14ab1/"
_POLYAI = _GITHUB + "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/"
_CLINC = _GITHUB + "clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/"
_NLUPP_FILES = Path(__file__).with_name("nlupp.sha256").read_text().splitlines()

SOURCES = {
    "movies/movies.tar.gz": (
        _EXPLORA + "movies.tar.gz",
        "66e18d4e6c9df9e9f5544572b0bfe92a39673f74ecbfc3859b46cedb2f5b2dee",
    ),
    "spouse/labels.tsv": (
        _SNORKEL + "babble/spouse/data/labels.tsv",
        "1ba52b3d0a769ea88c473e609d28d85f48ae86c6aaa3b68e85ebb4c8f9676da5",
    ),
    "spouse/splits.tsv": (
        _SNORKEL + "babble/spouse/data/splits.tsv",
        "492cf91b7f912785a09988b2bfbdadf1d4ff5bef8ce380c3638eb43a159fb110",
    ),
    "spouse/brat_spouse.zip": (
        _SNORKEL + "advanced/data/brat_spouse.zip",
        "402bc5d19c8e8a3f5ea35ece5ac1e0b4c4b94f7c53d085559a0457bd99ef7913",
    ),
    "spouse/dev.txt": (
        _ORION + "dev.txt",
        "7e0d97d91cfdca99a888cdbc92646e32c405174f035ace8761f913fa2be0ac2f",
    ),
    "spouse/test.txt": (
        _ORION + "test.txt",
        "44170278c97590647d5ae84fa8f6cd60e0b7c355d5ec7a42957ffdc654e9bef3",
    ),
    "spouse/spouse_train_set.json": (
        _PARCUS + "datasets/annotated_Spouse/spouse_train_set.json",
        "f57734b6e8a62353baf2e61371cb9eb375741ad262513c94519bd6e4f3b5959e",
    ),
    "spouse/gradturk_explanations.tsv": (
        _BABBLE + "tutorial/data/gradturk_explanations.tsv",
        "7a7c30e3c92d16d86dee287ea6618a255cdd21bb8c35d7735d073f44e5ec0efc",
    ),
    "tweets/train.csv": (
        _TWEETS + "train.csv",
        "192204063468a632b2601f6e833c42d7875b618d1a6e5c9529ad8ca58ee6be75",
    ),
    "hatexplain/df_val_processed.csv": (
        _HATEXPLAIN + "data/load_and_preprocess/df_val_processed.csv",
        "b30d2135e453e7d41bda1fd983afae0223d51f0705c660403d7650148acc61a5",
    ),
    "hatexplain/df_test_processed.csv": (
        _HATEXPLAIN + "data/load_and_preprocess/df_test_processed.csv",
        "57fabe6195ae3ba0e497ddb29e825b67cff87d374304c5075b7b3cafa2c9aa4d",
    ),
    "banking77/train.csv": (
        _POLYAI + "banking_data/train.csv",
        "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
    ),
    "banking77/test.csv": (
        _POLYAI + "banking_data/test.csv",
        "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
    ),
    "clinc150/data_full.json": (
        _CLINC + "data/data_full.json",
        "36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0",
    ),
    **{
        name: (_POLYAI + name.replace("nlupp/", "nlupp/data/"), checksum)
        for checksum, name in map(str.split, _NLUPP_FILES)
    },
}

_MAY_DOWNLOAD = ContextVar("may_download", default=True)


@contextmanager
def without_downloads() -> Iterator[None]:
    """Meanwhile, a file that isn't on disk is a `FileNotFoundError`."""
    token = _MAY_DOWNLOAD.set(False)
    try:
        yield
    finally:
        _MAY_DOWNLOAD.reset(token)


def fetch(name: str) -> Path:
    """The checked file: from the folder in `PARCUS_DATA` if that is set, else downloaded once."""
    url, checksum = SOURCES[name]
    if folder := os.environ.get("PARCUS_DATA"):
        path = Path(folder, name).expanduser()
        advice = f"Put a copy of {url} there, or unset PARCUS_DATA to download it."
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
    return download(name, cache_dir() / "data")


def download(name: str, folder: Path) -> Path:
    (url, checksum), path = SOURCES[name], folder / name
    advice = f"Try again, or save the file as <folder>/{name} and set PARCUS_DATA=<folder>."
    try:
        pooch.retrieve(url, checksum, fname=path.name, path=path.parent, progressbar=True)
    except OSError as error:
        raise OSError(f"Could not download {url}: {error}. {advice}") from error
    except ValueError as error:
        raise ValueError(
            f"{url} gave the wrong checksum (expected {checksum}). {advice}"
        ) from error
    return path


if __name__ == "__main__":
    for source in SOURCES:
        print(download(source, Path(os.environ.get("PARCUS_DATA") or cache_dir() / "data")))
