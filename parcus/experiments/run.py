"""One run: what names it, and how it becomes a row."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from parcus._utils.devices import one_thread, resolve_device
from parcus._utils.files import derive_seed, digest
from parcus.data.benchmark import Benchmark, Parts
from parcus.data.registry import DATASETS
from parcus.encoding.encoder import Layers, load_encoder
from parcus.encoding.names import BERT
from parcus.experiments.registry import MODELS, PROTOCOLS
from parcus.experiments.trial import Recipe, Trial

Row = dict[str, Any]
NAMING = ("dataset", "model", "train_size", "split", "seed", "protocol", "encoder")


@dataclass(frozen=True)
class Run:
    dataset: str
    model: str
    train_size: int  # 0 for a model that needs no training
    split: int = 0
    seed: int = 0
    protocol: str = "paper"
    encoder: str = BERT  # empty for a model that uses none
    own_data: Benchmark | None = field(default=None, compare=False, repr=False)  # a user's file

    @property
    def benchmark(self) -> Benchmark:
        return self.own_data or DATASETS[self.dataset]

    @cached_property
    def recipe(self) -> Recipe:
        """Once looked up, it travels with the run, also to a worker whose registry lacks it."""
        return MODELS[self.model].under(self.protocol)

    @property
    def layers(self) -> Layers:
        return self.recipe.layers(self.encoder)

    @cached_property
    def settings(self) -> str:
        return self.hash_settings()

    def hash_settings(self) -> str:
        """Changes with the recipe, and with the contents of an encoder given as a folder."""
        contents = None
        if self.encoder_is_folder:
            contents = load_encoder(self.encoder, self.layers, prose=self.recipe.prose).fingerprint
        return digest(self.recipe.settings(), contents)[:12]

    @property
    def encoder_is_folder(self) -> bool:
        return bool(self.encoder) and Path(self.encoder).is_dir()

    @cached_property
    def equivalents(self) -> list["Run"]:
        """The same run under other protocols that change nothing in it. Their rows count too."""
        others = [replace(self, protocol=name) for name in PROTOCOLS if name != self.protocol]
        return [run for run in others if run.recipe == self.recipe]

    def name(self) -> Row:
        return {name: getattr(self, name) for name in NAMING}

    def identity(self) -> Row:
        return self.name() | {"settings": self.settings}

    def parts(self) -> Parts:
        return self.benchmark.draw(self.train_size, self.split, self.seed)

    def execute(self, device: str = "cpu") -> Row:
        device_type = resolve_device(device).type
        # On a CPU, the time that other jobs take doesn't count.
        clock = time.thread_time if device_type == "cpu" else time.perf_counter
        # On one thread, a row doesn't depend on the number of cores. Runs go in parallel instead.
        with one_thread():
            trial = Trial(
                benchmark=self.benchmark,
                parts=self.parts(),
                split=self.split,
                seed=derive_seed(self.seed, self.dataset, self.train_size, self.split),
                encoder_name=self.encoder,
                layers=self.layers,
                device=device,
                prose=self.recipe.prose,
            )
            if self.recipe.to_encode(trial.parts):
                _ = trial.encoder.fingerprint  # loading is no part of the time taken
            start = clock()
            outcome = self.recipe.run(trial)
            seconds = round(clock() - start, 2)
        cost = {"device": device_type, "seconds": seconds}
        return self.identity() | cost | outcome.recorded(trial)
