"""One run: what names it, and how it becomes a row."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from parcus.data.benchmark import Parts
from parcus.data.registry import DATASETS
from parcus.devices import resolve_device
from parcus.encoding.encoder import Layers, load_encoder
from parcus.encoding.names import BERT
from parcus.encoding.names import MINILM as MINILM
from parcus.experiments.registry import MODELS
from parcus.experiments.trial import Recipe, Trial
from parcus.files import derive_seed, digest

Row = dict[str, Any]

_ONE_AT_A_TIME = threading.Lock()  # thread counts and torch's generator belong to the process


@dataclass(frozen=True)
class Run:
    dataset: str
    model: str
    train_size: int  # 0 for a model that needs no training
    split: int = 0
    seed: int = 0
    protocol: str = "cpu"
    encoder: str = BERT  # empty for a model that uses none

    @cached_property
    def recipe(self) -> Recipe:
        return MODELS[self.model].under(self.protocol)

    @property
    def layers(self) -> Layers:
        return self.recipe.layers(self.encoder)

    @cached_property
    def settings(self) -> str:
        """Changes with the recipe, and with the contents of an encoder given as a folder."""
        is_folder = self.encoder and Path(self.encoder).is_dir()
        contents = load_encoder(self.encoder, self.layers).fingerprint if is_folder else None
        return digest(self.recipe.settings(), contents)[:12]

    def identity(self) -> Row:
        return asdict(self) | {"settings": self.settings}

    def parts(self) -> Parts:
        return DATASETS[self.dataset].draw(self.train_size, self.split, self.seed)

    def execute(self, device: str = "cpu") -> Row:
        seed = derive_seed(self.seed, self.dataset, self.train_size, self.split)
        benchmark, layers = DATASETS[self.dataset], self.layers
        kind = resolve_device(device).type
        clock = time.thread_time if kind == "cpu" else time.perf_counter  # other jobs don't count
        with _ONE_AT_A_TIME, _one_thread():
            trial = Trial(benchmark, self.parts(), self.split, seed, self.encoder, layers, device)
            if self.recipe.to_encode(trial.parts):
                _ = trial.encoder.fingerprint  # loading is no part of the time taken
            start = clock()
            outcome = self.recipe.run(trial)
            seconds = round(clock() - start, 2)
        return self.identity() | {"device": kind, "seconds": seconds} | asdict(outcome)


@contextmanager
def _one_thread() -> Iterator[None]:
    """So a row doesn't depend on the number of cores. Runs go side by side instead."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)
