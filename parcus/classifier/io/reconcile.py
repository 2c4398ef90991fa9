"""Which label is used, where a text has one in the file and one from the highlighter.

Only the file's texts train, and the later label wins: an answer is used until the file's label for
that text changes. A text that the file labels in two ways waits for an answer.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from parcus.classifier.io.answers import PICKED, Answer, InFile, how_drawn, standing
from parcus.classifier.io.columns import RANDOM
from parcus.classifier.io.votes import folded
from parcus.data.example import Example, Label, classes_in, label_set

FILE, HIGHLIGHTER = "file", "highlighter"


class Conflict(NamedTuple):
    text: str
    rows: tuple[int, ...]
    in_file: tuple[Label, ...]
    answered: Label
    outcome: str


class Labels(NamedTuple):
    examples: dict[str, Example]  # those used for training, by their text
    sources: dict[str, str]  # of their labels: FILE or HIGHLIGHTER
    conflicts: list[Conflict]

    def is_answered(self, text: str) -> bool:
        return self.sources.get(text) == HIGHLIGHTER


def by_text(examples: Sequence[Example], rows: Sequence[int] = ()) -> dict[str, InFile]:
    """What a file says of each text. Without its `rows`, they are numbered from 1."""
    rows = rows if len(rows) == len(examples) else range(1, len(examples) + 1)
    texts: dict[str, InFile] = {}
    for row, example in zip(rows, examples, strict=True):
        before = texts.get(example.text, InFile())
        labels = [x for x in dict.fromkeys([*before.labels, example.label]) if x is not None]
        marks = sorted(dict.fromkeys([*before.marks, *example.marks]), key=lambda mark: mark[0])
        texts[example.text] = InFile(
            rows=(*before.rows, row),
            labels=tuple(labels),
            highlights=tuple(sorted({*before.highlights, *example.highlights})),
            marks=tuple(marks),
            is_sampled=before.is_sampled and example.is_sampled,
            is_random=before.is_random or example.is_random,
        )
    return texts


def reconcile(file: Mapping[str, InFile], history: Sequence[Answer]) -> Labels:
    answers = {text: x for text, x in standing(history).items() if x.example.label is not None}
    file_labels = [label for in_file in file.values() for label in in_file.labels]
    spellings = list(dict.fromkeys(name for label in file_labels for name in classes_in(label)))
    drawn = how_drawn(history)
    labels = Labels({}, {}, [])
    for text, in_file in file.items():
        answer = answers.get(text)
        if not answer and not in_file.labels:
            continue
        is_sampled = in_file.is_sampled and drawn.get(text) not in PICKED
        sampling = (is_sampled, in_file.is_random or drawn.get(text) == RANDOM)
        answered = respelt(answer.example.label, spellings) if answer else None
        if answer and _counts(answer, answered, in_file, spellings):
            marks = [
                (span, name and respelt(name, spellings)) for span, name in answer.example.marks
            ]
            if in_file.marks and answer.in_file and answer.in_file.highlights != in_file.highlights:
                marks = list(in_file.marks)  # they have changed since
            labels.examples[text] = Example.with_marks(text, answered, marks, *sampling)
            labels.sources[text], outcome = HIGHLIGHTER, "Your answer is used: it came later."
            if _as_sets(in_file.labels) <= _as_sets([answered]):
                continue
        elif len(in_file.labels) == 1:
            [label] = in_file.labels
            labels.examples[text] = Example.with_marks(text, label, in_file.marks, *sampling)
            labels.sources[text], outcome = FILE, "The file's label is used: it has changed since."
            if not answer:
                continue
            if answer.in_file is None:
                outcome = "The file's label is used: this old answer doesn't say which came later."
        elif in_file.labels:
            outcome = "Left out, until you answer it or correct the file."
        else:
            outcome = "Left out: its label has since been cleared in the file."
        labels.conflicts.append(Conflict(text, in_file.rows, in_file.labels, answered, outcome))
    for text, answer in answers.items():
        if text not in file:
            outcome = "Left out: the file has no such text now."
            labels.conflicts.append(Conflict(text, (), (), answer.example.label, outcome))
    return labels


def respelt(label: Label, spellings: Sequence[Label]) -> Label:
    """As the others spell it, where it differs only as "Good " does from "good", or "0" from 0."""
    if isinstance(label, tuple):
        return label_set(respelt(name, spellings) for name in label)
    exact = [other for other in spellings if other == label]
    return next(iter(exact or [x for x in spellings if folded(x) == folded(label)]), label)


def _as_sets(labels: Iterable[Label]) -> set[frozenset[Label]]:
    """So that 'a' equals ('a',), as a file gives it once texts may have several labels."""
    return {frozenset(classes_in(label)) for label in labels}


def _counts(answer: Answer, answered: Label, in_file: InFile, spellings: Sequence[Label]) -> bool:
    then = [respelt(label, spellings) for label in answer.in_file.labels] if answer.in_file else []
    return _as_sets(in_file.labels) in (_as_sets(then), _as_sets([answered]))
