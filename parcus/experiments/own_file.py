"""A user's file as a benchmark: its split, its metric, and the sizes that it allows."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from parcus._utils import hooks
from parcus._utils.files import digest
from parcus.data.benchmark import Benchmark, Parts
from parcus.data.example import Example, Label

SIZES_PER_CLASS = (5, 10, 25, 50, 100)
LARGEST_SIZE = 300  # as in the paper
EVEN = 1.25  # accuracy suits classes of which none is more than this times another
THIRDS = 3  # of a class: one to test on, and up to one each to train and to validate on


@dataclass(frozen=True)
class OwnFile(Benchmark):
    class_sizes: tuple[int, ...] = ()

    def check_size(self, size: int) -> None:
        classes = len(self.classes)
        if size < classes:
            raise ValueError(
                f"{self.title} has {classes} classes, so a training set needs at least {classes} "
                f"examples, not {size}."
            )
        needed = THIRDS * math.ceil(size / classes)
        counts = zip(self.classes, self.class_sizes, strict=True)
        short = [f"{name!r} has {count}" for name, count in counts if count < needed]
        if short:
            largest = min(self.class_sizes) // THIRDS * classes
            advice = f" The largest size that it allows is {largest}." if largest else ""
            raise ValueError(
                f"{self.title} is too small for a training size of {size}. That needs {needed} "
                f"different labelled texts of each class, {needed * classes} in all, to train, "
                f"validate and test on; but {', '.join(short[:5])}.{advice}"
            )

    def describe(self) -> str:
        parts = self.load()
        highlighted = sum(bool(example.highlights) for example in parts.train)
        why = "about equally common" if self.metric == "accuracy" else "not equally common"
        return (
            f"{self.title} has {sum(self.class_sizes):,} different labelled texts in "
            f"{len(self.classes)} classes. A third of each class, {len(parts.test):,} texts picked "
            f"by a hash of the text, is the test set. From the other {len(parts.train):,}, of "
            f"which {highlighted:,} have highlights, each split draws a balanced training set, and "
            f"a validation set as large. The classes are {why}, so the score is {self.metric_name}."
        )


def load_file(path: Path) -> OwnFile:
    """Read again whenever the file has changed."""
    state = path.stat()
    return _load(path.resolve(), path.name, (state.st_size, state.st_mtime_ns, state.st_ctime_ns))


@lru_cache(maxsize=8)
def _load(path: Path, title: str, _state: object) -> OwnFile:
    examples = _distinct(hooks.read_examples(path), title)
    if any(isinstance(example.label, tuple) for example in examples):
        raise ValueError(
            f"{title} gives its texts lists of labels, and the paper's models take one per text. "
            "ParcusClassifier takes several."
        )
    classes = sorted({example.label for example in examples})
    if len(classes) < 2:
        raise ValueError(f"{title} needs labels of two classes or more, and has {len(classes)}.")
    train: list[Example] = []
    test: list[Example] = []
    class_sizes = []
    for number, label in enumerate(classes):
        of_class = [
            replace(example, label=number) for example in examples if example.label == label
        ]
        of_class.sort(key=lambda example: digest(example.text))  # so the rows' order doesn't matter
        test += of_class[: len(of_class) // THIRDS]
        train += of_class[len(of_class) // THIRDS :]
        class_sizes.append(len(of_class))
    own_file = OwnFile(
        title,
        tuple(map(str, classes)),
        "accuracy" if max(class_sizes) <= EVEN * min(class_sizes) else "macro-f1",
        _sizes(len(classes), min(class_sizes) // THIRDS),
        partial(Parts, train, (), test),
        is_private=True,
        class_sizes=tuple(class_sizes),
    )
    return replace(own_file, about=own_file.describe())


def _distinct(examples: Sequence[Example], title: str) -> list[Example]:
    """The labelled texts, once each, so that the test set has no copy of a training text."""
    labels: dict[str, set[Label]] = defaultdict(set)
    kept: dict[str, Example] = {}
    for example in sorted(examples, key=lambda example: example.highlights):
        if example.label is not None:
            labels[example.text].add(example.label)
            kept[example.text] = example
    conflicting = [text for text in kept if len(labels[text]) > 1]
    if conflicting:
        first = conflicting[0][:60]
        message = f"{title}: left out {len(conflicting)} texts with two labels, such as {first!r}."
        warnings.warn(message, stacklevel=2)
    return [example for text, example in kept.items() if len(labels[text]) == 1]


def _sizes(classes: int, most_per_class: int) -> tuple[int, ...]:
    allowed = [each * classes for each in SIZES_PER_CLASS if each <= most_per_class]
    smallest = max(1, min(SIZES_PER_CLASS[0], most_per_class)) * classes
    return tuple(size for size in allowed if size <= LARGEST_SIZE) or (smallest,)
