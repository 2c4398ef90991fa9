"""From each annotator's answer to one example a text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from parcus.data.example import Example, Span
from parcus.reading import limits
from parcus.reading.log import Log, brief
from parcus.reading.spans import tidy

_MISSING_MARK = re.compile(r"(?i)#?n/?a|nan|null|[-?]|#[a-z/0]+[!?]")
_WHOLE_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})([.,]0{1,2})?(e\+00)?")  # "007" is a name


@dataclass(frozen=True)
class Vote:
    row: int
    text: str
    label: Any = None
    spans: list[Span] = field(default_factory=list)
    span_names: list[Any] = field(default_factory=list)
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
    if isinstance(value, list):
        if len(set(map(repr, value))) > 1:
            raise ValueError(f"it has several classes, {brief(value)}. parcus takes one a text")
        return as_label(value[0]) if value else None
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
        ranked = Counter(vote.label for vote in own if vote.label is not None).most_common(2)
        label = ranked[0][0] if ranked else None
        if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
            log.note("Left without a label, since the annotators' votes are tied", warn=True)
            label = None
        elif len(ranked) == 2:
            log.note("Took the majority's label")
        spans = [span for vote in own if vote.label in (label, None) for span in vote.spans]
        examples[row] = Example(text, label, tidy(text, spans))
    return examples


def _one_spelling(votes: list[Vote], typed: bool, log: Log) -> list[Vote]:
    counts = Counter(vote.label for vote in votes if vote.label is not None)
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
        if isinstance(label := meant[vote.label], str) and label != vote.label:
            log.note(f"Read the label {brief(vote.label)} as {brief(label)}")
        if _MISSING_MARK.fullmatch(str(label)):
            log.note(f"Took {label!r} as a class. For no label, leave the cell empty", warn=True)
        elif sizes[label] == 1 < usual and len(sizes) > 2:
            log.note("A class with one text only, which may be a slip", label, warn=True)
    return [replace(vote, label=meant.get(vote.label)) for vote in votes]


def folded(label: Any) -> str:
    """Equal for the spellings of one class."""
    return unicodedata.normalize("NFKC", str(as_label(label))).casefold().removesuffix(".") or "."
