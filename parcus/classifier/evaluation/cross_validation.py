"""Fits a classifier on parts of a file's labels, and predicts the texts that each part lacks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from tqdm.auto import tqdm

from parcus._utils.files import shuffled
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.evaluation.estimates import Sample, accuracy_and_macro_f1
from parcus.classifier.inputs import checked_inputs
from parcus.classifier.labels import ArrayLike
from parcus.data.example import Example, classes_in

MOST_UNLABELLED = 10_000  # that train: more would cost minutes, and add little
FOLDS = 10  # each model has nearly all the labels, so that the scores are hardly too low
FOLDS_FOR_MANY, MANY_LABELS = 5, 200  # there a fifth less costs little, and the fits take long


class Answers(NamedTuple):
    """A row a text, and a column for each class of the whole file."""

    probabilities: NDArray[np.float64]
    decisions: NDArray[np.bool_]
    needs_review: NDArray[np.bool_]


def for_training(examples: Sequence[Example]) -> list[Example]:
    """The labelled examples, then a sample of the others."""
    labelled = [example for example in examples if example.label is not None]
    known = {example.text for example in labelled}
    others = list(dict.fromkeys(x.text for x in examples if x.text not in known))
    kept = sorted(shuffled(len(others))[:MOST_UNLABELLED])
    return labelled + [Example(others[index]) for index in kept]


class CrossValidation:
    def __init__(
        self,
        classifier: ParcusClassifier,
        examples: list[Example],
        validation: ArrayLike,
        accuracy: float,
    ) -> None:
        self.template = clone(classifier).set_params(cache=classifier.cache or "memory")
        self.accuracy = accuracy
        training = for_training(examples)
        if classifier.method == "paper":  # which has no use for unlabelled texts
            training = [example for example in training if example.label is not None]
        self.inputs = checked_inputs(self.template.get_params(), training, validation)
        self.format = self.inputs.format
        # A text under two labels is tested by its first.
        first = {example.text: example for example in reversed(self.inputs.examples)}
        self.labelled = list(reversed(first.values()))
        self.unlabelled = [x.text for x in examples if x.text not in first and x.text.strip()]

    def held_out(self) -> tuple[Answers, NDArray[np.float64]]:
        """Each labelled text's answer from a model that hadn't seen it.

        Also returns the unlabelled texts' probabilities: each model predicts a part of those.
        """
        count = min(
            FOLDS_FOR_MANY if len(self.labelled) > MANY_LABELS else FOLDS, len(self.labelled)
        )
        of_labelled, of_unlabelled = [], []
        folds = self._stratified(count)
        for number, fold in enumerate(
            tqdm(folds, "Cross-validating", delay=5, leave=False, disable=None)
        ):
            train = [x for index, x in enumerate(self.labelled) if index not in fold]
            texts = [self.labelled[index].text for index in fold] + self.unlabelled[number::count]
            answers = self.answers(train, texts)
            of_labelled.append([column[: len(fold)] for column in answers])
            of_unlabelled.append(answers.probabilities[len(fold) :])
        order = np.concatenate(folds).argsort()
        columns = (np.concatenate(column)[order] for column in zip(*of_labelled, strict=True))
        return Answers(*columns), np.concatenate(of_unlabelled)

    def learning_curve(self, held_out: Sample) -> pd.DataFrame:
        """By the number of labels. Each quarter, and then each half, predicts all the others."""
        labelled, points = self.labelled, {}
        for parts in (4, 2):
            if len(labelled) < 4 * parts or not len(held_out.truth):
                continue
            truth, decisions = [], []
            for part in self._stratified(parts):
                rest = [x for index, x in enumerate(labelled) if index not in part and x.is_sampled]
                answers = self.answers([labelled[i] for i in part], [x.text for x in rest])
                truth.append(self.format.indicators(example.label for example in rest))
                decisions.append(answers.decisions)
            size = len(labelled) // parts
            points[size] = accuracy_and_macro_f1(np.concatenate(truth), np.concatenate(decisions))
        if len(held_out.truth):
            points[len(labelled)] = accuracy_and_macro_f1(held_out.truth, held_out.decisions)
        curve = pd.DataFrame(points.values(), list(points), ["accuracy", "macro_f1"])
        return curve.rename_axis("labels")

    def answers(self, train: list[Example], texts: list[str]) -> Answers:
        """Of a model that has only these labels. It can't predict a class that they lack."""
        inputs = self.inputs.subset({example.text for example in train})
        columns = [self.format.classes.index(name) for name in inputs.format.classes]
        shape = (len(texts), len(self.format.classes))
        answers = Answers(np.zeros(shape), np.zeros(shape, bool), np.ones(len(texts), bool))
        if len(columns) == 1 and not self.format.multilabel:
            answers.probabilities[:, columns] = answers.decisions[:, columns] = True
        elif texts:
            model, _ = self.template.fit_model(inputs)
            vectoriser = model.vectoriser(self.template.device, self.template.cache)
            predictions = model.predict(texts, vectoriser, self.accuracy)
            answers.probabilities[:, columns] = predictions.probabilities.numpy()
            answers.decisions[:, columns] = predictions.decisions.numpy()
            answers.needs_review[:] = predictions.needs_review.numpy()
        return answers

    def _stratified(self, count: int) -> list[list[int]]:
        """Parts of the labelled texts' indices, dealt out class by class."""

        def classes(index: int) -> list[int]:
            return [self.format.classes.index(x) for x in classes_in(self.labelled[index].label)]

        order = sorted(shuffled(len(self.labelled)), key=classes)
        return [order[start::count] for start in range(count)]
