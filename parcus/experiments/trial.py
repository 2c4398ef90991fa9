"""What a recipe gets (one split's data) and what it gives back (scores)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from statistics import fmean
from typing import Any, ClassVar, Self

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from parcus.data.benchmark import Benchmark, Parts
from parcus.data.example import Example
from parcus.encoding.cache import VectorCache
from parcus.encoding.encoder import Encoder, Layers, load_encoder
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


@dataclass(frozen=True)
class Trial:
    benchmark: Benchmark
    parts: Parts
    split: int
    seed: int  # derived from the run's seed, size and split
    encoder_name: str
    layers: Layers
    device: str

    @property
    def classes(self) -> int:
        return len(self.benchmark.classes)

    @property
    def encoder(self) -> Encoder:
        return load_encoder(self.encoder_name, self.layers, self.device)

    def texts(
        self, examples: Sequence[Example], masked: bool = False, shared: bool = False
    ) -> Texts:
        """Token vectors. `masked` leaves out the sentences that lack either SPOUSE name.

        Sets that are `shared` between splits stay in memory for the next run.
        """
        shared |= examples is self.parts.test or examples is self.benchmark.load().validation
        masked = masked and self.benchmark.relevant_lines is not None
        pack = _pack if shared else _pack.__wrapped__
        return pack(tuple(examples), self.benchmark, self.encoder, masked)

    def score(self, examples: Sequence[Example], predictions: ArrayLike) -> float:
        return search.score(self.benchmark.metric, labels_of(examples), predictions, self.classes)

    def select(
        self,
        validation: Sequence[Example],
        logits: Tensor,
        thresholds: Sequence[float | None] = (None,),
    ) -> Choice:
        return search.select(logits, labels_of(validation), self.benchmark.metric, thresholds)


@dataclass(frozen=True)
class Recipe:
    """A way to get an outcome from a trial. Its fields are all the settings that matter."""

    revision: ClassVar[int] = 1  # raise it when the code computes something else
    uses_encoder: ClassVar[bool] = True
    trains: ClassVar[bool] = True

    def run(self, trial: Trial) -> Outcome:
        raise NotImplementedError

    def layers(self, encoder: str) -> Layers:
        return "mean"

    def under(self, protocol: str) -> Self:
        return self

    def to_encode(self, parts: Parts) -> list[Example]:
        """The examples whose token vectors `run` will ask for."""
        return [*parts.train, *parts.validation, *parts.test] if self.uses_encoder else []

    def settings(self) -> dict[str, Any]:
        fields = {k: getattr(v, "__name__", v) for k, v in asdict(self).items()}
        return {"recipe": type(self).__name__, "revision": self.revision, **fields}


def labels_of(examples: Sequence[Example]) -> Tensor:
    return torch.tensor([example.label for example in examples])


def texts_of(examples: Sequence[Example]) -> list[str]:
    return [example.text for example in examples]


def mean_score(scores: Sequence[float]) -> float:
    return round(fmean(scores), 3)


@lru_cache(maxsize=2)
def _pack(
    examples: tuple[Example, ...], benchmark: Benchmark, encoder: Encoder, masked: bool
) -> Texts:
    vectors, marks, ids = [], [], []
    encoded = VectorCache(encoder).encode([example.text for example in examples])
    for example, tokens in zip(examples, encoded, strict=True):
        kept: Any = slice(None)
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
