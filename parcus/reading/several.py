"""Whether a file gives its texts one label each, or several."""

import re
from dataclasses import replace
from typing import Any

from parcus.data.example import classes_in
from parcus.reading.log import Log, brief
from parcus.reading.spans import parse_literal
from parcus.reading.votes import Vote, as_label

RARE = 0.02  # in a smaller share of the rows, several labels may be a slip


def split_labels(votes: list[Vote], separator: str | None, typed: bool) -> list[Vote]:
    """Parts a cell at the separator. In a sheet, a cell may also spell a list."""

    def split(label: Any) -> Any:
        if not typed and isinstance(label, str) and label.startswith("["):
            items = parse_literal(label)
            if isinstance(items, list) and all(isinstance(x, str | int) for x in items):
                return as_label(items)
        if separator and label is not None:
            return as_label(
                [x.split(separator) if isinstance(x, str) else x for x in classes_in(label)]
            )
        return label

    return [replace(vote, label=split(vote.label)) for vote in votes]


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
        return [x if x.label is None else replace(x, label=classes_in(x.label)) for x in votes]
    _doubt_joined_labels(votes, log)
    return [replace(vote, label=next(iter(classes_in(vote.label)), None)) for vote in votes]


def _doubt_joined_labels(votes: list[Vote], log: Log) -> None:
    """`food; price` can be one class's name. Beside a class `food`, it hardly is."""
    labels = {vote.label for vote in votes if isinstance(vote.label, str)}
    for label in log.through({vote.row: vote.label for vote in votes if vote.label in labels}):
        mark = re.search("[;|,]", label)
        if mark and labels & {part.strip() for part in label.split(mark[0])}:
            advice = f"If it is several, pass label_separator={mark[0]!r}"
            log.note(f"Took a label with {mark[0]!r} as one class. {advice}", label, warn=True)
