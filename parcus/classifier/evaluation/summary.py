"""How good a classifier is on a file's texts, and how many of them each class has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parcus.classifier.arguments import as_examples, listed
from parcus.classifier.estimator import ParcusClassifier, check_accuracy
from parcus.classifier.evaluation import estimates
from parcus.classifier.evaluation.cross_validation import Answers, CrossValidation
from parcus.classifier.fitted import ACCURACY
from parcus.classifier.labels import ArrayLike, LabelFormat
from parcus.data.example import Example, Label

SUSPECT = 0.75  # a label is suspect if a model that never saw it is this sure of another
WORTHWHILE = 0.02  # a gain in accuracy or macro-F1, from doubling the labels
FEW_LABELS = 5  # of a class
_COUNTS_NOTE = (
    "Each class's texts in the whole file: the labels, and the predictions for the rest, corrected "
    "by the errors on held-out texts. This assumes that the labelled texts were drawn at random."
)


class Suspect(NamedTuple):
    example: Example
    predicted: Label
    probability: float


@dataclass(frozen=True)
class Evaluation:
    """Scores are shares from 0 to 1. `low` and `high` are the ends of a 95% interval.

    Attributes
    ----------
    scores
        `accuracy`, `macro_f1`, and `precision_<class>` and `recall_<class>` for each class.
    counts
        How many of all the texts each class has.
    review
        For each predicted class and for `all`: the unlabelled `texts`, how many `need_review`,
        and the share of errors among the others.
    learning_curve
        The scores with a quarter of the labels, with half, and with nearly all.
    untested
        The classes with too few labels for a test.
    largest_missed
        A class with up to this share of the texts could be absent from the labels by chance.
    suspects
        The labels that a model which never saw them firmly disagrees with, the surest first.
    """

    scores: pd.DataFrame
    counts: pd.DataFrame
    review: pd.DataFrame
    learning_curve: pd.DataFrame
    untested: list[Label]
    largest_missed: float
    suspects: list[Suspect]
    notes: dict[str, str]  # what to know about each of the four tables

    def tables(self) -> dict[str, pd.DataFrame]:
        """The four tables, written out for a reader."""

        def written(table: pd.DataFrame, form: str) -> pd.Series:
            lines = table[estimates.COLUMNS].to_numpy()
            return pd.Series(
                [_interval(x, low, high, form) for x, low, high in lines], dtype=object
            )

        scores, counts = written(self.scores, ".0%"), written(self.counts, ",.0f")
        classes, review = self.counts.index, self.review
        overall = {"score": ["accuracy", "macro-F1"], "estimate (95% interval)": scores[:2]}
        by_class = {"class": classes, "texts": counts}
        by_class |= {"precision": scores[2::2].to_numpy(), "recall": scores[3::2].to_numpy()}
        reviewing = {"predicted": review.index, "texts": review.texts.to_numpy()}
        reviewing["need review"] = review.need_review.to_numpy()
        reviewing["errors in the rest"] = written(review, ".0%")
        curve = self.learning_curve.map("{:.0%}".format).reset_index()
        return {
            "scores": pd.DataFrame(overall),
            "counts": pd.DataFrame(by_class),
            "review": pd.DataFrame(reviewing),
            "learning_curve": curve.rename(columns={"macro_f1": "macro-F1"}),
        }

    def __repr__(self) -> str:
        sections = [
            f"{self.notes[name]}\n{table.to_string(index=False)}"
            if len(table)
            else self.notes[name]
            for name, table in self.tables().items()
        ]
        return "\n\n".join(sections)


def evaluate(
    classifier: ParcusClassifier,
    examples: Sequence[Example],
    *,
    accuracy: float = ACCURACY,
    validation: ArrayLike = None,
) -> Evaluation:
    """Cross-validates the classifier as it is set up, on a file's examples, labelled or not.

    The classifier itself stays as it is. `accuracy` is that of `needs_review`, and `validation`
    that of `fit`. Scores and counts assume that the labelled texts were drawn at random, and
    leave out those whose `is_sampled` is false.
    """
    check_accuracy(accuracy)
    examples = as_examples(examples)
    folds = CrossValidation(classifier, examples, validation, accuracy)
    format, labelled, unlabelled = folds.format, folds.labelled, folds.unlabelled
    if not can_evaluate(labelled):
        raise ValueError("An evaluation needs at least three different texts with labels.")
    truth = format.indicators(example.label for example in labelled)
    held_out, cross_predicted = folds.held_out()

    is_sampled = np.array([example.is_sampled for example in labelled])
    sample = estimates.Sample(truth[is_sampled], *(column[is_sampled] for column in held_out))
    is_untested = (truth.sum(0) < 2) | ~sample.truth.any(0)
    untested = [name for name, x in zip(format.classes, is_untested, strict=True) if x]
    label_of = {example.text: example.label for example in labelled}
    known = format.indicators(label_of[x.text] for x in examples if x.text in label_of).sum(0)
    final = folds.answers(labelled, unlabelled)
    scores = estimates.scores(sample, format, is_untested)
    curve = folds.learning_curve(sample)
    largest_missed = 1 - 0.05 ** (1 / len(sample.truth)) if len(sample.truth) else 1.0
    return Evaluation(
        scores=scores,
        counts=estimates.counts(sample, format, known, cross_predicted),
        review=estimates.review(sample, format, final.decisions, final.needs_review),
        learning_curve=curve,
        untested=untested,
        largest_missed=largest_missed,
        suspects=_suspects(labelled, truth, held_out, format),
        notes={
            "scores": _scores_note(is_sampled, untested, largest_missed),
            "counts": _COUNTS_NOTE,
            "review": _review_note(final.needs_review, accuracy),
            "learning_curve": _advice(curve, truth.sum(0), format.classes),
        },
    )


def can_evaluate(examples: Sequence[Example]) -> bool:
    return len({example.text for example in examples if example.label is not None}) >= 3


def _suspects(
    labelled: list[Example], truth: NDArray[np.bool_], held_out: Answers, format: LabelFormat
) -> list[Suspect]:
    if format.multilabel:  # by the label that the model is surest should be added or taken away
        against = np.abs(held_out.probabilities - truth).max(1)
    else:
        against = np.where(truth, 0, held_out.probabilities).max(1)
        against[truth @ truth.sum(0) < 2] = 0  # that model didn't know the text's class
    suspects = []
    for row in (-against).argsort(kind="stable")[: (against >= SUSPECT).sum()]:
        classes = tuple(format.classes[i] for i in np.flatnonzero(held_out.decisions[row]))
        predicted = classes if format.multilabel else classes[0]
        suspects.append(Suspect(labelled[row], predicted, float(against[row])))
    return suspects


def _scores_note(is_sampled: NDArray[np.bool_], untested: list[Label], missed: float) -> str:
    note = f"Tested on {is_sampled.sum():,} labelled texts, each by a model that hadn't seen it."
    if picked := (~is_sampled).sum():
        note += f" Another {picked:,} were picked, not drawn at random, so they only train."
    if untested:
        note += (
            f" These classes have too few labels for a test: {listed(list(map(repr, untested)))}."
        )
    return f"{note} A class with up to {missed:.1%} of the texts could have been missed altogether."


def _review_note(needs_review: NDArray[np.bool_], accuracy: float) -> str:
    if not len(needs_review):
        return "Every text has a label, so the errors below are for new texts that pass review."
    return (
        f"For an accuracy of {100 * accuracy:g}%, {needs_review.sum():,} of the "
        f"{len(needs_review):,} unlabelled texts need review. The errors in the rest are estimated "
        "from the held-out texts that passed."
    )


def _advice(curve: pd.DataFrame, labels_a_class: NDArray[np.int64], classes: list[Label]) -> str:
    """Each doubling of the labels tends to gain a little less than the one before."""
    rare = [repr(x) for x, count in zip(classes, labels_a_class, strict=True) if count < FEW_LABELS]
    if len(curve) < 2:
        return "More labels are likely to help: there are too few for a learning curve."
    doublings = np.log2(curve.index[-1] / curve.index[0])
    gain = ((curve.iloc[-1] - curve.iloc[0]) / doublings).max()
    so_far = f"each doubling has added about {max(0, 100 * gain):.1f} points"
    if gain >= WORTHWHILE and curve.iloc[-1].min() < 1 - WORTHWHILE:
        advice = f"More labels are likely to help: {so_far}."
    elif rare:
        advice = f"More labels may help only the rare classes: {so_far}."
    else:
        return f"More labels are unlikely to help much: {so_far}."
    return f"{advice} These have under {FEW_LABELS} labels: {listed(rare)}." if rare else advice


def _interval(estimate: float, low: float, high: float, form: str) -> str:
    return (
        "untested" if np.isnan(estimate) else f"{estimate:{form}} ({low:{form}} to {high:{form}})"
    )
