"""One run: what names it, and how it becomes a row."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from parcus.data.benchmark import Benchmark, Parts
from parcus.data.registry import DATASETS
from parcus.devices import one_thread, resolve_device
from parcus.encoding.encoder import Layers, load_encoder
from parcus.encoding.names import BERT
from parcus.encoding.names import MINILM as MINILM
from parcus.experiments.registry import MODELS
from parcus.experiments.trial import Recipe, Trial
from parcus.files import derive_seed, digest

Row = dict[str, Any]
NAMING = ("dataset", "model", "train_size", "split", "seed", "protocol", "encoder")


@dataclass(frozen=True)
class Run:
    dataset: str
    model: str
    train_size: int  # 0 for a model that needs no training
    split: int = 0
    seed: int = 0
    protocol: str = "cpu"
    encoder: str = BERT  # empty for a model that uses none
    own_data: Benchmark | None = field(default=None, compare=False, repr=False)  # a user's file

    @property
    def benchmark(self) -> Benchmark:
        return self.own_data or DATASETS[self.dataset]

    @cached_property
    def recipe(self) -> Recipe:
        return MODELS[self.model].under(self.protocol)

    @property
    def layers(self) -> Layers:
        return self.recipe.layers(self.encoder)

    @cached_property
    def recipe_digest(self) -> str:
        return digest(self.recipe.settings(), None)[:12]

    @cached_property
    def settings(self) -> str:
        """Changes with the recipe, and with the contents of an encoder given as a folder."""
        if not self.encoder or not Path(self.encoder).is_dir():
            return self.recipe_digest
        contents = load_encoder(self.encoder, self.layers, prose=self.recipe.prose).fingerprint
        return digest(self.recipe.settings(), contents)[:12]

    def name(self) -> Row:
        return {name: getattr(self, name) for name in NAMING}

    def identity(self) -> Row:
        return self.name() | {"settings": self.settings}

    def parts(self) -> Parts:
        return self.benchmark.draw(self.train_size, self.split, self.seed)

    def execute(self, device: str = "cpu") -> Row:
        seed = derive_seed(self.seed, self.dataset, self.train_size, self.split)
        kind = resolve_device(device).type
        clock = time.thread_time if kind == "cpu" else time.perf_counter  # other jobs don't count
        # On one thread, a row doesn't depend on the number of cores. Runs go side by side instead.
        with one_thread():
            parts = self.parts()
            how = (self.split, seed, self.encoder, self.layers, device)
            trial = Trial(self.benchmark, parts, *how, prose=self.recipe.prose)
            if self.recipe.to_encode(parts):
                _ = trial.encoder.fingerprint  # loading is no part of the time taken
            start = clock()
            outcome = self.recipe.run(trial)
            seconds = round(clock() - start, 2)
        return self.identity() | {"device": kind, "seconds": seconds} | outcome.recorded()
