"""Evaluates a classifier by fitting it on parts of a file's labels, and predicting the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from parcus._utils.files import shuffled
from parcus._utils.progress import ProgressBar
from parcus.classifier.duplicates import duplicate_groups
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.evaluation.estimates import Answers, accuracy_and_macro_f1
from parcus.classifier.evaluation.summary import Evaluation, File, summarise
from parcus.classifier.fitted import FittedModel
from parcus.classifier.goal import ACCURACY, Goal, Recall
from parcus.classifier.inputs.arguments import as_examples
from parcus.classifier.inputs.checked import checked_inputs
from parcus.classifier.inputs.labels import ArrayLike
from parcus.data.example import Example, classes_in

MOST_UNLABELLED = 10_000  # used in training: more would take minutes, and add little
FOLDS = 10  # each model has nearly all the labels, so that the scores are hardly too low
FOLDS_FOR_MANY, MANY_LABELS = 5, 50  # with this many, a fifth less costs little, and fits are slow


def evaluate(
    classifier: ParcusClassifier,
    examples: Sequence[Example],
    *,
    accuracy: float = ACCURACY,
    recall: Recall = None,
    validation: ArrayLike = None,
) -> Evaluation:
    """Estimate by cross-validation how good a classifier is on a file's texts.

    Near-duplicates share a fold, and are scored once. Examples whose `is_sampled` is false are
    used for training only. If the other labelled texts don't look like a random sample of the
    file, the figures that depend on that are withheld.

    Parameters
    ----------
    classifier : ParcusClassifier
        Only its parameters are used, and it isn't changed.
    examples : list of Example
        All the file's examples, labelled or not, in the file's order.
    accuracy : float, default=0.95
        As for `ParcusClassifier.needs_review`.
    recall : dict, optional
        As for `ParcusClassifier.needs_review`.
    validation : tuple of (texts, labels), optional
        As for `ParcusClassifier.fit`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> evaluation = evaluate(ParcusClassifier(), read_examples(SAMPLE_FILE)[:12])
    >>> evaluation.scores.columns.tolist()
    ['estimate', 'low', 'high']
    """
    goal = Goal(accuracy, recall)
    return CrossValidation(classifier, as_examples(examples), validation, goal).evaluate()


def can_evaluate(examples: Sequence[Example]) -> bool:
    return len(set(duplicate_groups([x for x in examples if x.label is not None]))) >= 3


def for_training(examples: Sequence[Example]) -> list[Example]:
    """The labelled examples and a sample of the others, in their order."""
    labelled = {example.text for example in examples if example.label is not None}
    others = list(dict.fromkeys(x.text for x in examples if x.text not in labelled))
    kept = labelled | {others[index] for index in shuffled(len(others))[:MOST_UNLABELLED]}
    return [example for example in examples if example.text in kept]


class CrossValidation:
    def __init__(
        self,
        classifier: ParcusClassifier,
        examples: list[Example],
        validation: ArrayLike,
        goal: Goal,
    ) -> None:
        self.template = clone(classifier).set_params(cache=classifier.cache or "memory")
        training = for_training(examples)
        if classifier.method == "paper":  # which has no use for unlabelled texts
            training = [example for example in training if example.label is not None]
        self.inputs = checked_inputs(self.template.get_params(), training, validation)
        self.format, self.goal, self.file = self.inputs.format, goal, File.of(examples)
        self.truth = self.format.indicators(example.label for example in self.file.labelled)
        goal.check_classes(self.format.classes)
        if len(set(self.file.groups)) < 3:
            raise ValueError("An evaluation needs at least three different texts with labels.")

    def evaluate(self, final_model: FittedModel | None = None, curve: bool = True) -> Evaluation:
        """`final_model` is the classifier fitted on all the labels, if the caller has it."""
        everything = np.ones(len(self.truth), bool)
        if final_model is None:
            final_model, _ = self.template.fit_model(self.inputs, with_words=False)
        if not final_model.layer_changes:  # a fold could be within a limit that the whole exceeds
            self.inputs = replace(self.inputs, fine_tune=False)
        held_out, others = self._held_out()
        final = self._answers(everything, self.file.unlabelled, final_model)
        is_right = self._right_in_order(held_out)
        evaluation, is_scored = summarise(self.file, self.format, held_out, others, final, is_right)
        points = {}
        if curve and is_scored.any() and not evaluation.withheld:
            points = self._smaller_fits(is_scored)
            points[len(self.truth)] = tuple(evaluation.scores.estimate[:2])
        table = pd.DataFrame(points.values(), list(points), ["accuracy", "macro_f1"])
        note = "The held-out scores of models that were fitted on fewer of the labels."
        notes = evaluation.notes | {"learning_curve": evaluation.withheld or note}
        return replace(evaluation, learning_curve=table.rename_axis("labels"), notes=notes)

    def _held_out(self) -> tuple[Answers, Answers]:
        """Answers for the labelled and the unlabelled texts. Each model predicts a part of both."""
        labelled, unlabelled = self.file.labelled, self.file.unlabelled
        # With more folds than a class has texts, each fold would weaken the class that it tests.
        largest_class = int(self.truth[np.unique(self.file.groups)].sum(0).max())
        most = FOLDS_FOR_MANY if len(labelled) > MANY_LABELS else FOLDS
        count = min(most, len(set(self.file.groups)) if self.format.multilabel else largest_class)
        count = max(count, 2)
        folds = np.r_[self._folds(count), np.arange(len(unlabelled)) % count]
        texts = np.array([example.text for example in labelled] + unlabelled, object)
        parts = [
            self._answers(folds[: len(labelled)] != fold, texts[folds == fold].tolist())
            for fold in ProgressBar("Cross-validating", "fold", count).over(range(count))
        ]
        answers = Answers.joined(parts).take(folds.argsort(kind="stable").argsort())
        return answers.take(slice(len(labelled))), answers.take(slice(len(labelled), None))

    def _right_in_order(self, held_out: Answers) -> NDArray[np.bool_]:
        """Which predictions are right, with the last third predicted from the earlier labels only.

        Corrections that were added at the end show up best under a model that has none of them.
        """
        is_early = np.arange(len(self.truth)) < 2 * len(self.truth) / 3
        is_known = self.truth[is_early].sum(0) >= self.truth.sum(0) / 4  # unlike in a sorted file
        is_late = ~is_early & ~self.truth[:, ~is_known].any(1)
        decisions = held_out.decisions.copy()
        texts = [x.text for x, late in zip(self.file.labelled, is_late, strict=True) if late]
        decisions[is_late] = self._answers(is_early, texts).decisions
        return (decisions == self.truth).all(1)

    def _smaller_fits(self, is_scored: NDArray[np.bool_]) -> dict[int, tuple[float, ...]]:
        """By the number of labels. Each quarter, and then each half, predicts all the others."""
        texts = np.array([example.text for example in self.file.labelled], object)
        points: dict[int, tuple[float, ...]] = {}
        for count in (4, 2):
            if len(set(self.file.groups)) < 4 * count:
                continue
            folds, truth, decisions = self._folds(count), [], []
            for fold in range(count):
                is_tested = is_scored & (folds != fold)
                truth.append(self.truth[is_tested])
                decisions.append(self._answers(folds == fold, texts[is_tested].tolist()).decisions)
            scores = accuracy_and_macro_f1(np.concatenate(truth), np.concatenate(decisions))
            points[len(texts) // count] = scores
        return points

    def _answers(
        self, is_training: NDArray[np.bool_], texts: list[str], model: FittedModel | None = None
    ) -> Answers:
        """Predictions of a model with only these labels. It is fitted here unless it is given."""
        pairs = zip(self.file.labelled, is_training, strict=True)
        inputs = self.inputs.subset({example.text for example, trains in pairs if trains})
        columns = [self.format.classes.index(name) for name in inputs.format.classes]
        dimensions = self.template.vectoriser_for(inputs).encoder.dimensions
        answers = Answers.blank(len(texts), len(self.format.classes), dimensions)
        if len(columns) < 2 and not self.format.multilabel:
            answers.probabilities[:, columns] = answers.decisions[:, columns] = True
        elif texts:
            model = model or self.template.fit_model(inputs, with_words=False)[0]
            vectoriser = model.vectoriser(self.template.device, self.template.cache)
            predictions = model.predict(texts, vectoriser, self.goal)
            answers.probabilities[:, columns] = predictions.probabilities.numpy()
            answers.decisions[:, columns] = predictions.decisions.numpy()
            answers.needs_review[:] = predictions.needs_review.numpy()
            answers.vectors[:] = predictions.sentences.numpy()
        return answers

    def _folds(self, count: int) -> NDArray[np.int64]:
        """Each labelled text's fold. The groups of near-duplicates are dealt out class by class."""
        labelled, groups = self.file.labelled, self.file.groups

        def classes(index: int) -> list[int]:
            return [self.format.classes.index(x) for x in classes_in(labelled[index].label)]

        first_texts = [index for index in shuffled(len(labelled)) if groups[index] == index]
        folds = np.zeros(len(labelled), int)
        folds[sorted(first_texts, key=classes)] = np.arange(len(first_texts)) % count
        return folds[groups]
