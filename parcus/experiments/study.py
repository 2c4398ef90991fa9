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

from parcus._utils.devices import resolve_device
from parcus._utils.files import PathLike
from parcus._utils.parameters import as_flag, as_list, as_whole
from parcus._utils.project import results_folder
from parcus.data.benchmark import Benchmark
from parcus.data.registry import DATASETS
from parcus.encoding.names import BERT
from parcus.experiments.origin import Origins
from parcus.experiments.own_file import OwnFile, load_file
from parcus.experiments.registry import MODELS, PROTOCOLS
from parcus.experiments.run import NAMING, Run
from parcus.experiments.scheduling import complete
from parcus.experiments.store import Lookup, RowStore
from parcus.experiments.variants import load_variants

_OUTCOME = ("score", "validation", "chosen", "details", "decisions", "metric", "verified")
COLUMNS = [*NAMING, "settings", "device", "seconds", *_OUTCOME]


class RowsWarning(UserWarning):
    """A study's rows are stale or unverified, or none was found."""


class Study:
    """A set of training runs: each model on each dataset, training size and split.

    The parameters are checked at once. Any of them may be a string, as papermill's `-p` passes it.

    Parameters
    ----------
    datasets : str, path or list of them
        Names in `DATASETS`, or paths of files that `read_examples` can read.
    models : str or list of str
        Names in `MODELS`.
    train_sizes : int or list of int, optional
        Numbers of training examples. By default, each dataset's usual sizes.
    splits : int, default=10
        The number of random training sets per size.
    seed : int, default=0
        Determines the training sets and the starting weights.
    protocol : {"paper", "cpu"}, default="paper"
        "cpu" trains the costly models for 100 epochs instead of 500.
    encoder : str or path, default="google-bert/bert-base-uncased"
        A Hugging Face model's name, or a folder.
    device : {"auto", "cpu", "cuda", "mps"}, default="auto"
        Where to train.
    results_dir : str or path, default="reports"
        The folder of the rows. "reports" is the project's own.
    scheduler : str or int, optional
        The address of a Dask scheduler, or a number of local Dask workers.
    train : bool, default=False
        Whether `rows` trains the runs that are missing or stale.
    variants_file : str or path, optional
        A Python file that adds your own recipes to `MODELS`.

    Examples
    --------
    >>> study = Study("spouse", ["parcus", "nbow"], train_sizes=10, splits=3)
    >>> len(study.rows())
    6
    """

    def __init__(
        self,
        datasets: PathLike | Sequence[PathLike],
        models: str | Sequence[str],
        train_sizes: str | int | Sequence[int] | None = None,
        splits: int | str = 10,
        seed: int | str = 0,
        protocol: str = "paper",
        encoder: PathLike = BERT,
        device: str = "auto",
        results_dir: PathLike = "reports",
        scheduler: str | int | None = None,
        train: bool | str = False,
        variants_file: PathLike | None = None,
    ) -> None:
        if variants_file:
            load_variants(Path(variants_file).expanduser())
        self._sources = _sources(datasets)
        self.datasets = list(self._sources)  # a file is known by its file name
        self.models = known_models(models)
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
        for file in self._own_files():
            for size in self.train_sizes or file.sizes:
                file.check_size(size)
        self.store = RowStore(self.results_dir)
        self.lookups: dict[Run, Lookup] | None = None  # as `rows` last saw them

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], **fixed: Any) -> "Study":
        """Takes from a notebook's `globals()` the names that a study has."""
        names = inspect.signature(cls).parameters
        return cls(**{name: parameters[name] for name in names if name in parameters} | fixed)

    def but(self, **changes: Any) -> "Study":
        """Copy the study with some parameters changed.

        Parameters
        ----------
        **changes
            Any parameters of `Study`.

        Returns
        -------
        Study

        Examples
        --------
        >>> Study("spouse", "parcus").but(splits=3).splits
        3
        """
        parameters = vars(self) | {"datasets": list(self._sources.values())}
        if isinstance(name := changes.get("datasets"), str):
            changes["datasets"] = self._sources.get(name, name)
        return Study.from_parameters(parameters, **changes)

    def usual_size(self, dataset: str, near: int) -> int:
        """The dataset's default training size that is nearest to `near`."""
        return min(self.benchmark(dataset).sizes, key=lambda size: abs(size - near))

    def at_one_size(self, near: int) -> list["Study"]:
        """One study per dataset. Without `train_sizes`, it has the usual size nearest to `near`."""
        if self.train_sizes and len(self.train_sizes) > 1:
            raise ValueError(f"This takes one training size, not {self.train_sizes}.")
        return [
            self.but(datasets=name, train_sizes=self.train_sizes or self.usual_size(name, near))
            for name in self.datasets
        ]

    def benchmark(self, dataset: str) -> Benchmark:
        source = self._sources[dataset]
        return load_file(source) if isinstance(source, Path) else DATASETS[source]

    def sizes(self, dataset: str, model: str) -> Sequence[int]:
        """Empty where the model doesn't suit the dataset."""
        recipe, benchmark = MODELS[model], self.benchmark(dataset)
        if benchmark.is_multilabel and not recipe.takes_multilabel:
            return ()
        return recipe.sizes(benchmark, self.train_sizes)

    def cells(self) -> list[tuple[str, str, int]]:
        """Each dataset, model and training size."""
        pairs = [(dataset, model) for dataset in self.datasets for model in self.models]
        return [(*pair, size) for pair in pairs for size in self.sizes(*pair)]

    def runs(self) -> list[Run]:
        """Split by split, so that an unfinished table fills evenly."""
        files = {file.title: file for file in self._own_files()}
        cells = self.cells()
        return [
            Run(
                dataset,
                model,
                size,
                split,
                self.seed,
                self.protocol,
                encoder=self.encoder if MODELS[model].uses_encoder else "",
                own_data=files.get(dataset),
            )
            for split in range(self.splits)
            for dataset, model, size in cells
            if size > 0 or split == 0  # without training, all splits are the same
        ]

    def rows(self, progress: bool = True, warn: bool = True) -> pd.DataFrame:
        """Read the current rows, after training the missing and stale ones if `train` is true.

        Parameters
        ----------
        progress : bool, default=True
            Whether training shows a progress bar.
        warn : bool, default=True
            Whether stale or unverified rows give a `RowsWarning`.

        Returns
        -------
        pandas.DataFrame
            One line per run, with its test `score`, `validation` score and `chosen` configuration.

        Examples
        --------
        >>> Study("spouse", "regexp").rows().score.round(1).tolist()
        [40.5]
        """
        return rows_of([self], progress, warn)

    def missing(self) -> list[Run]:
        """List the runs that have no current row.

        Returns
        -------
        list of Run

        Examples
        --------
        >>> Study("spouse", "regexp").missing()
        []
        """
        return [run for run, lookup in self.look_up().items() if not lookup.row]

    def look_up(self, origins: Origins | None = None) -> dict[Run, Lookup]:
        """Read the rows again. Without `origins`, also examine the code and the data again."""
        self.store = RowStore(self.results_dir, origins)
        self.lookups = {run: self.store.find(run) for run in self.runs()}
        return self.lookups

    def _own_files(self) -> list[OwnFile]:
        return [load_file(path) for path in self._sources.values() if isinstance(path, Path)]


