"""Which label counts, where a file and the highlighter's answers both speak.

Only the file's texts train, and the later word wins: an answer counts until the file's label for
that text changes. A text that the file labels in two ways waits for an answer.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from parcus.data.example import Example, classes_in, several
from parcus.reading.answers import Answer, Given, standing
from parcus.reading.votes import folded

FILE, HIGHLIGHTER = "file", "highlighter"


class Conflict(NamedTuple):
    text: str
    rows: tuple[int, ...]
    in_file: tuple[Any, ...]
    answered: Any
    outcome: str


class Labels(NamedTuple):
    examples: dict[str, Example]  # those that train, by their text
    sources: dict[str, str]  # of their labels: FILE or HIGHLIGHTER
    conflicts: list[Conflict]

    def is_answered(self, text: str) -> bool:
        return self.sources.get(text) == HIGHLIGHTER


def given_by(examples: Sequence[Example], rows: Sequence[int] = ()) -> dict[str, Given]:
    """Without a file's `rows`, they are counted from 1."""
    rows = rows if len(rows) == len(examples) else range(1, len(examples) + 1)
    found: dict[str, Given] = {}
    for row, example in zip(rows, examples, strict=True):
        before = found.get(example.text, Given())
        labels = dict.fromkeys([*before.labels, example.label])
        labels.pop(None, None)
        highlights = sorted({*before.highlights, *example.highlights})
        marks = sorted(dict.fromkeys([*before.marks, *example.marks]), key=lambda mark: mark[0])
        places = (*before.rows, row)
        found[example.text] = Given(places, tuple(labels), tuple(highlights), tuple(marks))
    return found


def reconcile(file: Mapping[str, Given], history: Iterable[Answer]) -> Labels:
    answers = {text: x for text, x in standing(history).items() if x.example.label is not None}
    labels = (label for given in file.values() for label in given.labels)
    spellings = list(dict.fromkeys(name for label in labels for name in classes_in(label)))
    found = Labels({}, {}, [])
    for text, given in file.items():
        answer = answers.get(text)
        if not answer and not given.labels:
            continue
        label = respelt(answer.example.label, spellings) if answer else None
        if answer and _counts(answer, label, given, spellings):
            is_remarked = answer.given is not None and answer.given.highlights != given.highlights
            own = [(span, name and respelt(name, spellings)) for span, name in answer.example.marks]
            marks = given.marks if is_remarked and given.marks else own
            found.examples[text] = Example.with_marks(text, label, marks)
            found.sources[text], outcome = HIGHLIGHTER, "Your answer counts: it came later."
            if given.labels in ((), (label,)):
                continue
        elif len(given.labels) == 1:
            found.examples[text] = Example.with_marks(text, given.labels[0], given.marks)
            found.sources[text], outcome = FILE, "The file counts: it has changed since."
            if not answer:
                continue
            if answer.given is None:
                outcome = "The file counts: this old answer doesn't say which came later."
        elif given.labels:
            outcome = "Left out, until you answer it or mend the file."
        else:
            outcome = "Left out: its label has since been cleared in the file."
        found.conflicts.append(Conflict(text, given.rows, given.labels, label, outcome))
    for text, answer in answers.items():
        if text not in file:
            outcome = "Left out: the file has no such text now."
            found.conflicts.append(Conflict(text, (), (), answer.example.label, outcome))
    return found


def respelt(label: Any, spellings: Sequence[Any]) -> Any:
    """As the others spell it, where it differs only as "Good " does from "good", or "0" from 0."""
    if isinstance(label, tuple):
        return several(respelt(name, spellings) for name in label)
    exact = [other for other in spellings if other == label]
    return next(iter(exact or [x for x in spellings if folded(x) == folded(label)]), label)


def _counts(answer: Answer, label: Any, given: Given, spellings: Sequence[Any]) -> bool:
    then = answer.given.labels if answer.given else ()
    is_unchanged = {respelt(old, spellings) for old in then} == set(given.labels)
    return is_unchanged or given.labels == (label,)
