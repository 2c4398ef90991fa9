"""A recipe's probe: a very short run on made-up data, summarised in eight numbers.

A change to what the recipe computes changes them. Refactoring, or another processor, doesn't.
Rows store them, so the made-up data and the summary must never change.
"""

import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import SupportsFloat, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from parcus._utils.devices import CPU, one_thread, seeded
from parcus._utils.files import derive_seed
from parcus.data.benchmark import Benchmark, Parts
from parcus.data.example import Example
from parcus.data.spouse import Couple
from parcus.encoding.cache import MemoryCache
from parcus.encoding.encoder import Encoder, Layers
from parcus.encoding.pretrained import Pretrained
from parcus.encoding.toy import WORDS, load_toy, toy_encoder
from parcus.experiments.trial import Recipe, Trial, pack, texts_of
from parcus.models.texts import Texts

Probe = list[float] | str  # the numbers, or the error that the run ended in
Item = TypeVar("Item")

TOLERANCE = 2e-4
TRAIN_SIZE = 20
_FILLERS, _CUES = WORDS[:12], (WORDS[12:15], WORDS[15:18], WORDS[18:])


class Prober:
    """Its probes share the made-up texts' vectors. After a change to the code, make a new one."""

    def __init__(self) -> None:
        self._vectors: dict[tuple[Layers, bool], MemoryCache] = {}

    def probe(self, recipe: Recipe, benchmark: Benchmark, layers: Layers) -> Probe:
        try:
            with one_thread(), seeded(0, CPU), warnings.catch_warnings(action="ignore"):
                outcome = recipe.probe(self._trial(benchmark, layers, recipe.prose))
        except Exception as error:
            return f"{type(error).__name__}: {error}"[:200]
        recorded = [outcome.score, outcome.validation, outcome.chosen, outcome.details]
        logits = torch.empty(0) if outcome.logits is None else outcome.logits.detach().flatten()
        return _summary(list(_numbers(recorded))) + _summary(logits.numpy())

    def _trial(self, benchmark: Benchmark, layers: Layers, prose: bool) -> Trial:
        """Uses the benchmark's metric, masks and way of drawing a split."""
        classes = benchmark.classes[: len(_CUES)]
        parts = _parts(len(classes), couples=benchmark.placeholders is not None)
        toy = replace(
            benchmark,
            classes=classes,
            load=lambda: parts,
            unseen_test_rows=None,
            development=None,
            descriptions=lambda: [" ".join(cues) for cues in _CUES[: len(classes)]],
            out_of_scope=benchmark.out_of_scope and (lambda _part: list(map(Example, _FILLERS))),
        )
        if (layers, prose) not in self._vectors:
            self._vectors[layers, prose] = MemoryCache(toy_encoder(layers, prose))
        return _ToyTrial(
            benchmark=toy,
            parts=_multilabel(parts) if toy.is_multilabel else toy.draw(TRAIN_SIZE, 0, 0),
            split=0,
            seed=0,
            encoder_name="",
            layers=layers,
            device="cpu",
            fast=False,
            prose=prose,
            vectors=self._vectors[layers, prose],
        )


def probes_agree(first: Probe, second: Probe) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    return np.allclose(first, second, rtol=0, atol=TOLERANCE)


@dataclass(frozen=True)
class _ToyTrial(Trial):
    vectors: MemoryCache = field(kw_only=True)

    def pretrained(self) -> Pretrained:
        return load_toy()

    @property
    def encoder(self) -> Encoder:
        return self.vectors.encoder

    def texts(
        self, examples: Sequence[Example], masked: bool = False, shared: bool = False
    ) -> Texts:
        return pack(examples, self.vectors.encode(texts_of(examples)), self.benchmark, masked)


@cache
def _parts(classes: int, couples: bool) -> Parts:
    examples = [_example(number, number % classes) for number in range(102)]
    if couples:
        examples = [Couple(e.text, e.label, e.highlights, e.text, ("Al", "Bo")) for e in examples]
    return Parts(examples[:42], examples[42:66], examples[66:])


def _multilabel(parts: Parts) -> Parts:
    """A text has the class of each cue that it holds."""

    def relabelled(example: Example) -> Example:
        labels = [c for c, cues in enumerate(_CUES) if any(cue in example.text for cue in cues)]
        return replace(example, label=tuple(labels))

    sets = (parts.train[:TRAIN_SIZE], parts.validation, parts.test)
    return Parts(*(list(map(relabelled, examples)) for examples in sets))


def _example(number: int, label: int) -> Example:
    """Fillers around a cue, which in one text of five is another class's."""

    def pick(choices: Sequence[Item], purpose: object) -> Item:
        return choices[derive_seed(number, purpose) % len(choices)]

    cue = pick(_CUES[label - 1 if number % 5 == 4 else label], "cue")
    length = 560 if number == 70 else pick((1, 2, 4, 7), "length")  # one is longer than any window
    fillers = [pick(_FILLERS, place) for place in range(length)]
    for last_of_sentence in range(49, length, 50):
        fillers[last_of_sentence] += "."
    names = pick(("Alex, Chris", "Alex, Chris", "Alex\nChris"), "names")
    start = f"{names} {' '.join(fillers)} "
    text = start + cue + pick((".", " again.", "\nthe town was fair"), "end")
    on_cue = (len(start), len(start) + len(cue))
    choices = [(), (on_cue,), (on_cue,), ((6, on_cue[1]),), ((4, len(text)),), ((0, len(text)),)]
    return Example(text, label, pick(choices, "highlights"))


def _numbers(value: object) -> Iterator[float]:
    if isinstance(value, Mapping):
        value = list(value.values())
    elif isinstance(value, list) and all(isinstance(item, int) for item in value):
        value = len(value)  # a histogram: rounding can move one of its counts
    if isinstance(value, list | tuple):
        for item in value:
            yield from _numbers(item)
    elif isinstance(value, str):
        yield zlib.crc32(value.encode()) % 1000
    elif isinstance(value, SupportsFloat):
        yield float(value)


def _summary(numbers: ArrayLike) -> list[float]:
    """Four sums with scattered signs, to which every number contributes and none dominates."""
    values = np.arcsinh(np.nan_to_num(np.asarray(numbers, float)))
    signs = np.cos(np.outer([1, 2, 3, 4], np.arange(1, len(values) + 1) ** 2))
    return (signs @ values / np.sqrt(max(1, len(values)))).round(5).tolist()
