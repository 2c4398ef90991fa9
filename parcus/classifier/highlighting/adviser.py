"""The model beside the highlighter: its guesses, and which texts it would like labelled next."""

from collections.abc import Sequence

from sklearn.base import clone

from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.highlighting.order import WARM_UP, most_uncertain
from parcus.classifier.inputs.checked import checked_inputs
from parcus.data.example import Example, classes_in, in_prose
from parcus.encoding.windows import chunks

# Limits on the unlabelled texts that support the descriptions. More would delay the first guess.
UNLABELLED_TEXTS, UNLABELLED_CHARACTERS = 200, 20_000


class Adviser:
    """With descriptions in its `template`, it guesses at once, helped by the first `texts`."""

    def __init__(self, template: ParcusClassifier, texts: Sequence[str] = ()) -> None:
        self.template = template
        self.classifier: ParcusClassifier | None = None
        self.uncertain: list[str] = []  # the waiting texts, the most uncertain first
        self.cautions: list[str] = []  # about the texts, from the last fit
        self._examples: list[Example] | None = None
        first_texts = next(chunks(texts[:UNLABELLED_TEXTS], UNLABELLED_CHARACTERS), [])
        self._unlabelled = list(map(Example, first_texts)) if template.descriptions else []

    def learn(self, examples: list[Example]) -> None:
        if examples == self._examples:
            return
        classes = {name for example in examples for name in classes_in(example.label)}
        self.classifier = None
        if len(classes | set(self.template.descriptions or ())) > 1:
            inputs = checked_inputs(self.template.get_params(), examples + self._unlabelled)
            model, self.cautions = self.template.fit_model(inputs)
            self.classifier = clone(self.template).use_model(model)
        self._examples = examples

    def rank(self, waiting: Sequence[str]) -> None:
        if self.classifier and len(self._examples or ()) >= WARM_UP - 1:
            self.uncertain = most_uncertain(self.classifier, waiting)
        else:
            self.uncertain = []

    def guess(self, text: str) -> str:
        if not (self.classifier and text):
            return ""
        why = self.classifier.explain(text)
        return f"{in_prose(why.label)} ({why.confidence})"

    def concepts(self) -> list[tuple[str, str]]:
        concepts = self.classifier.concepts(6) if self.classifier else []
        return [(str(concept.label), ", ".join(concept.words)) for concept in concepts]
