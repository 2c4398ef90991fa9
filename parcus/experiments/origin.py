"""What produced a row, and whether the same code, data and weights would produce it now."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import NamedTuple

from parcus._utils.files import cache_dir, digest, write_atomically
from parcus.data.benchmark import Benchmark
from parcus.data.downloads import without_downloads
from parcus.data.example import Example
from parcus.encoding.names import commit_of
from parcus.experiments.probe import Probe, Prober, probes_agree
from parcus.experiments.run import Run
from parcus.experiments.variants import own_code_digest

OTHER_CODE = "its code computes something else"
EDITED_CODE = "its variant's code has been edited"
OTHER_EXAMPLES = "its dataset has other examples"
OTHER_WEIGHTS = "its encoder has other weights"
_PACKAGE = Path(__file__).parents[1]


class Origin(NamedTuple):
    """None stands for what is unknown, such as the digest of data that isn't downloaded."""

    probe: Probe
    examples: str | None  # a digest of the dataset
    encoder: str | None  # its commit. A folder's contents are part of the run's settings instead
    own_code: str | None = None  # a digest of a researcher's variant

    def change_since(self, earlier: "Origin") -> str:
        """Why a row with the `earlier` origin is stale. Empty if it is current."""
        if _differ(self.examples, earlier.examples):
            return OTHER_EXAMPLES
        if _differ(self.encoder, earlier.encoder):
            return OTHER_WEIGHTS
        if not probes_agree(self.probe, earlier.probe):
            return f"its code raises {self.probe}" if isinstance(self.probe, str) else OTHER_CODE
        return EDITED_CODE if _differ(self.own_code, earlier.own_code) else ""


class Origins:
    """The origin that each run would have now. Each recipe and dataset is examined once."""

    def __init__(self) -> None:
        self._prober = Prober()
        self._origins: dict[tuple[str, ...], Origin] = {}
        self._examples: dict[Benchmark, str | None] = {}

    def of(self, run: Run) -> Origin:
        if run.benchmark not in self._examples:
            self._examples[run.benchmark] = examples_digest(run.benchmark)
        key = (run.dataset, run.model, run.encoder, repr(run.recipe))
        if key not in self._origins:
            self._origins[key] = Origin(
                probe=self._prober.probe(run.recipe, run.benchmark, run.layers),
                examples=self._examples[run.benchmark],
                encoder=commit_of(run.encoder) if run.encoder else None,
                own_code=own_code_digest(run.recipe),
            )
        return self._origins[key]


def examples_digest(benchmark: Benchmark) -> str | None:
    """None if the data isn't on disk."""
    module = getattr(benchmark.load, "__module__", "")
    if not module.startswith("parcus."):
        return _load_and_digest(benchmark)
    # Loading takes seconds. The files have checksums, so only our code can change the examples.
    code = _loading_code(Path(str(sys.modules[module].__file__)).parent)
    cached = cache_dir() / "digests" / digest(benchmark.title, module, code)[:16]
    with suppress(OSError):
        return cached.read_text()
    examples = _load_and_digest(benchmark)
    if examples:
        with suppress(OSError):  # rows can be read without a writable cache
            write_atomically(cached, examples)
    return examples


@cache
def _loading_code(folder: Path) -> str:
    folders = (folder, _PACKAGE / "data", _PACKAGE / "_utils")
    return digest([path.read_text("utf-8") for x in folders for path in sorted(x.glob("*.*"))])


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
    """A keyword-only field at its default is left out, so adding one keeps the old digests."""
    defaults = {field.name: field.default for field in fields(example) if field.kw_only}
    values = vars(example).items()
    return [value for name, value in values if name not in defaults or value != defaults[name]]


def _differ(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and first != second