def rows_of(studies: Sequence[Study], progress: bool = True, warn: bool = True) -> pd.DataFrame:
    """`Study.rows` for several at once. A run that several of them name is listed once."""
    origins = Origins()
    rows = {}
    for study in studies:
        lookups = study.look_up(origins)
        if study.train and not all(lookup.row for lookup in lookups.values()):
            complete(list(lookups), study.store, study.device, study.scheduler, progress)
            lookups.update({run: study.store.find(run, warn=False) for run in lookups})
        for run, (row, _, is_verified) in lookups.items():
            if row:
                added = {"metric": run.benchmark.metric_name, "verified": is_verified}
                rows[run] = {"decisions": None} | row | added
    if warn:
        for notice in Progress.of(studies).notices():
            warnings.warn(notice, RowsWarning, stacklevel=3)
    return pd.DataFrame(rows.values(), columns=COLUMNS).astype({"score": float, "seconds": float})


class Progress(NamedTuple):
    done: int
    asked: int
    core_minutes: float
    stale: dict[str, list[Run]]  # by the cause
    unverified: list[Run]
    folders: list[Path]

    @classmethod
    def of(cls, studies: Iterable[Study]) -> "Progress":
        """A run that several studies name counts once."""
        studies, origins = list(studies), Origins()
        lookups: dict[Run, Lookup] = {}
        for study in studies:
            lookups |= study.look_up(origins) if study.lookups is None else study.lookups
        rows = {run: lookup.row for run, lookup in lookups.items() if lookup.row}
        stale = defaultdict(list)
        for run, lookup in lookups.items():
            if lookup.stale:
                stale[lookup.stale].append(run)
        return cls(
            done=len(rows),
            asked=len(lookups),
            core_minutes=sum(row["seconds"] for row in rows.values()) / 60,
            stale=dict(stale),
            unverified=[run for run in rows if not lookups[run].is_verified],
            folders=list(dict.fromkeys(study.store.folder for study in studies)),
        )

    def notices(self) -> list[str]:
        notices = [
            f"{_count(runs)} stale, and left out ({_names(runs)}): {cause}."
            for cause, runs in self.stale.items()
        ]
        if self.unverified:
            notices.append(
                f"{_count(self.unverified)} unverified ({_names(self.unverified)}): these "
                "rows don't record which code made them. To check them, train into another folder."
            )
        if self.asked and not self.done and not self.stale:
            notices.append(
                f"Found no row of this study in {', '.join(map(str, self.folders))}. "
                "Train its runs with train=True, or set results_dir or protocol. The project's own "
                "rows are in a clone, and in the folder that `parcus init FOLDER` writes."
            )
        return notices


