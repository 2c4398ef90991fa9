"""From each annotator's answer to one example per text."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest

from parcus.classifier.io import limits
from parcus.classifier.io.log import Log, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.spans import tidy_marks
from parcus.data.example import Example, Label, Mark, Span, classes_in, label_set


@dataclass(frozen=True)
class Vote:
    row: int
    text: str
    label: Label = None
    spans: list[Span] = field(default_factory=list)
    span_names: list[Label] = field(default_factory=list)  # of the first spans
    item: Hashable = None  # votes on the same item and text are merged; None stands alone
    is_sampled: bool = True
    is_random: bool = False


def as_text(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, dict | list):
        raise ValueError(
            f"the text is {brief(value)}, not a string. Choose with {Option('text_column')}"
        )
    if len(text := str(value)) > limits.TEXT_CHARACTERS:
        raise ValueError(limits.TOO_LONG)
    return text


def as_label(value: Label) -> Label:
    """A list becomes a tuple of classes."""
    if isinstance(value, list | tuple):
        return label_set(name for item in value for name in classes_in(as_label(item)))
    if isinstance(value, dict):
        raise ValueError(
            f"the label is {brief(value)}, not a class. Choose with {Option('label_column')}"
        )
    if isinstance(value, str):
        return unicodedata.normalize("NFC", " ".join(value.replace("\u200b", "").split())) or None
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    return value


def majority(votes: Iterable[Vote], log: Log) -> dict[int, Example]:
    """Examples by row."""
    items: dict[Hashable, list[Vote]] = defaultdict(list)
    for vote in votes:
        items[vote.row if vote.item is None else (vote.item, vote.text)].append(vote)
    examples = {}
    for on_item in log.through({on_item[0].row: on_item for on_item in items.values()}):
        row, text = on_item[0].row, on_item[0].text
        if not text.strip():
            log.note("Skipped for lack of a text", warn=True)
            continue
        labels = [vote.label for vote in on_item if vote.label is not None]
        is_multilabel = bool(labels) and isinstance(labels[0], tuple)
        label = _class_by_class(labels, log) if is_multilabel else _majority(labels, log)
        marks = [mark for vote in on_item for mark in _marks(vote, label)]
        examples[row] = Example.with_marks(
            text, label, tidy_marks(text, marks), on_item[0].is_sampled, on_item[0].is_random
        )
    return examples


def _majority(labels: list[Label], log: Log) -> Label:
    ranked = Counter(labels).most_common(2)
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        log.note("Left without a label, since the annotators' votes are tied", warn=True)
        return None
    if len(ranked) == 2:
        log.note("Took the majority's label")
    return ranked[0][0] if ranked else None


def _class_by_class(labels: list[tuple[Label, ...]], log: Log) -> tuple[Label, ...] | None:
    counts = Counter(name for label in labels for name in label)
    agreed = label_set(name for name, count in counts.items() if 2 * count > len(labels))
    if tied := [name for name, count in counts.items() if 2 * count == len(labels)]:
        log.note("Left out classes on which the annotators' votes are tied", tied, warn=True)
        return agreed or None
    if len(set(labels)) > 1:
        log.note("Took the majority's label")
    return agreed


def _marks(vote: Vote, label: Label) -> list[Mark]:
    """Those of its spans that support the majority's label."""
    if not isinstance(label, tuple):
        return [(span, None) for span in vote.spans if vote.label in (label, None)]
    voted = {folded(name): name for name in vote.label or label}
    marks: list[Mark] = []
    for span, name in zip_longest(vote.spans, vote.span_names[: len(vote.spans)]):
        named = [voted[key] for key in map(folded, classes_in(as_label(name))) if key in voted]
        meant = [name for name in named or voted.values() if name in label]
        is_for_all = not named and len(meant) == len(label)
        marks += [(span, None)] if is_for_all else [(span, name) for name in meant]
    return marks


def folded(label: Label) -> str:
    """Equal for the spellings of one class."""
    return unicodedata.normalize("NFKC", str(as_label(label))).casefold().removesuffix(".") or "."
