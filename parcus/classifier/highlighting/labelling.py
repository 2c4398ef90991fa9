"""The state of a labelling job: what is answered, and which text is shown."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from parcus._utils.files import PathLike, shuffled
from parcus.classifier.highlighting.order import ORDERS, wants_uncertain
from parcus.classifier.inputs.arguments import as_rows, as_texts
from parcus.classifier.inputs.labels import ArrayLike, checked_label, is_missing
from parcus.classifier.io.answers import GIVEN, SEARCHED, AnswersFile, InFile
from parcus.classifier.io.columns import RANDOM, UNCERTAIN
from parcus.classifier.io.reader import Examples, read_quietly
from parcus.classifier.io.reconcile import by_text, reconcile, respelt
from parcus.classifier.io.spans import tidy_marks
from parcus.classifier.io.votes import as_label
from parcus.data.example import Example, Label, Mark, Span, checked_span, classes_in, find_phrase


class Labelling:
    def __init__(
        self,
        texts: ArrayLike,
        classes: ArrayLike,
        path: PathLike,
        order: str,
        multi_label: bool | None = None,
        described: Iterable[Label] = (),
    ) -> None:
        if order not in ORDERS:
            raise ValueError(f"Unknown order {order!r}. Valid values: {', '.join(ORDERS)}.")
        rows = as_rows("texts", texts)
        examples = [_tidied(row, text) for row, text in zip(rows, as_texts(rows), strict=True)]
        self.file, self.order = AnswersFile(path), order
        self._take_texts(by_text(examples, getattr(texts, "rows", ())))
        self.shown: Example | None = None
        self.tour: list[tuple[str, str]] = []  # texts to visit first, each with a remark
        self._source = texts.arguments if isinstance(texts, Examples) else None
        self._source_state = self._state_of_source()
        self.reread()
        self.added_classes = list(dict.fromkeys(x for a in self.history for x in a.added_classes))
        has_lists = any(isinstance(x.label, tuple) for x in [*examples, *self.examples])
        if has_lists and multi_label is False:
            raise ValueError("Some texts have a list of labels, but multi_label is False.")
        self.multilabel = bool(has_lists or multi_label)
        self.classes = self._checked(classes, described)
        self._own_answers: list[int] = []  # their places in the file's history
        self._drawn: dict[str, str] = {}  # how each text first came up
        self.remark = ""
        self.advance()

    @property
    def examples(self) -> list[Example]:
        return list(self.labels.examples.values())

    def reread(self) -> None:
        self._follow_source()
        self.history = self.file.history()
        self.answers: dict[str, Example] = {}  # each text's last answer or skip, oldest first
        for place in self.undoable():
            example = self.history[place].example
            self.answers.pop(example.text, None)
            self.answers[example.text] = example
        self.labels = reconcile(self.in_file, self.history)

    def add_class(self, name: str) -> None:
        """The class is saved with the next answer, so that a later highlighter has it too."""
        label = respelt(as_label(name), self.classes)
        if not any(isinstance(other, str) for other in self.classes) and isinstance(label, str):
            if not label.removeprefix("-").isdecimal():
                raise ValueError("The classes are numbers, so a new one must be a number too.")
            label = int(label)
        if label is not None and label not in self.classes:
            self.classes.append(label)
            self.added_classes.append(label)

    def waiting(self) -> list[str]:
        """The texts that lack a label, or have the file's and no highlight. Not the skipped."""
        return [text for text in self.texts if not self._is_done(text) and not self._skipped(text)]

    def skipped(self) -> list[str]:
        """The longest ago first."""
        return [text for text in self.answers if self._skipped(text) and not self._is_done(text)]

    def answer(
        self,
        label: Label,
        spans: Iterable[Span] = (),
        uncertain: Sequence[str] = (),
        named: Iterable[Mark] = (),
    ) -> None:
        """Saves at once, and goes on, perhaps to one of the `uncertain`.

        A label of None skips the text. In multilabel data, `spans` are for all of them, and
        `named` for one each.
        """
        if self.shown is None:
            return
        text = self.shown.text
        self.keep_marks(spans, named)
        self._follow_source()  # so that the answer counts as later than an edit of the file
        answer = replace(self.shown, label=label)
        if label is not None or not (self._is_done(text) or self.tour):
            index = self.file.add(answer, self.in_file[text], self._drawn[text], self.added_classes)
            self._own_answers.append(index)
        self.reread()
        self.tour = self.tour[1:]
        self.advance(uncertain)

    def keep_marks(self, spans: Iterable[Span], named: Iterable[Mark] = ()) -> None:
        """So that they stay in view if a save fails, or a search finds nothing."""
        if self.shown:
            marks = tidy_marks(self.shown.text, [*((span, None) for span in spans), *named])
            self.shown = Example.with_marks(self.shown.text, self.shown.label, marks)

    def undo(self) -> None:
        """Undoes the last answer, also after a restart, and shows its text with its marks."""
        self.reread()
        places = self.undoable()
        if not places:
            return
        place = next(
            (answered for answered in reversed(self._own_answers) if answered in places), places[-1]
        )
        undone = self.history[place].example
        self.file.undo(place)
        self.reread()
        self.tour = []
        if self._is_done(undone.text):
            self._show(undone.text, "Undone. This is the earlier answer.")
        else:
            self._show(undone.text, "Undone.", undone.marks)
            if self.multilabel and self.shown and undone.label:
                self.shown = replace(self.shown, label=undone.label)

    def undoable(self) -> list[int]:
        history = enumerate(self.history)
        return [place for place, x in history if x.example.text in self.in_file and not x.undone]

    def previous(self) -> str | None:
        """The text that was answered before the one that is shown."""
        answered = list(self.answers)
        in_hand = self.shown.text if self.shown else None
        place = answered.index(in_hand) if in_hand in answered else len(answered)
        return answered[place - 1] if place else None

    def back(self) -> None:
        if text := self.previous():
            self.tour = []
            self._show(text)

    def search(self, phrase: str) -> None:
        matches = {text: "" for text in self.in_file if find_phrase(text, phrase)}
        self.visit(matches, "Match", f"No text contains {phrase!r}.")

    def jump(self, row: int) -> None:
        matches = {text: "" for text, in_file in self.in_file.items() if row in in_file.rows}
        self.visit(matches, "", f"No text is in row {row}.")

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

    def advance(self, uncertain: Sequence[str] = ()) -> None:
        for example in self.examples:  # an edit to the file may have brought a new class
            self.classes += [x for x in classes_in(example.label) if x not in self.classes]
        if self.tour:
            return self._show(*self.tour[0])
        waiting = self.waiting()
        is_open = set(waiting)
        conflicts = [
            conflict.text for conflict in self.labels.conflicts if conflict.text in is_open
        ]
        unlabelled = is_open - self.labels.examples.keys()
        uncertain = [text for text in uncertain if text in unlabelled]
        if conflicts:
            self._show(conflicts[0])
        elif uncertain and wants_uncertain(len(self.labels.examples)):
            self._show(uncertain[0], drawn=UNCERTAIN)
        elif waiting:
            self._show(waiting[0], drawn=GIVEN if self.order == GIVEN else RANDOM)
        elif skipped := self.skipped():
            self._show(skipped[0], "You skipped this before.", self.answers[skipped[0]].marks)
        else:
            self.shown, self.remark = None, ""

    def _show(
        self, text: str, remark: str = "", marks: Sequence[Mark] = (), drawn: str = SEARCHED
    ) -> None:
        earlier = (answer.drawn for answer in self.history if answer.example.text == text)
        if drawn != SEARCHED or text not in self._drawn:  # going back to a text doesn't pick it
            self._drawn[text] = next(earlier, drawn)
        unlabelled = Example.with_marks(text, None, self.in_file[text].marks)
        known = self.labels.examples.get(text, unlabelled)
        marks = marks or known.marks
        if self.multilabel:  # a highlight stays with its classes when another is added
            text_index = classes_in(known.label) or (None,)
            marks = [(x, c) for x, name in marks for c in (text_index if name is None else [name])]
        self.shown = Example.with_marks(text, known.label, marks)
        conflicts = [conflict for conflict in self.labels.conflicts if conflict.text == text]
        notes = [f"The file says {list(x.in_file)}. {x.outcome}" for x in conflicts]
        self.remark = " ".join([remark, *notes]).strip()

    def _state_of_source(self) -> tuple[int, int] | None:
        if not (self._source and self._source["path"].is_file()):
            return None
        state = self._source["path"].stat()
        return state.st_mtime_ns, state.st_size

    def _follow_source(self) -> None:
        """Take up edits to the texts' file: new and removed rows, labels and highlights."""
        state = self._state_of_source()
        if not self._source or state == self._source_state:
            return
        with suppress(OSError, ValueError):  # it may be half saved, and is tried again later
            examples = read_quietly(**self._source)
            now = by_text(examples, examples.rows)
            if self.shown:  # its answer must still be saved, even if its row has gone
                now.setdefault(self.shown.text, self.in_file[self.shown.text])
            self._take_texts(now)
            self.tour = [stop for stop in self.tour if stop[0] in self.in_file]
            self._source_state = state

    def _take_texts(self, in_file: dict[str, InFile]) -> None:
        self.in_file = {text: entry for text, entry in in_file.items() if text.strip()}
        self.texts = list(self.in_file)
        if self.order != GIVEN:
            self.texts = [self.texts[index] for index in shuffled(len(self.texts), 0)]

    def _is_done(self, text: str) -> bool:
        example = self.labels.examples.get(text)
        return example is not None and (bool(example.highlights) or self.labels.is_answered(text))

    def _skipped(self, text: str) -> bool:
        return text in self.answers and self.answers[text].label is None

    def _checked(self, classes: ArrayLike, described: Iterable[Label]) -> list[Label]:
        """Spelt as the labels are, so that "0" is their 0, and "Bad " their "bad"."""
        in_file = [label for row in self.in_file.values() for label in row.labels]
        labels = [*in_file, *(example.label for example in self.examples)]
        used = list(dict.fromkeys(name for label in labels for name in classes_in(label)))
        names = [*described, *sorted(used, key=str)] if classes is None else classes
        names = [*as_rows("classes", names), *self.added_classes]
        names = [as_label(checked_label(place, name)) for place, name in enumerate(names)]
        free = [label for label in used if label not in names]
        spelt = [name if name in used else respelt(name, free) for name in names]
        classes = [name for name in dict.fromkeys(spelt) if name is not None]
        if len(classes) < 2 or not self.texts:
            raise ValueError("The highlighter needs a text, and `classes` with two or more names.")
        if unknown := [label for label in used if label not in classes]:
            raise ValueError(
                f"The texts or {self.file.path} have the labels {unknown}, which the classes "
                f"{classes} lack. Add them to `classes`, or save to another file."
            )
        return classes


def _tidied(row: object, text: str) -> Example:
    """With its label as a file would give it back."""
    if not isinstance(row, Example):
        return Example(text)
    label = None if is_missing(row.label) else as_label(checked_label(0, row.label))
    marks = [(checked_span(text, span), name) for span, name in row.marks]
    return Example.with_marks(text, label, tidy_marks(text, marks), row.is_sampled, row.is_random)
