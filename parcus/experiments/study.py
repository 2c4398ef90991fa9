"""The runs that a notebook's parameters name."""

import inspect
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.devices import resolve_device
from parcus.experiments.registry import MODELS, PROTOCOLS
from parcus.experiments.run import BERT, Run
from parcus.experiments.scheduling import complete
from parcus.experiments.store import RowStore
from parcus.files import PathLike
from parcus.parameters import as_choices, as_flag, as_list, as_whole

COLUMNS = [
    *("dataset", "model", "train_size", "split", "seed", "protocol", "encoder", "settings"),
    *("device", "seconds", "score", "validation", "chosen", "details"),
]
_FURTHER_SIZES = {("spouse", "ngram-logreg"): (3000, 10000)}


class Study:
    """Checks its parameters at once. Any may come as text, as papermill's `-p` passes them.

    `train_sizes` of None means each dataset's usual sizes. The `results_dir` "reports" is the
    project's own; any other is taken from the current folder.
    """

    def __init__(
        self,
        datasets: str | Sequence[str],
        models: str | Sequence[str],
        train_sizes: str | int | Sequence[int] | None = None,
        splits: int | str = 10,
        seed: int | str = 0,
        protocol: str = "cpu",
        encoder: str = BERT,
        device: str = "auto",
        results_dir: PathLike = "reports",
        scheduler: str | int | None = None,
        train: bool | str = False,
    ) -> None:
        self.datasets = as_choices("datasets", datasets, DATASETS)
        self.models = as_choices("models", models, MODELS)
        sizes = [as_whole("train_sizes", size, 2) for size in as_list(train_sizes)]
        self.train_sizes = sorted(set(sizes)) or None
        self.splits, self.seed = as_whole("splits", splits, 1), as_whole("seed", seed, 0)
        if protocol not in PROTOCOLS:
            raise ValueError(
                f"Unknown protocol {protocol!r}. Valid values: {', '.join(PROTOCOLS)}."
            )
        if not isinstance(encoder, str) or not encoder.strip():
            raise ValueError(f"encoder must be a Hugging Face name or a folder, not {encoder!r}.")
        resolve_device(device)
        self.protocol, self.encoder, self.device = protocol, encoder, device
        self.results_dir = results_folder(results_dir)
        self.scheduler, self.train = _scheduler(scheduler), as_flag("train", train)
        self.store = RowStore(self.results_dir)

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], **fixed: Any) -> "Study":
        """Takes from a notebook's `globals()` the names that a study has."""
        names = inspect.signature(cls).parameters
        return cls(**{name: parameters[name] for name in names if name in parameters} | fixed)

    def but(self, **changes: Any) -> "Study":
        return Study(**{k: v for k, v in vars(self).items() if k != "store"} | changes)

    def sizes(self, dataset: str, model: str) -> Sequence[int]:
        if not MODELS[model].trains:  # the regular expressions, which are written for SPOUSE
            return [0] if dataset == "spouse" else []
        usual = DATASETS[dataset].sizes + _FURTHER_SIZES.get((dataset, model), ())
        return self.train_sizes or usual

    def runs(self) -> list[Run]:
        """Split by split, so that an unfinished table fills evenly."""
        return [
            Run(dataset, model, size, split, self.seed, self.protocol, encoder)
            for split in range(self.splits)
            for dataset in self.datasets
            for model in self.models
            for encoder in [self.encoder if MODELS[model].uses_encoder else ""]
            for size in self.sizes(dataset, model)
            if size or not split
        ]

    def rows(self, progress: bool = True) -> pd.DataFrame:
        """The rows that exist, after training the missing ones if `train` is true."""
        runs = self.runs()
        found = {run: self.store.read(run) for run in runs}
        if self.train:
            complete(runs, self.store, self.device, self.scheduler, progress)
        rows = [row for run in runs if (row := found[run] or self.train and self.store.read(run))]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"score": float, "seconds": float})

    def missing(self) -> list[Run]:
        return [run for run in self.runs() if not self.store.has(run)]


class Progress(NamedTuple):
    done: int
    asked: int
    core_minutes: float

    @classmethod
    def of(cls, studies: Iterable[Study]) -> "Progress":
        """A run that several studies name counts once."""
        rows = {run: study.store.read(run) for study in studies for run in study.runs()}
        seconds = [row["seconds"] for row in rows.values() if row]
        return cls(len(seconds), len(rows), sum(seconds) / 60)


def project_root() -> Path:
    """The clone that holds the current folder or this package; failing both, the current folder."""
    here = Path.cwd()
    for folder in (here, *here.parents, Path(__file__).parents[2]):
        if (folder / "notebooks").is_dir() and (folder / "parcus").is_dir():
            return folder
    return here


def results_folder(results_dir: PathLike) -> Path:
    if not isinstance(results_dir, str | os.PathLike) or not str(results_dir):
        raise ValueError(f"results_dir must be the path of a folder, not {results_dir!r}.")
    if results_dir == "reports":
        return project_root() / "reports"
    folder = Path(results_dir).expanduser().absolute()
    if folder.is_file():
        raise ValueError(f"results_dir must be a folder, but {folder} is a file.")
    return folder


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
