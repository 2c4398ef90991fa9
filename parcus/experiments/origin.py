"""What made a row, and whether the same would make it now."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import NamedTuple

from parcus import data, files, portable
from parcus.data.benchmark import Benchmark
from parcus.data.downloads import without_downloads
from parcus.data.example import Example
from parcus.data.registry import BUILT_IN
from parcus.encoding.names import commit_of
from parcus.experiments.probe import Probe, Prober, alike
from parcus.experiments.run import Run
from parcus.files import cache_dir, digest, write_atomically

OTHER_CODE = "its code computes something else"
OTHER_EXAMPLES = "its dataset has other examples"
OTHER_WEIGHTS = "its encoder has other weights"


class Origin(NamedTuple):
    """None stands for what can't be known without a download."""

    probe: Probe
    examples: str | None  # a digest of the dataset
    encoder: str | None  # its commit. A folder's contents are a part of the run's settings

    def change_since(self, then: "Origin") -> str:
        """Why a row made `then` is stale, or nothing if it isn't."""
        if _differ(self.examples, then.examples):
            return OTHER_EXAMPLES
        if _differ(self.encoder, then.encoder):
            return OTHER_WEIGHTS
        if alike(self.probe, then.probe):
            return ""
        return f"its code raises {self.probe}" if isinstance(self.probe, str) else OTHER_CODE


class Origins:
    """What would make each run's row now. It looks once at each recipe and each dataset."""

    def __init__(self) -> None:
        self._prober = Prober()
        self._probes: dict[tuple[str, ...], Probe] = {}
        self._examples: dict[Benchmark, str | None] = {}

    def of(self, run: Run) -> Origin:
        key = (run.dataset, run.model, run.layers, repr(run.recipe))
        if key not in self._probes:
            self._probes[key] = self._prober.probe(run.recipe, run.benchmark, run.layers)
        if run.benchmark not in self._examples:
            self._examples[run.benchmark] = examples_digest(run.benchmark)
        commit = commit_of(run.encoder) if run.encoder else None
        return Origin(self._probes[key], self._examples[run.benchmark], commit)


def examples_digest(benchmark: Benchmark) -> str | None:
    """None where the data isn't on disk."""
    if benchmark not in BUILT_IN:
        return _load_and_digest(benchmark)
    # Loading takes seconds. The files have checksums, so only our code can change the examples.
    note = cache_dir() / "digests" / digest(benchmark.title, _loaders_code())[:16]
    with suppress(OSError):
        return note.read_text()
    examples = _load_and_digest(benchmark)
    if examples:
        with suppress(OSError):  # a read-only home still reads rows
            write_atomically(note, examples)
    return examples


@cache
def _loaders_code() -> str:
    paths = [*Path(data.__file__).parent.glob("*.*"), *Path(portable.__file__).parent.glob("*.py")]
    return digest([path.read_text("utf-8") for path in [*sorted(paths), Path(files.__file__)]])


def _load_and_digest(benchmark: Benchmark) -> str | None:
    try:
        with without_downloads():
            parts = benchmark.load()
            development = benchmark.development() if benchmark.development else ()
            unseen = benchmark.unseen_test_rows() if benchmark.unseen_test_rows else ()
    except FileNotFoundError:
        return None
    sets: list[Sequence[Example]] = [parts.train, parts.validation, parts.test, development]
    values = [list(map(_values, examples)) for examples in sets]
    return digest(json.dumps(values, default=int), unseen)[:12]


def _values(example: Example) -> list[object]:
    """Without the keyword fields that hold their defaults, so that adding one keeps old digests."""
    defaults = {field.name: field.default for field in fields(example) if field.kw_only}
    values = vars(example).items()
    return [value for name, value in values if name not in defaults or value != defaults[name]]


def _differ(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and first != second
