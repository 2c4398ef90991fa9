"""From each annotator's answer to one example a text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from parcus.data.example import Example, Mark, Span, classes_in, several
from parcus.reading import limits
from parcus.reading.log import Log, brief
from parcus.reading.spans import tidy_marks

_MISSING_MARK = re.compile(r"(?i)#?n/?a|nan|null|[-?]|#[a-z/0]+[!?]")
_WHOLE_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})([.,]0{1,2})?(e\+00)?")  # "007" is a name


@dataclass(frozen=True)
class Vote:
    row: int
    text: str
    label: Any = None
    spans: list[Span] = field(default_factory=list)
    span_names: list[Any] = field(default_factory=list)  # of the first spans
    item: Hashable = None  # votes on the same item and text are merged; None stands alone


def as_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, dict | list):
        raise ValueError(f"the text is {brief(value)}, not a string. Choose with text_column=")
    if len(text := str(value)) > limits.TEXT_CHARACTERS:
        raise ValueError(limits.TOO_LONG)
    return text


def as_label(value: Any) -> Any:
    """A list becomes a tuple of classes."""
    if isinstance(value, list | tuple):
        return several(name for item in value for name in classes_in(as_label(item)))
    if isinstance(value, dict):
        raise ValueError(f"the label is {brief(value)}, not a class. Choose with label_column=")
    if isinstance(value, str):
        return unicodedata.normalize("NFC", " ".join(value.replace("\u200b", "").split())) or None
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    return value


def tally(votes: Iterable[Vote], typed: bool, log: Log) -> dict[int, Example]:
    """Examples by row. `typed` is false where the file can't tell 1 from "1"."""
    items: dict[Hashable, list[Vote]] = defaultdict(list)
    for vote in _one_spelling(list(votes), typed, log):
        items[vote.row if vote.item is None else (vote.item, vote.text)].append(vote)
    examples = {}
    for own in log.through({own[0].row: own for own in items.values()}):
        row, text = own[0].row, own[0].text
        if not text.strip():
            log.note("Skipped for lack of a text", warn=True)
            continue
        labels = [vote.label for vote in own if vote.label is not None]
        is_several = bool(labels) and isinstance(labels[0], tuple)
        label = _class_by_class(labels, log) if is_several else _majority(labels, log)
        marks = [mark for vote in own for mark in _marks(vote, label)]
        examples[row] = Example.with_marks(text, label, tidy_marks(text, marks))
    return examples


def _majority(labels: list[Any], log: Log) -> Any:
    ranked = Counter(labels).most_common(2)
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        log.note("Left without a label, since the annotators' votes are tied", warn=True)
        return None
    if len(ranked) == 2:
        log.note("Took the majority's label")
    return ranked[0][0] if ranked else None


def _class_by_class(labels: list[tuple[Any, ...]], log: Log) -> tuple[Any, ...] | None:
    counts = Counter(name for label in labels for name in label)
    agreed = several(name for name, count in counts.items() if 2 * count > len(labels))
    if tied := [name for name, count in counts.items() if 2 * count == len(labels)]:
        log.note("Left out classes on which the annotators' votes are tied", tied, warn=True)
        return agreed or None
    if len(set(labels)) > 1:
        log.note("Took the majority's label")
    return agreed


def _marks(vote: Vote, label: Any) -> list[Mark]:
    """Those of its spans that speak for the label that won."""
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


def _one_spelling(votes: list[Vote], typed: bool, log: Log) -> list[Vote]:
    counts = Counter(name for vote in votes for name in classes_in(vote.label))
    if not any(isinstance(label, str) for label in counts):
        return votes
    commonest: dict[str, Any] = {}
    for label, _ in counts.most_common():
        commonest.setdefault(folded(label), str(label))
    if not typed and all(map(_WHOLE_NUMBER.fullmatch, commonest)):
        commonest = {key: int(float(key.replace(",", "."))) for key in commonest}
    elif not typed and set(commonest) <= {"true", "false"}:
        commonest = {key: key == "true" for key in commonest}
    meant = {label: commonest[folded(label)] for label in counts}
    sizes = Counter(meant[label] for label in counts.elements())
    usual = max(sizes.values())
    for vote in log.through({vote.row: vote for vote in votes if vote.label is not None}):
        for written in classes_in(vote.label):
            if isinstance(label := meant[written], str) and label != written:
                log.note(f"Read the label {brief(written)} as {brief(label)}")
            if _MISSING_MARK.fullmatch(str(label)):
                advice = "For no label, leave the cell empty"
                log.note(f"Took {label!r} as a class. {advice}", warn=True)
            elif sizes[label] == 1 < usual and len(sizes) > 2:
                log.note("A class with one text only, which may be a slip", label, warn=True)

    def respelt(label: Any) -> Any:
        return several(map(meant.get, label)) if isinstance(label, tuple) else meant.get(label)

    return [replace(vote, label=respelt(vote.label)) for vote in votes]


def folded(label: Any) -> str:
    """Equal for the spellings of one class."""
    return unicodedata.normalize("NFKC", str(as_label(label))).casefold().removesuffix(".") or "."
