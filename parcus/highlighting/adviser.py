"""The model beside the highlighter: its guesses, and which texts it would like labelled next."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from sklearn.base import clone

from parcus.classifier.estimator import ParcusClassifier
from parcus.data.example import Example, classes_in, in_prose
from parcus.encoding.encoder import chunks
from parcus.highlighting.order import WINDOW, by_closest_call, by_doubt, ready

WINDOW_CHARACTERS = 20_000  # so that long texts don't hold the model up either


class Adviser:
    """With descriptions in its `template`, it guesses at once, helped by the first `texts`."""

    def __init__(self, template: ParcusClassifier, texts: Sequence[str] = ()) -> None:
        self.template = template
        self.classifier: ParcusClassifier | None = None
        self.best: list[str] = []  # the waiting texts, the most useful first
        self._examples: list[Example] | None = None
        self._unlabelled = list(map(Example, _window(texts))) if template.descriptions else []

    def learn(self, examples: list[Example]) -> None:
        if examples == self._examples:
            return
        classes = {name for example in examples for name in classes_in(example.label)}
        self.classifier = None
        if len(classes | set(self.template.descriptions or ())) > 1:
            self.classifier = clone(self.template).fit_quietly(examples + self._unlabelled)
        self._examples = examples

    def rank(self, waiting: Sequence[str]) -> None:
        if not (self.classifier and waiting and self._examples and ready(len(self._examples))):
            self.best = []
            return
        window = _window(waiting)
        chances = self.classifier.predict_proba(window)
        counts = Counter(example.label for example in self._examples)
        if any(isinstance(label, tuple) for label in counts):
            ranked = by_closest_call(chances)
        else:
            ranked = by_doubt(chances, [counts[x] for x in self.classifier.classes_.tolist()])
        self.best = [window[place] for place in ranked]

    def guess(self, text: str) -> str:
        if not (self.classifier and text):
            return ""
        why = self.classifier.explain(text)
        return f"{in_prose(why.label)} ({why.confidence})"

    def concepts(self) -> list[tuple[str, str]]:
        found = self.classifier.concepts(6) if self.classifier else []
        return [(str(concept.label), ", ".join(concept.words)) for concept in found]


def _window(texts: Sequence[str]) -> list[str]:
    return next(chunks(islice(texts, WINDOW), WINDOW_CHARACTERS), [])
