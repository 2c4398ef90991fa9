"""A dataset with its metric, and the balanced splits drawn from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from parcus._utils.files import shuffled
from parcus.data.example import Example, Span

Metric = Literal["f1", "accuracy", "macro-f1", "micro-f1"]
METRIC_NAMES = {"f1": "F1", "accuracy": "accuracy", "macro-f1": "macro-F1", "micro-f1": "micro-F1"}


@dataclass(frozen=True)
class Parts:
    """Labels are class indices, or tuples of them where a text can have several.

    Without `validation`, each split draws its own from `train`.
    """

    train: Sequence[Example]
    validation: Sequence[Example]
    test: Sequence[Example]


@dataclass(frozen=True)
class Benchmark:
    title: str
    classes: tuple[str, ...]
    metric: Metric
    sizes: tuple[int, ...]
    load: Callable[[], Parts]
    placeholders: Callable[[str], list[Span]] | None = None  # words whose vectors are zeroed
    relevant_lines: Callable[[str], list[Span]] | None = None  # the sentence mask
    highlighted_first: bool = False
    unseen_test_rows: Callable[[], list[int]] | None = None  # where some repeat training rows
    development: Callable[[], Sequence[Example]] | None = None  # where there is no validation set
    about: str = ""  # for a reader who meets it for the first time
    descriptions: Callable[[], Sequence[str]] | None = None  # of the classes, if not their names
    out_of_scope: Callable[[str], Sequence[Example]] | None = None  # for "validation" or "test"
    test_counts: tuple[int, ...] | None = None  # of each class, where loading needs a download
    is_private: bool = False  # a user's texts, whose vectors stay off the disk

    @property
    def metric_name(self) -> str:
        return METRIC_NAMES[self.metric]

    @property
    def is_multilabel(self) -> bool:
        return self.metric == "micro-f1"

    @property
    def chance(self) -> float:
        """The test score of guessing each class equally often, in percent."""
        labels = range(len(self.classes))
        counts = self.test_counts or [[x.label for x in self.load().test].count(c) for c in labels]
        recall = 1 / len(self.classes)
        precisions = [count / sum(counts) for count in counts]
        f1 = [2 * precision * recall / (precision + recall) for precision in precisions]
        return 100 * {"accuracy": recall, "f1": f1[-1], "macro-f1": fmean(f1)}[self.metric]

    def draw(self, size: int, split: int, seed: int) -> Parts:
        """A balanced training set. Within a split, each size contains the smaller ones."""
        parts = self.load()
        queues = self._shuffled(parts.train, split, seed)
        if self.highlighted_first:
            queues = [sorted(queue, key=lambda e: not e.highlights) for queue in queues]
        train = self._take(queues, size)
        if parts.validation:
            return Parts(train, parts.validation, parts.test)
        used = {example.text for example in train}
        rest = [[e for e in reversed(queue) if e.text not in used] for queue in queues]
        return Parts(train, self._take(rest, size), parts.test)

    def subsample(
        self, examples: Sequence[Example], size: int, split: int, seed: int
    ) -> list[Example]:
        return self._take(self._shuffled(examples, split, seed), size)

    def _shuffled(self, examples: Sequence[Example], split: int, seed: int) -> list[list[Example]]:
        order = shuffled(len(examples), seed, split)
        return [
            [examples[i] for i in order if examples[i].label == label]
            for label in range(len(self.classes))
        ]

    def _take(self, queues: list[list[Example]], size: int) -> list[Example]:
        """One of each class in turn; the others fill up once a class runs out."""
        turns = range(min(size, max(map(len, queues))))
        taken = [queue[turn] for turn in turns for queue in queues if turn < len(queue)][:size]
        if len(taken) < size:
            raise ValueError(
                f"{self.title} has only {len(taken)} examples left for a set of {size}. "
                f"Its usual training sizes are {list(self.sizes)}."
            )
        return taken
