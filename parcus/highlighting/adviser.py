"""The model beside the highlighter: its guesses, and which texts it would like labelled next."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from sklearn.base import clone

from parcus.classifier.estimator import ParcusClassifier
from parcus.data.example import Example
from parcus.encoding.encoder import chunks
from parcus.highlighting.order import WINDOW, by_doubt, ready

WINDOW_CHARACTERS = 20_000  # so that long texts don't hold the model up either


class Adviser:
    def __init__(self, template: ParcusClassifier) -> None:
        self.template = template
        self.classifier: ParcusClassifier | None = None
        self.best: list[str] = []  # the waiting texts, the most useful first
        self._examples: list[Example] = []

    def learn(self, examples: list[Example]) -> None:
        if examples == self._examples:
            return
        has_two_classes = len({example.label for example in examples}) > 1
        self.classifier = clone(self.template).fit_quietly(examples) if has_two_classes else None
        self._examples = examples

    def rank(self, waiting: Sequence[str]) -> None:
        if not (self.classifier and waiting and ready(len(self._examples))):
            self.best = []
            return
        window = next(chunks(islice(waiting, WINDOW), WINDOW_CHARACTERS))
        counts = Counter(example.label for example in self._examples)
        sizes = [counts[label] for label in self.classifier.classes_.tolist()]
        ranked = by_doubt(self.classifier.predict_proba(window), sizes)
        self.best = [window[place] for place in ranked]

    def guess(self, text: str) -> str:
        if not (self.classifier and text):
            return ""
        why = self.classifier.explain(text)
        return f"{why.label} ({why.confidence})"

    def concepts(self) -> list[tuple[str, str]]:
        found = self.classifier.concepts(6) if self.classifier else []
        return [(str(concept.label), ", ".join(concept.words)) for concept in found]