def known_models(models: str | Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(map(str, as_list(models))))
    unknown = [name for name in names if name not in MODELS]
    if unknown or not names:
        raise ValueError(
            f"Unknown models: {unknown or models!r}. For your own, give the file that defines "
            f"them as variants_file. Valid values: {', '.join(MODELS)}."
        )
    return names


def _count(runs: list[Run]) -> str:
    return "1 run is" if len(runs) == 1 else f"{len(runs):,} runs are"


def _names(runs: list[Run]) -> str:
    models = ", ".join(dict.fromkeys(run.model for run in runs))
    datasets = ", ".join(dict.fromkeys(run.dataset for run in runs))
    return f"{models} on {datasets}"


def _sources(datasets: PathLike | Sequence[PathLike]) -> dict[str, str | Path]:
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
                f"Unknown datasets: {datasets if given is None else given!r} is not the name of a "
                f"dataset, and there is no file {path}. Valid values: {', '.join(DATASETS)}, or "
                "a path."
            )
        if path.name in DATASETS or sources.setdefault(path.name, path) != path:
            raise ValueError(f"Another dataset is called {path.name!r} too. Rename {path}.")
    return sources


def _encoder(value: object) -> str:
    name = os.fspath(value) if isinstance(value, str | os.PathLike) else ""
    if not name or not (Path(name).is_dir() or re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name)):
        raise ValueError(f"encoder must be a Hugging Face name or a folder, not {value!r}.")
    return name


def _scheduler(value: object) -> str | int | None:
    if value is None or str(value).lower() in ("", "none"):
        return None
    if str(value).isdecimal() and int(str(value)) > 0:
        return int(str(value))
    if isinstance(value, str) and re.fullmatch(r"\S+:\d+", value):
        return value
    raise ValueError(
        "scheduler must be None, a number of local workers, or a Dask scheduler's address "
        f"such as 'tcp://127.0.0.1:8786', not {value!r}."
    )
