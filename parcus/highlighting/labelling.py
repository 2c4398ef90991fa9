"""The state of a labelling job: what is answered, and which text is in hand."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from parcus.classifier import inputs, targets
from parcus.data.example import Example, Mark, Span, checked_span, classes_in, find_phrase
from parcus.files import PathLike, shuffled
from parcus.highlighting.order import ORDERS
from parcus.reading.answers import AnswersFile
from parcus.reading.labels import given_by, reconcile, respelt
from parcus.reading.spans import tidy_marks
from parcus.reading.votes import as_label


class Labelling:
    def __init__(
        self, texts: Any, classes: Any, path: PathLike, order: str, multi_label: bool | None = None
    ) -> None:
        if order not in ORDERS:
            raise ValueError(f"Unknown order {order!r}. Valid values: {', '.join(ORDERS)}.")
        rows = inputs.as_rows("texts", texts)
        strings = inputs.as_texts(rows)
        examples = [_tidied(row, text) for row, text in zip(rows, strings, strict=True)]
        everything = given_by(examples, getattr(texts, "rows", ()))
        self.given = {text: own for text, own in everything.items() if text.strip()}
        self.texts = list(self.given)
        if order != "given":
            self.texts = [self.texts[place] for place in shuffled(len(self.texts), 0)]
        self.file, self.order = AnswersFile(path), order
        self.reread()
        has_lists = any(isinstance(x.label, tuple) for x in [*examples, *self.examples])
        if has_lists and multi_label is False:
            raise ValueError("Some texts have a list of labels, but multi_label is False.")
        self.several = bool(has_lists or multi_label)
        self.classes = self._checked(classes)
        self.tour: list[tuple[str, str]] = []  # texts to visit first, each with a remark
        self._own_answers: list[int] = []  # their places in the file's history
        self.shown: Example | None = None
        self.remark = ""
        self.advance()

    @property
    def examples(self) -> list[Example]:
        return list(self.labels.examples.values())

    def reread(self) -> None:
        self.history = self.file.history()
        self.answers: dict[str, Example] = {}  # each text's last answer or skip, oldest first
        for place in self.undoable():
            example = self.history[place].example
            self.answers.pop(example.text, None)
            self.answers[example.text] = example
        self.labels = reconcile(self.given, self.history)

    def waiting(self) -> list[str]:
        """The texts that lack a label, or have the file's and no highlight. Not the skipped."""
        return [text for text in self.texts if not self._is_done(text) and not self._skipped(text)]

    def skipped(self) -> list[str]:
        """The longest ago first."""
        return [text for text in self.answers if self._skipped(text) and not self._is_done(text)]

    def answer(
        self,
        label: Any,
        spans: Iterable[Span] = (),
        best: Sequence[str] = (),
        named: Iterable[Mark] = (),
    ) -> None:
        """Saves at once, and goes on to one of the `best`. A label of None skips the text.

        With several labels, `spans` are for all of them, and `named` for one each.
        """
        if self.shown is None:
            return
        text = self.shown.text
        self.keep_marks(spans, named)
        answer = replace(self.shown, label=label)
        if label is not None or not (self._is_done(text) or self.tour):
            self._own_answers.append(self.file.add(answer, self.given[text]))
        self.reread()
        self.tour = self.tour[1:]
        self.advance(best)

    def keep_marks(self, spans: Iterable[Span], named: Iterable[Mark] = ()) -> None:
        """So that they stay in view if a save fails, or a search finds nothing."""
        if self.shown:
            marks = tidy_marks(self.shown.text, [*((span, None) for span in spans), *named])
            self.shown = Example.with_marks(self.shown.text, self.shown.label, marks)

    def undo(self) -> None:
        """Takes back the last answer, also after a restart, and shows its text with its marks."""
        self.reread()
        places = self.undoable()
        if not places:
            return
        place = next((own for own in reversed(self._own_answers) if own in places), places[-1])
        undone = self.history[place].example
        self.file.undo(place)
        self.reread()
        self.tour = []
        if self._is_done(undone.text):
            self._show(undone.text, "Taken back. This is how it stood before.")
        else:
            self._show(undone.text, "Taken back.", undone.marks)

    def undoable(self) -> list[int]:
        history = enumerate(self.history)
        return [place for place, x in history if x.example.text in self.given and not x.undone]

    def previous(self) -> str | None:
        """The text that was answered before the one in hand."""
        answered = list(self.answers)
        in_hand = self.shown.text if self.shown else None
        place = answered.index(in_hand) if in_hand in answered else len(answered)
        return answered[place - 1] if place else None

    def back(self) -> None:
        if text := self.previous():
            self.tour = []
            self._show(text)

    def search(self, phrase: str) -> None:
        found = {text: "" for text in self.given if find_phrase(text, phrase)}
        self.visit(found, "Match", f"No text holds {phrase!r}.")

    def jump(self, row: int) -> None:
        found = {text: "" for text, given in self.given.items() if row in given.rows}
        self.visit(found, "", f"No text is in row {row}.")

    def visit(self, remarks: dict[str, str], kind: str, if_none: str) -> None:
        """Shows these texts in turn, labelled or not."""
        if not remarks:
            self.remark = if_none
            return
        self.tour = [
            (text, f"{kind} {number} of {len(remarks)}. {remark}".strip() if kind else remark)
            for number, (text, remark) in enumerate(remarks.items(), 1)
        ]
        self.advance()

    def advance(self, best: Sequence[str] = ()) -> None:
        if self.tour:
            return self._show(*self.tour[0])
        waiting = self.waiting()
        open_texts = set(waiting)
        torn = [conflict.text for conflict in self.labels.conflicts if conflict.text in open_texts]
        queue = [*torn, *(text for text in best if text in open_texts), *waiting]
        if queue:
            self._show(queue[0])
        elif skipped := self.skipped():
            marks = self.answers[skipped[0]].marks
            self._show(skipped[0], "You skipped this before.", marks)
        else:
            self.shown, self.remark = None, ""

    def _show(self, text: str, remark: str = "", marks: Sequence[Mark] = ()) -> None:
        known = self.labels.examples.get(
            text, Example.with_marks(text, None, self.given[text].marks)
        )
        self.shown = Example.with_marks(text, known.label, marks or known.marks)
        conflicts = [conflict for conflict in self.labels.conflicts if conflict.text == text]
        said = [f"The file says {list(x.in_file)}. {x.outcome}" for x in conflicts]
        self.remark = " ".join([remark, *said]).strip()

    def _is_done(self, text: str) -> bool:
        example = self.labels.examples.get(text)
        return example is not None and (bool(example.highlights) or self.labels.is_answered(text))

    def _skipped(self, text: str) -> bool:
        return text in self.answers and self.answers[text].label is None

    def _checked(self, classes: Any) -> list[Any]:
        """Spelt as the labels are, so that "0" is their 0, and "Bad " their "bad"."""
        in_file = [label for given in self.given.values() for label in given.labels]
        labels = [*in_file, *(example.label for example in self.examples)]
        used = list(dict.fromkeys(name for label in labels for name in classes_in(label)))
        names = sorted(used, key=str) if classes is None else inputs.as_rows("classes", classes)
        names = [as_label(targets.as_label(place, name)) for place, name in enumerate(names)]
        free = [label for label in used if label not in names]
        spelt = [name if name in used else respelt(name, free) for name in names]
        found = [name for name in dict.fromkeys(spelt) if name is not None]
        if len(found) < 2 or not self.texts:
            raise ValueError("The highlighter needs a text, and `classes` with two or more names.")
        if unknown := [label for label in used if label not in found]:
            raise ValueError(
                f"The texts or {self.file.path} have the labels {unknown}, which the classes "
                f"{found} lack. Add them to `classes`, or save to another file."
            )
        return found


def _tidied(row: Any, text: str) -> Example:
    """With its label as a file would give it back."""
    if not isinstance(row, Example):
        return Example(text)
    label = None if targets.is_missing(row.label) else as_label(targets.as_label(0, row.label))
    marks = [(checked_span(text, span), name) for span, name in row.marks]
    return Example.with_marks(text, label, tidy_marks(text, marks))
