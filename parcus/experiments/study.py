"""The runs that a notebook's parameters name."""

import inspect
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from parcus.data.benchmark import Benchmark
from parcus.data.registry import DATASETS
from parcus.devices import resolve_device
from parcus.encoding.names import BERT
from parcus.experiments.own_file import OwnFile, load_file
from parcus.experiments.registry import MODELS, PROTOCOLS
from parcus.experiments.run import NAMING, Run
from parcus.experiments.scheduling import complete
from parcus.experiments.store import Found, RowStore
from parcus.files import PathLike
from parcus.parameters import as_choices, as_flag, as_list, as_whole
from parcus.project import results_folder

_OUTCOME = ("score", "validation", "chosen", "details", "metric")
COLUMNS = [*NAMING, "settings", "device", "seconds", *_OUTCOME]


class RowsWarning(UserWarning):
    """A study's rows are stale, or none was found."""


class Study:
    """Checks its parameters at once. Any may come as text, as papermill's `-p` passes them.

    `datasets` are names, or paths of files that `read_examples` reads. `train_sizes` of None means
    each dataset's usual sizes. The `results_dir` "reports" is the project's own; any other is
    taken from the current folder.
    """

    def __init__(
        self,
        datasets: PathLike | Sequence[PathLike],
        models: str | Sequence[str],
        train_sizes: str | int | Sequence[int] | None = None,
        splits: int | str = 10,
        seed: int | str = 0,
        protocol: str = "cpu",
        encoder: PathLike = BERT,
        device: str = "auto",
        results_dir: PathLike = "reports",
        scheduler: str | int | None = None,
        train: bool | str = False,
    ) -> None:
        self._sources = _sources(datasets)
        self.datasets = list(self._sources)  # a file goes by its name
        self.models = as_choices("models", models, MODELS)
        sizes = [as_whole("train_sizes", size, 2) for size in as_list(train_sizes)]
        self.train_sizes = sorted(set(sizes)) or None
        self.splits = as_whole("splits", splits, 1)
        self.seed = as_whole("seed", seed, 0)
        if protocol not in PROTOCOLS:
            valid = ", ".join(PROTOCOLS)
            raise ValueError(f"Unknown protocol {protocol!r}. Valid values: {valid}.")
        self.protocol = protocol
        self.encoder = _encoder(encoder)
        resolve_device(device)
        self.device = device
        self.results_dir = results_folder(results_dir)
        self.scheduler = _scheduler(scheduler)
        self.train = as_flag("train", train)
        for own in self.own_files():
            for size in self.train_sizes or own.sizes:
                own.check_size(size)
        self.store = RowStore(self.results_dir)
        self.found: dict[Run, Found] | None = None  # as `rows` last saw them

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], **fixed: Any) -> "Study":
        """Takes from a notebook's `globals()` the names that a study has."""
        names = inspect.signature(cls).parameters
        return cls(**{name: parameters[name] for name in names if name in parameters} | fixed)

    def but(self, **changes: Any) -> "Study":
        """The same study with these parameters changed."""
        own = vars(self) | {"datasets": list(self._sources.values())}
        if isinstance(name := changes.get("datasets"), str):
            changes["datasets"] = self._sources.get(name, name)
        return Study.from_parameters(own, **changes)

    def other_protocol(self) -> "Study":
        """For reading the rows that it has. It trains nothing."""
        return self.but(protocol="paper" if self.protocol == "cpu" else "cpu", train=False)

    def at_one_size(self, near: int) -> list["Study"]:
        """A study a dataset. Where no size was asked for, it takes its usual one nearest `near`."""
        studies = []
        for dataset in self.datasets:
            nearest = min(self.benchmark(dataset).sizes, key=lambda size: abs(size - near))
            sizes = self.train_sizes or [nearest]
            if len(sizes) > 1:
                raise ValueError(f"This takes one training size, not {sizes}.")
            studies.append(self.but(datasets=dataset, train_sizes=sizes))
        return studies

    def benchmark(self, dataset: str) -> Benchmark:
        source = self._sources[dataset]
        return load_file(source) if isinstance(source, Path) else DATASETS[source]

    def own_files(self) -> list[OwnFile]:
        return [load_file(path) for path in self._sources.values() if isinstance(path, Path)]

    def sizes(self, dataset: str, model: str) -> Sequence[int]:
        """Empty where the model doesn't suit the dataset."""
        recipe, benchmark = MODELS[model], self.benchmark(dataset)
        if benchmark.has_several_labels and not recipe.takes_several_labels:
            return ()
        return recipe.sizes(benchmark, self.train_sizes)

    def runs(self) -> list[Run]:
        """Split by split, so that an unfinished table fills evenly."""
        files = {own.title: own for own in self.own_files()}
        cells = [(d, m, n) for d in self.datasets for m in self.models for n in self.sizes(d, m)]
        runs = []
        for split in range(self.splits):
            for dataset, model, size in cells:
                if size == 0 and split > 0:  # without training, all splits are the same
                    continue
                encoder = self.encoder if MODELS[model].uses_encoder else ""
                how = (self.seed, self.protocol, encoder, files.get(dataset))
                runs.append(Run(dataset, model, size, split, *how))
        return runs

    def rows(self, progress: bool = True, warn: bool = True) -> pd.DataFrame:
        """The current rows, after training the missing and stale ones if `train` is true.

        `warn=False` is for callers who themselves say what is stale or missing.
        """
        found = self.survey()
        if self.train and not all(row for row, _ in found.values()):
            complete(list(found), self.store, self.device, self.scheduler, progress)
            found = self.found = {run: self.store.find(run, warn=False) for run in found}
        if warn:
            for notice in Progress.of([self]).notices():
                warnings.warn(notice, RowsWarning, stacklevel=2)
        metrics = {dataset: self.benchmark(dataset).metric_name for dataset in self.datasets}
        rows = [row | {"metric": metrics[run.dataset]} for run, (row, _) in found.items() if row]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"score": float, "seconds": float})

    def survey(self) -> dict[Run, Found]:
        """Looks at the rows, the code and the data anew."""
        self.store = RowStore(self.results_dir)
        self.found = {run: self.store.find(run) for run in self.runs()}
        return self.found

    def missing(self) -> list[Run]:
        """The runs without a current row."""
        return [run for run, found in self.survey().items() if not found.row]


