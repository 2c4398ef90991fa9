"""The highlighter's own file: JSON Lines, with a line for every answer ever given."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from parcus._utils.files import PathLike, write_atomically
from parcus.classifier.export.runtime.lines import json_lines
from parcus.classifier.io.columns import RANDOM, UNCERTAIN
from parcus.classifier.io.decoding import decode
from parcus.classifier.io.json_rows import document_rows
from parcus.classifier.io.log import Log, Record, Records, located, records_of
from parcus.classifier.io.spans import locate, parse_cell
from parcus.classifier.io.tables import Options
from parcus.classifier.io.tools.common import part
from parcus.classifier.io.votes import Vote, as_label, as_text
from parcus.data.example import Example, Label, Mark, Span

FORMAT = 3
SINGLE_FORMAT = 2  # still written for single-label data, so that older releases read it
FORMAT_KEY = "parcus_format"
# Besides RANDOM and UNCERTAIN, a text can come up in the file's order or through a search.
GIVEN, SEARCHED = "given", "searched"
PICKED = (UNCERTAIN, SEARCHED)


class InFile(NamedTuple):
    """What the user's file says of a text, over all the rows that hold it."""

    rows: tuple[int, ...] = ()
    labels: tuple[Label, ...] = ()
    highlights: tuple[Span, ...] = ()
    marks: tuple[Mark, ...] = ()  # the highlights with their classes
    is_sampled: bool = True
    is_random: bool = False


@dataclass(frozen=True)
class Answer:
    example: Example  # a skip has the label None
    in_file: InFile | None = None  # at the time. Format 1 didn't record it
    undone: bool = False
    drawn: str = ""  # how the text came up, such as RANDOM. Older answers don't say
    added_classes: tuple[Label, ...] = ()  # those that the user had added in the highlighter


def standing(history: Iterable[Answer]) -> dict[str, Answer]:
    """Each text's last answer, oldest first. A skip never replaces a label."""
    last: dict[str, Answer] = {}
    for answer in history:
        text = answer.example.text
        has_label = text in last and last[text].example.label is not None
        if not answer.undone and (answer.example.label is not None or not has_label):
            last.pop(text, None)
            last[text] = answer
    return last


def how_drawn(history: Iterable[Answer]) -> dict[str, str]:
    """How each text came up for its first label. A later correction changes nothing."""
    first: dict[str, Answer] = {}
    for answer in history:
        if answer.example.label is not None and not answer.undone:
            first.setdefault(answer.example.text, answer)
    return {text: x.drawn for text, x in first.items() if not (x.in_file and x.in_file.labels)}


class AnswersFile:
    """No line is ever removed. Every change reads the file anew, so notebooks can share it."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().resolve()

    def history(self) -> list[Answer]:
        return [answer for _, answer in self._read()]

    def add(
        self,
        example: Example,
        in_file: InFile,
        drawn: str = RANDOM,
        added_classes: Sequence[Label] = (),
    ) -> int:
        """Returns the answer's index in the history."""
        fields = {"text": example.text, "label": example.label, "highlights": example.highlights}
        is_multilabel = any(isinstance(label, tuple) for label in (example.label, *in_file.labels))
        if example.highlighted_for:
            fields["highlighted_for"] = example.highlighted_for
        if added_classes:
            fields["added_classes"] = added_classes
        then = {"rows": in_file.rows, "labels": in_file.labels, "highlights": in_file.highlights}
        version = FORMAT if is_multilabel or example.highlighted_for else SINGLE_FORMAT
        with self._changing() as records:
            records.append(fields | {"file": then, "drawn": drawn, FORMAT_KEY: version})
        return len(records) - 1

    def undo(self, place: int) -> None:
        with self._changing() as records:
            version = max(records[place].get(FORMAT_KEY, 1), SINGLE_FORMAT)
            records[place] |= {"undone": True, FORMAT_KEY: version}

    @contextmanager
    def _changing(self) -> Iterator[list[Record]]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            records = [record for record, _ in self._read()]  # or refuses what it can't read whole
            yield records
            write_atomically(self.path, json_lines(records))

    def _read(self) -> list[tuple[Record, Answer]]:
        log = Log()
        with located(self.path, log):
            return [(record, _parse(record, log)) for record in log.through(self._records(log))]

    def _records(self, log: Log) -> Records:
        text = str(decode(self.path.read_bytes(), None, log)) if self.path.exists() else ""
        if text.strip() and FORMAT_KEY not in text:
            raise ValueError("it isn't the highlighter's own file. Save answers to a new one")
        return records_of(document_rows(text, log), log)


def answer_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    history = {row: _parse(x, log) for row, x in zip(records, log.through(records), strict=True)}
    last, drawn = standing(history.values()), how_drawn(history.values())
    for row, answer in history.items():
        example = answer.example
        if last.get(example.text) is answer:
            label = None if options.columns.label is False else example.label
            spans = [] if options.columns.highlights is False else list(example.highlights)
            names = list(example.highlighted_for)
            how = drawn.get(example.text)
            yield Vote(
                row, example.text, label, spans, names, None, how not in PICKED, how == RANDOM
            )


def _parse(record: Record, log: Log) -> Answer:
    version = record.get(FORMAT_KEY, 1)
    if version not in range(1, FORMAT + 1):
        raise ValueError(f"it has format {version!r}, and we read up to {FORMAT}. Upgrade parcus")
    text = as_text(record.get("text"))

    def spans(cell: object) -> tuple[Span, ...]:
        return tuple(locate(text, parse_cell(text, cell), "code-points", log))

    in_file = None
    if then := part(record, "file", dict):
        labels = map(as_label, part(then, "labels", list))
        in_file = InFile(
            tuple(part(then, "rows", list)), tuple(labels), spans(then.get("highlights"))
        )
    label, names = as_label(record.get("label")), tuple(part(record, "highlighted_for", list))
    if version < FORMAT and isinstance(label, tuple) and len(label) < 2:
        label = label[0] if label else None
    example = Example(text, label, spans(record.get("highlights")), highlighted_for=names)
    is_undone, drawn = record.get("undone") is True, str(record.get("drawn", ""))
    return Answer(example, in_file, is_undone, drawn, tuple(part(record, "added_classes", list)))
