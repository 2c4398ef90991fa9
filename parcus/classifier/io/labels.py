"""A file's labels made uniform: one spelling a class, and one label a text or a list for all."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from parcus.classifier.io.log import Log, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.spans import parse_literal
from parcus.classifier.io.votes import Vote, as_label, folded
from parcus.data.example import Label, classes_in, label_set

RARE = 0.02  # in a smaller share of the rows, several labels may be a slip

_NO_LABEL = re.compile(r"(?i)un-?label+ed|#?n/a|nan|<na>|null|#[a-z/0]+[!?]")
_PERHAPS_NO_LABEL = ("none", "na", "-", "?", "-1")
_WHOLE_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})([.,]0{1,2})?(e\+00)?")  # "007" is a name
_ARRAY_ITEM = r"""'[^']*'|"[^"]*"|-?\d+"""


def _relabelled(votes: list[Vote], change: Callable[[Label], Label]) -> list[Vote]:
    return [replace(vote, label=change(vote.label)) for vote in votes]


def split_labels(votes: list[Vote], separator: str | None, typed: bool) -> list[Vote]:
    """Parts a cell at the separator. In a sheet, a cell may also spell a list."""

    def split(label: Label) -> Label:
        if not typed and isinstance(label, str) and (items := _list_in(label)) is not None:
            return as_label(items)
        if separator and label is not None:
            parts = [x.split(separator) if isinstance(x, str) else x for x in classes_in(label)]
            return as_label(parts)
        return label

    return _relabelled(votes, split)


def _list_in(cell: str) -> list[Label] | None:
    if re.fullmatch(rf"\[ ?(({_ARRAY_ITEM}) ?)+\]", cell):  # as NumPy prints it, without commas
        cell = f"[{', '.join(re.findall(_ARRAY_ITEM, cell))}]"
    items = parse_literal(cell) if cell.startswith("[") else None
    is_list = isinstance(items, list) and all(isinstance(item, str | int) for item in items)
    return items if is_list else None


def without_placeholders(
    votes: list[Vote], no_label: Sequence[Label] | None, log: Log
) -> list[Vote]:
    """Clears the labels that stand for no label: those in `no_label`, or else the usual ones."""
    labels = {name for vote in votes for name in classes_in(vote.label)}
    if no_label is None:
        placeholders = {label for label in labels if _NO_LABEL.fullmatch(str(label))}
        _doubt_placeholders([vote for vote in votes if vote.label not in placeholders], log)
    else:
        placeholders = {label for label in labels if folded(label) in map(folded, no_label)}
    for label in sorted(placeholders, key=str):
        advice = f"If it is a class, pass {Option('no_label', [])}"
        log.note(f"Took {label!r} as no label" + (f". {advice}" if no_label is None else ""))

    def cleared(label: Label) -> Label:
        if not placeholders.intersection(classes_in(label)):
            return label
        return label_set(set(classes_in(label)) - placeholders) or None

    return _relabelled(votes, cleared)


def _doubt_placeholders(votes: list[Vote], log: Log) -> None:
    """-1 and "None" can be classes. Where most rows have one, a guess would cost too much."""
    counts = Counter(_as_number(folded(name)) for vote in votes for name in classes_in(vote.label))
    for label in _PERHAPS_NO_LABEL:
        is_plain_class = len(counts) < 3 or (label == "-1" and "0" not in counts)
        if label not in counts or is_plain_class:
            continue
        advice = (
            f"If it means no label, pass {Option('no_label', [label])}; "
            f"if it is a class, {Option('no_label', [])}"
        )
        if 2 * counts[label] > counts.total():
            raise ValueError(f"{counts[label]:,} rows are labelled {label!r}. {advice}")
        log.note(f"Took {label!r} as a class. {advice}", warn=True)


def _as_number(label: str) -> str:
    return str(int(float(label.replace(",", ".")))) if _WHOLE_NUMBER.fullmatch(label) else label


def one_kind(votes: list[Vote], multi_label: bool | None, log: Log) -> list[Vote]:
    """Every label becomes a tuple of classes, or every label a single class."""
    with_several = {vote.row: vote.label for vote in votes if len(classes_in(vote.label)) > 1}
    for label in log.through(with_several):
        if multi_label is False:
            raise ValueError(f"it has several classes, {brief(label)}, but multi_label is False")
        if multi_label is None:
            is_rare = len(with_several) < RARE * len(votes)
            log.note("Every text gets a list of labels, since some have several", warn=is_rare)
    if multi_label or with_several:
        return _relabelled(votes, lambda label: None if label is None else classes_in(label))
    _doubt_joined_labels(votes, log)
    return _relabelled(votes, lambda label: next(iter(classes_in(label)), None))


def _doubt_joined_labels(votes: list[Vote], log: Log) -> None:
    """`food; price` can be one class's name. Beside a class `food`, it hardly is."""
    labels = {vote.label for vote in votes if isinstance(vote.label, str)}
    for label in log.through({vote.row: vote.label for vote in votes if vote.label in labels}):
        mark = re.search("[;|,]", label)
        if mark and labels & {part.strip() for part in label.split(mark[0])}:
            advice = f"If it is several, pass {Option('label_separator', mark[0])}"
            log.note(f"Took a label with {mark[0]!r} as one class. {advice}", label, warn=True)


def one_spelling(votes: list[Vote], typed: bool, log: Log) -> list[Vote]:
    """`typed` is false where the file can't tell 1 from "1"."""
    counts = Counter(name for vote in votes for name in classes_in(vote.label))
    if not any(isinstance(label, str) for label in counts):
        return votes
    commonest: dict[str, Label] = {}
    for label, _ in counts.most_common():
        commonest.setdefault(folded(label), str(label))
    if not typed and all(map(_WHOLE_NUMBER.fullmatch, commonest)):
        commonest = {key: int(_as_number(key)) for key in commonest}
    elif not typed and set(commonest) <= {"true", "false"}:
        commonest = {key: key == "true" for key in commonest}
    meant = {label: commonest[folded(label)] for label in counts}
    sizes = Counter(meant[label] for label in counts.elements())
    has_larger_class = max(sizes.values()) > 1
    for vote in log.through({vote.row: vote for vote in votes if vote.label is not None}):
        for written in classes_in(vote.label):
            if isinstance(label := meant[written], str) and label != written:
                log.note(f"Read the label {brief(written)} as {brief(label)}")
            if sizes[label] == 1 and has_larger_class and len(sizes) > 2:
                log.note("A class with one text only, which may be a slip", label, warn=True)

    def respelt(label: Label) -> Label:
        return label_set(map(meant.get, label)) if isinstance(label, tuple) else meant.get(label)

    return _relabelled(votes, respelt)
