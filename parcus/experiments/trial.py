"""What a recipe gets (one split's data) and what it gives back (scores)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from functools import lru_cache
from statistics import fmean
from typing import Any, ClassVar, Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from parcus.data.benchmark import Benchmark, Parts
from parcus.data.example import Example
from parcus.encoding.cache import VectorCache, in_memory
from parcus.encoding.encoder import Encoder, Layers, load_encoder
from parcus.encoding.pretrained import Pretrained, load_pretrained
from parcus.encoding.tokens import Tokens
from parcus.experiments.decisions import pack_decisions
from parcus.models.texts import Texts
from parcus.training import search
from parcus.training.search import Choice


@dataclass(frozen=True)
class Outcome:
    """Scores are percentages. `score` is the one reported, on the test set."""

    score: float | None = None
    validation: float | None = None
    chosen: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    # The smooth numbers behind the scores. No row keeps them, but they make a probe sharp.
    logits: Tensor | None = field(default=None, compare=False)
    # The predicted classes behind `score`, and those of the best run: models × test texts.
    decisions: Tensor | None = field(default=None, compare=False)
    best_run_decisions: Tensor | None = field(default=None, compare=False)
    weights: dict[str, Tensor] | None = field(default=None, compare=False)  # stored beside the row

    def recorded(self, trial: "Trial") -> dict[str, Any]:
        record = {x.name: getattr(self, x.name) for x in fields(self) if x.compare}
        if self.weights:
            record["weights"] = safetensors.torch.save(self.weights)
        if self.decisions is not None and trial.benchmark.metric == "f1":
            labels = labels_of(trial.parts.test)
            record["decisions"] = {
                "count": len(labels),
                "labels": pack_decisions(labels),
                "reported": [pack_decisions(one) for one in self.decisions],
            }
            if self.best_run_decisions is not None:
                record["decisions"]["best_run"] = [pack_decisions(self.best_run_decisions[0])]
        return record


@dataclass(frozen=True)
class Trial:
    benchmark: Benchmark
    parts: Parts
    split: int
    seed: int  # derived from the run's seed, size and split
    encoder_name: str
    layers: Layers
    device: str
    fast: bool = True  # False trains with the plain loop
    prose: bool = False  # see `Encoder`

    @property
    def classes(self) -> int:
        return len(self.benchmark.classes)

    @property
    def encoder(self) -> Encoder:
        return load_encoder(self.encoder_name, self.layers, self.device, self.prose)

    def pretrained(self) -> Pretrained:
        """The encoder's tokenizer, and a network of its own to fine-tune."""
        return load_pretrained(self.encoder_name)

    def texts(
        self, examples: Sequence[Example], masked: bool = False, shared: bool = False
    ) -> Texts:
        """Token vectors. `masked` leaves out the sentences that lack either SPOUSE name.

        Sets that are `shared` between splits stay in memory for the next run.
        """
        shared |= examples is self.parts.test or examples is self.benchmark.load().validation
        masked = masked and self.benchmark.relevant_lines is not None
        load = _load if shared else _load.__wrapped__
        return load(tuple(examples), self.benchmark, self.encoder, masked)

    def labels(self, examples: Sequence[Example]) -> Tensor:
        """Class numbers or, where a text can have several, texts × classes."""
        if not self.benchmark.is_multilabel:
            return labels_of(examples)
        return torch.tensor([[c in x.label for c in range(self.classes)] for x in examples])

    def score(self, examples: Sequence[Example], predictions: ArrayLike) -> float:
        return search.score(self.benchmark.metric, self.labels(examples), predictions, self.classes)

    def select(
        self,
        validation: Sequence[Example],
        logits: Tensor,
        thresholds: Sequence[float | None] = (None,),
        runs: int = 1,
    ) -> Choice:
        labels = labels_of(validation)
        return search.select(logits, labels, self.benchmark.metric, thresholds, runs)


@dataclass(frozen=True)
class Recipe:
    """A way to get an outcome from a trial. Its fields are all the settings that matter."""

    revision: ClassVar[int] = 1  # raising it makes all rows stale, for a change that no probe sees
    uses_encoder: ClassVar[bool] = True
    prose: ClassVar[bool] = False  # the paper's models encode each line alone
    takes_multilabel: ClassVar[bool] = False

    def run(self, trial: Trial) -> Outcome:
        raise NotImplementedError

    def probe(self, trial: Trial) -> Outcome:
        """`run` on made-up data. A slow recipe shortens itself here."""
        return self.run(trial)

    def sizes(self, benchmark: Benchmark, asked: Sequence[int] | None) -> Sequence[int]:
        """The training sizes to run: none if it doesn't suit the data, 0 if it doesn't train."""
        return asked or benchmark.sizes

    def layers(self, encoder: str) -> Layers:
        return "mean"

    def under(self, protocol: str) -> Self:
        return self

    def to_encode(self, parts: Parts) -> list[Example]:
        """The examples whose token vectors `run` will ask for."""
        return [*parts.train, *parts.validation, *parts.test] if self.uses_encoder else []

    def settings(self) -> dict[str, Any]:
        """A keyword-only field at its default is left out, so adding one keeps the old rows."""
        settings = {"recipe": type(self).__name__, "revision": self.revision}
        for setting in fields(self):
            name, value = setting.name, getattr(self, setting.name)
            if setting.kw_only and value == setting.default:
                continue
            if isinstance(value, type):
                value = value.__name__
            settings[name] = asdict(value) if is_dataclass(value) else value  # type: ignore[arg-type]
        return settings


def labels_of(examples: Sequence[Example]) -> Tensor:
    return torch.tensor([example.label for example in examples])


def texts_of(examples: Sequence[Example]) -> list[str]:
    return [example.text for example in examples]


def mean_score(scores: Sequence[float]) -> float:
    return round(fmean(scores), 3)


def pack(
    examples: Sequence[Example], encoded: Sequence[Tokens], benchmark: Benchmark, masked: bool
) -> Texts:
    """Applies the benchmark's placeholders and, if `masked`, its sentence mask."""
    vectors, marks, ids = [], [], []
    for example, tokens in zip(examples, encoded, strict=True):
        kept: slice | NDArray[np.bool_] = slice(None)
        if masked and benchmark.relevant_lines:
            kept = tokens.within(benchmark.relevant_lines(example.text))
        x = tokens.vectors
        if benchmark.placeholders:
            x = x.copy()
            x[tokens.within(benchmark.placeholders(example.text))] = 0
        vectors.append(torch.from_numpy(x[kept]))
        marks.append(torch.from_numpy(tokens.marked(example.highlights)[kept]))
        ids.append(torch.from_numpy(tokens.ids[kept]))
    return Texts.pack(vectors, marks, ids)


@lru_cache(maxsize=2)
def _load(
    examples: tuple[Example, ...], benchmark: Benchmark, encoder: Encoder, masked: bool
) -> Texts:
    cache = in_memory(encoder) if benchmark.is_private else VectorCache(encoder)
    return pack(examples, cache.encode(texts_of(examples)), benchmark, masked)
