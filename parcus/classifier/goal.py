"""What the user asks of the predictions that pass without review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from parcus.classifier.io.reconcile import respelt
from parcus.data.example import Label

ACCURACY = 0.95
Recall = Mapping[Label, float] | None  # the share of a class to predict or to send to review


@dataclass(frozen=True)
class Goal:
    accuracy: float = ACCURACY
    recall: Recall = None

    def __post_init__(self) -> None:
        if not _is_share(self.accuracy):
            raise ValueError(f"accuracy must be a share, such as 0.95, not {self.accuracy!r}.")
        recall = {} if self.recall is None else self.recall
        if not (isinstance(recall, Mapping) and all(map(_is_share, recall.values()))):
            example = '{"fraud": 0.9}'
            raise ValueError(f"recall must map classes to shares, as in {example}, not {recall!r}.")

    def check_classes(self, classes: Sequence[Label]) -> None:
        if unknown := [name for name in self.recall or () if respelt(name, classes) not in classes]:
            raise ValueError(f"recall names {unknown}, but the classes are {list(classes)}.")

    def recall_by_column(self, classes: Sequence[Label]) -> dict[int, float]:
        recall = {respelt(name, classes): share for name, share in (self.recall or {}).items()}
        return {column: recall[name] for column, name in enumerate(classes) if name in recall}


def _is_share(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) <= 1