class Progress(NamedTuple):
    done: int
    asked: int
    core_minutes: float
    stale: dict[str, list[Run]]  # by the cause
    folders: list[Path]

    @classmethod
    def of(cls, studies: Iterable[Study]) -> "Progress":
        """A run that several studies name counts once."""
        studies = list(studies)
        found: dict[Run, Found] = {}
        for study in studies:
            found |= study.survey() if study.found is None else study.found
        seconds = [row["seconds"] for row, _ in found.values() if row]
        stale = defaultdict(list)
        for run, (_, cause) in found.items():
            if cause:
                stale[cause].append(run)
        folders = list(dict.fromkeys(study.store.folder for study in studies))
        return cls(len(seconds), len(found), sum(seconds) / 60, dict(stale), folders)

    def notices(self) -> list[str]:
        notices = []
        for cause, runs in self.stale.items():
            models = ", ".join(dict.fromkeys(run.model for run in runs))
            datasets = ", ".join(dict.fromkeys(run.dataset for run in runs))
            count = "1 run is" if len(runs) == 1 else f"{len(runs):,} runs are"
            notices.append(f"{count} stale, and left out ({models} on {datasets}): {cause}.")
        if self.asked and not self.done and not self.stale:
            notices.append(
                f"Found no row of this study in {', '.join(map(str, self.folders))}. "
                "Train its runs with train=True, or set results_dir. The project's own rows are "
                "in a clone, and in the folder that `parcus init FOLDER` writes."
            )
        return notices


def _sources(datasets: Any) -> dict[str, str | Path]:
    """Each dataset's name in the registry, or its file."""
    is_one_file = isinstance(datasets, str) and os.path.isfile(os.path.expanduser(datasets))
    sources: dict[str, str | Path] = {}
    for given in [datasets] if is_one_file else as_list(datasets) or [None]:
        if isinstance(given, str) and given in DATASETS:
            sources[given] = given
            continue
        path = Path(str(given)).expanduser().absolute()
        if not os.path.isfile(path):
            raise ValueError(
                f"Unknown datasets: {datasets if given is None else given!r} is no dataset's name, "
                f"and there is no file {path}. Valid values: {', '.join(DATASETS)}, or a path."
            )
        if path.name in DATASETS or sources.setdefault(path.name, path) != path:
            raise ValueError(f"Another dataset is called {path.name!r} too. Rename {path}.")
    return sources


def _encoder(value: Any) -> str:
    name = os.fspath(value) if isinstance(value, str | os.PathLike) else ""
    if not name or not (Path(name).is_dir() or re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name)):
        raise ValueError(f"encoder must be a Hugging Face name or a folder, not {value!r}.")
    return name


def _scheduler(value: Any) -> str | int | None:
    if value is None or str(value).lower() in ("", "none"):
        return None
    if str(value).isdecimal() and int(value) > 0:
        return int(value)
    if isinstance(value, str) and re.fullmatch(r"\S+:\d+", value):
        return value
    raise ValueError(
        "scheduler must be None, a number of local workers, or a Dask scheduler's address "
        f"such as 'tcp://127.0.0.1:8786', not {value!r}."
    )
