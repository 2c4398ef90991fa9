"""Labels that a model which never saw them clearly disagrees with."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parcus.classifier.evaluation.estimates import Answers
from parcus.classifier.inputs.labels import LabelFormat
from parcus.data.example import Example, Label, classes_in

SUSPECT = 0.75  # the probability of the model's answer from which a label is suspect
FEWEST_LABELS = 5  # of a class. A model that learned it from fewer can't judge its labels


class Suspect(NamedTuple):
    example: Example
    predicted: Label
    probability: float
    about: Label = None  # with multilabel data, the class that the probability is about

    def guess(self) -> str:
        """What the model says in place of the label, with its probability."""
        if self.about is None:
            return f"{self.predicted} ({self.probability:.0%})"
        negation = "not " if self.about in classes_in(self.example.label) else ""
        return f"{negation}{self.about} ({self.probability:.0%})"


def find_suspects(
    labelled: list[Example],
    truth: NDArray[np.bool_],
    held_out: Answers,
    format: LabelFormat,
    is_cross_validated: bool,
) -> list[Suspect]:
    """The model must disagree even if the label's class were as common as the others."""
    probabilities, counts = held_out.probabilities, truth.sum(0)
    balanced = probabilities / (counts + 1)
    can_be_judged = (counts >= FEWEST_LABELS) | (not is_cross_validated)
    if format.multilabel:
        balanced /= balanced + (1 - probabilities) / (len(truth) - counts + 1)
        against = np.minimum(np.abs(probabilities - truth), np.abs(balanced - truth))
        against = np.where(truth & ~can_be_judged, 0, against)
    else:
        balanced /= balanced.sum(1, keepdims=True)
        against = np.where(truth, 0, np.minimum(probabilities, balanced))
        against[~(truth @ can_be_judged)] = 0

    suspects = []
    for row in np.flatnonzero(against.max(1) >= SUSPECT):
        column = against[row].argmax()
        probability = float(abs(probabilities[row, column] - truth[row, column]))
        if format.multilabel:
            classes = tuple(format.classes[i] for i in np.flatnonzero(held_out.decisions[row]))
            suspects.append(Suspect(labelled[row], classes, probability, format.classes[column]))
        else:
            suspects.append(Suspect(labelled[row], format.classes[column], probability))
    return sorted(suspects, key=lambda suspect: -suspect.probability)
