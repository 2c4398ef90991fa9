"""What made a row, and whether the same would make it now."""

import json
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from parcus.data.benchmark import Benchmark
from parcus.data.downloads import without_downloads
from parcus.data.example import Example
from parcus.encoding.names import commit_of
from parcus.experiments.probe import Probe, alike, probe
from parcus.experiments.run import Run
from parcus.files import digest, write_atomically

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


class Present:
    """The code, the data and the encoders as they are now. Each is looked at once."""

    def __init__(self) -> None:
        self._probes: dict[str, Probe] = {}
        self._examples: dict[str, str | None] = {}

    def origin(self, run: Run) -> Origin:
        key = probe_key(run)
        if key not in self._probes:
            self._probes[key] = probe(run.recipe, run.benchmark, run.layers)
        if run.dataset not in self._examples:
            self._examples[run.dataset] = examples_digest(run.benchmark)
        commit = commit_of(run.encoder) if run.encoder else None
        return Origin(self._probes[key], self._examples[run.dataset], commit)


def probe_key(run: Run) -> str:
    return f"{run.dataset} {run.model} {run.layers} {run.recipe_digest}"


def examples_digest(benchmark: Benchmark) -> str | None:
    try:
        with without_downloads():
            parts = benchmark.load()
            development = benchmark.development() if benchmark.development else ()
            unseen = benchmark.unseen_test_rows() if benchmark.unseen_test_rows else ()
    except FileNotFoundError:
        return None
    sets = (parts.train, parts.validation, parts.test, development)
    return _digest(tuple(map(tuple, sets)), tuple(unseen))


@lru_cache(maxsize=8)
def _digest(sets: tuple[tuple[Example, ...], ...], unseen: tuple[int, ...]) -> str:
    fields = [list(map(_fields, examples)) for examples in sets]
    return digest(json.dumps(fields, default=int), unseen)[:12]


def _fields(example: Example) -> list[Any]:
    return [value for name, value in vars(example).items() if value or name != "highlighted_for"]


def assumed_origin(run: Run, now: Origin, notes: Path) -> Origin:
    """For a row of release 0.1, which recorded none.

    That release's own recipes, datasets and encoders are known. Those of a user are taken as they
    are at first sight, and noted in the file `notes`, so that a later change shows.
    """
    keys = (probe_key(run), f"dataset {run.dataset}", f"encoder {run.encoder}")
    known = _released()
    unknown = {key: x for key, x in zip(keys, now, strict=True) if key not in known and x}
    if unknown and not isinstance(now.probe, str):
        noted = json.loads(notes.read_bytes()) if notes.exists() else {}
        if unknown.keys() - noted.keys():
            with suppress(OSError):  # a read-only folder still opens
                write_atomically(notes, json.dumps(unknown | noted, indent=1))
        known = known | unknown | noted
    return Origin(known.get(keys[0], ""), known.get(keys[1]), known.get(keys[2]))


@cache
def _released() -> dict[str, Any]:
    return json.loads(Path(__file__).with_name("origins-0.1.json").read_bytes())


def _differ(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and first != second
