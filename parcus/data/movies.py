"""MovieReview (Zaidan, Eisner and Piatko 2007), in the ERASER packaging."""

import json
import re
import tarfile
from collections import defaultdict
from functools import cache

from parcus.data.benchmark import Benchmark, Parts
from parcus.data.downloads import fetch
from parcus.data.example import Example, Span


@cache
def reviews(numbers: range) -> list[Example]:
    """The negative, then the positive reviews with these numbers (0 to 999)."""
    files = _files()
    evidences: dict[str, list[Span]] = defaultdict(list)
    for part in ("train", "val", "test"):
        for row in map(json.loads, files[f"movies/{part}.jsonl"].splitlines()):
            evidences[row["annotation_id"]] += [
                (evidence["start_token"], evidence["end_token"])
                for group in row["evidences"]
                for evidence in group
            ]
    examples = []
    for label, prefix in enumerate(("neg", "pos")):
        for number in numbers:
            name = f"{prefix}R_{number:03}.txt"
            text = files[f"movies/docs/{name}"].decode()
            tokens = [match.span() for match in re.finditer(r"\S+", text)]
            spans = sorted((tokens[start][0], tokens[end - 1][1]) for start, end in evidences[name])
            examples.append(Example(text, label, tuple(spans)))
    return examples


@cache
def _files() -> dict[str, bytes]:
    with tarfile.open(fetch("movies/movies.tar.gz")) as archive:
        return {
            entry.name: file.read() for entry in archive if (file := archive.extractfile(entry))
        }


MOVIES = Benchmark(
    title="MovieReview",
    classes=("negative", "positive"),
    metric="accuracy",
    sizes=(10, 20, 50, 100, 200),
    load=lambda: Parts(reviews(range(900)), (), reviews(range(900, 1000))),
    development=lambda: reviews(range(800, 900)),
    test_counts=(100, 100),
    about=(
        "MovieReview asks whether a long film review is positive, and the score is accuracy. Each "
        "split selects on a validation set as large as its training set."
    ),
)
