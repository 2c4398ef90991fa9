"""The state of a labelling job: what is answered, what comes next, and the model so far."""

import warnings
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone

from parcus.classifier import inputs
from parcus.classifier.estimator import ParcusClassifier
from parcus.data.example import Example, Span, checked_span
from parcus.encoding.encoder import chunks
from parcus.files import PathLike, shuffled
from parcus.highlighting.answers_file import AnswersFile
from parcus.highlighting.order import ORDERS, WINDOW, least_sure, ready
from parcus.reading.spans import tidy

WINDOW_CHARACTERS = 20_000  # so that long texts don't keep the user waiting either


class Labelling:
    def __init__(
        self, texts: Any, classes: Any, path: PathLike, template: ParcusClassifier, order: str
    ) -> None:
        if order not in ORDERS:
            raise ValueError(f"Unknown order {order!r}. Valid values: {', '.join(ORDERS)}.")
        rows = inputs.as_rows("texts", texts)
        strings = inputs.as_texts(rows)
        # Labels that the texts bring train at once. Only their highlights are still asked for.
        self.given = {x.text: x for x in rows if isinstance(x, Example)}
        self.texts = [text for text in dict.fromkeys(strings) if text.strip()]
        if order != "given":
            self.texts = [self.texts[place] for place in shuffled(len(self.texts), 0)]
        found = sorted({x.label for x in self.given.values() if x.label is not None})
        names = found if classes is None else inputs.as_rows("classes", classes)
        self.classes = list(dict.fromkeys(inputs.as_label(*entry) for entry in enumerate(names)))
        if len(self.classes) < 2 or not self.texts:
            raise ValueError("The highlighter needs a text, and `classes` with two or more names.")
        self.file, self.order, self._template = AnswersFile(path), order, template
        self.answers = self.file.read()
        if unknown := {x.label for x in self.examples} - set(self.classes):
            raise ValueError(
                f"The texts or {self.file.path} have the labels {sorted(unknown, key=str)}. "
                "Add them to the classes, or save to another file."
            )
        self._undone: list[tuple[str, Example | None]] = []
        self.classifier: ParcusClassifier | None = None
        self.text: str | None = None
        self.refit()
        self.advance()

    @property
    def examples(self) -> list[Example]:
        both = (*self.given.values(), *self.answers.values())
        return list({x.text: x for x in both if x.label is not None}.values())

    def waiting(self) -> list[str]:
        done = {*self.answers, *(x.text for x in self.examples if x.highlights)}
        return [text for text in self.texts if text not in done]

    def shown(self) -> Example | None:
        """The text in hand, with its earlier answer if it has one."""
        if self.text is None:
            return None
        return (self.given | self.answers).get(self.text, Example(self.text))

    def answer(self, label: Any, spans: Iterable[Span] = ()) -> None:
        """Saves at once. A label of None skips the text."""
        if self.text is None:
            return
        marks = tidy(self.text, [checked_span(self.text, span) for span in spans])
        before = self.answers.get(self.text)
        if label is not None or before is None:  # skipping past an old answer keeps it
            self._put(self.text, Example(self.text, label, marks))
            self._undone.append((self.text, before))
        self.advance()

    def undo(self) -> None:
        """Takes back the last answer and shows its text, also after a restart."""
        if self.answers:
            text, before = self._undone[-1] if self._undone else (list(self.answers)[-1], None)
            self._put(text, before)
            self._undone, self.text = self._undone[:-1], text

    def back(self) -> None:
        if (place := self.place()) > 0:
            self.text = list(self.answers)[place - 1]

    def place(self) -> int:
        """How many answers come before the text in hand."""
        return [*self.answers, self.text].index(self.text)

    def advance(self) -> None:
        waiting = self.waiting()
        self.text = next(iter(waiting), None)
        if waiting and self.classifier and self.order == "uncertain" and ready(len(self.examples)):
            window = next(chunks(islice(waiting, WINDOW), WINDOW_CHARACTERS))
            counts = np.unique([example.label for example in self.examples], return_counts=True)[1]
            self.text = window[least_sure(self.classifier.predict_proba(window), counts)]

    def refit(self) -> None:
        examples, self.classifier = self.examples, None
        if len({example.label for example in examples}) > 1:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Only one example")  # as is natural at first
                self.classifier = clone(self._template).fit(examples)

    def _put(self, text: str, answer: Example | None) -> None:
        self.file.put(text, answer)
        self.answers = self.file.read()
        self.refit()
