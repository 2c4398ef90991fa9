"""Makes a file's labels uniform: one spelling per class, and lists for all texts or for none."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from parcus.classifier.io.log import Log, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.spans import parse_literal
from parcus.classifier.io.votes import Vote, as_label, folded
from parcus.data.example import Label, classes_in, label_set

RARE = 0.02  # in a smaller share of the rows, several labels may be a mistake

_NO_LABEL = re.compile(
    r"NULL|(?i:un-?label+ed|#?n/a|nan|<na>|#(value|ref|div/0|num|null|name|spill|calc)[!?])"
)
# Statistics packages write a missing value as a number that lies far from the real ones.
_MISSING_CODE = re.compile(r"-?(9+[78]?|66+|77+|88+)")
_PERHAPS_NO_LABEL = ("none", "na", "-", "?", "-1")
_WHOLE_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})([.,]0{1,2})?(e\+00)?")  # "007" is a name
_ARRAY_ITEM = r"""'[^']*'|"[^"]*"|-?\d+"""


def _relabelled(votes: list[Vote], change: Callable[[Label], Label]) -> list[Vote]:
    return [replace(vote, label=change(vote.label)) for vote in votes]


def split_labels(
    votes: list[Vote], separator: str | None, classes: Sequence[str] | None, typed: bool, log: Log
) -> list[Vote]:
    """Splits a cell at the separator, but not within `classes`. A cell may also spell a list."""
    if separator == "," and classes is None:
        _refuse_split_options(votes, log)
    known = [re.escape(name) for name in sorted(classes or (), key=len, reverse=True)]
    mark = re.escape(separator or "")
    one_class = re.compile(rf"(?is)\s*({'|'.join([*known, '.*?'])})\s*(?:{mark}|\Z)")

    def split(label: Label) -> Label:
        if not typed and isinstance(label, str) and (items := _list_in(label)) is not None:
            return as_label(items)
        if separator and label is not None:
            parts = [one_class.findall(x) if isinstance(x, str) else x for x in classes_in(label)]
            return as_label(parts)
        return label

    return _relabelled(votes, split)


def _refuse_split_options(votes: list[Vote], log: Log) -> None:
    """Forms join the ticked options with commas, and an option may contain commas itself."""
    cells = {x.row: x.label for x in votes if isinstance(x.label, str) and not _list_in(x.label)}
    parts = {row: [part.strip() for part in cell.split(",")] for row, cell in cells.items()}
    counts = Counter(part for of_row in parts.values() for part in of_row)
    pairs = Counter(pair for of_row in parts.values() for pair in pairwise(of_row))
    for of_row in log.through(parts):
        for first, second in pairwise(of_row):
            count = pairs[first, second]
            continues = first[:1].isupper() and second[:1].islower()
            continues |= second.startswith(("and ", "or ")) or first.count("(") > first.count(")")
            if second and count == counts[second] and (continues or 3 <= count == counts[first]):
                raise ValueError(
                    f"{second!r} only ever follows {first!r}, so they may be one class whose name "
                    f"contains the separator. List such classes with {Option('classes')}"
                )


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
        placeholders = {
            label for label in labels if _comparable(label) in map(_comparable, no_label)
        }
    for label in sorted(placeholders, key=str):
        advice = f"If it is a class, pass {Option('no_label', [])}"
        log.note(f"Took {label!r} as no label" + (f". {advice}" if no_label is None else ""))

    def cleared(label: Label) -> Label:
        if not placeholders.intersection(classes_in(label)):
            return label
        return label_set(set(classes_in(label)) - placeholders) or None

    return _relabelled(votes, cleared)


def _doubt_placeholders(votes: list[Vote], log: Log) -> None:
    """-1, -99 and "None" can be classes, or can mean that a text has no label."""
    counts = Counter(_comparable(name) for vote in votes for name in classes_in(vote.label))
    numbers = [label for label in counts if _WHOLE_NUMBER.fullmatch(label)]
    largest = max((abs(int(x)) for x in numbers if not _MISSING_CODE.fullmatch(x)), default=0)
    codes = [x for x in numbers if _MISSING_CODE.fullmatch(x) and abs(int(x)) > 3 * largest]
    for label in counts:
        is_likely_missing = label == "null" or (label in codes and len(counts) - len(codes) > 1)
        if not (is_likely_missing or (label in _PERHAPS_NO_LABEL and len(counts) > 2)):
            continue
        advice = (
            f"If it means no label, pass {Option('no_label', [label])}; "
            f"if it is a class, {Option('no_label', [])}"
        )
        if is_likely_missing or 2 * counts[label] > counts.total():
            log.row = next(x.row for x in votes if label in map(_comparable, classes_in(x.label)))
            raise ValueError(f"{counts[label]:,} rows are labelled {label!r}. {advice}")
        log.note(f"Took {label!r} as a class. {advice}", warn=True)


def _comparable(label: Label) -> str:
    return _as_number(folded(label))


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
                log.note(
                    "A class with one text only, which may be a typing error", label, warn=True
                )

    def respelt(label: Label) -> Label:
        return label_set(map(meant.get, label)) if isinstance(label, tuple) else meant.get(label)

    return _relabelled(votes, respelt)
