"""Evaluates saved or exported models on labelled texts that they haven't seen. No torch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from parcus._utils.progress import ProgressBar
from parcus.classifier.evaluation import estimates
from parcus.classifier.evaluation.estimates import Answers
from parcus.classifier.evaluation.summary import Evaluation, File, summarise
from parcus.classifier.inputs.labels import LabelFormat, check_same_kind
from parcus.classifier.io.reconcile import respelt
from parcus.classifier.predictions import Predictor
from parcus.data.example import Example, classes_in


def evaluate_saved(
    predictors: Sequence[Predictor], examples: Sequence[Example]
) -> tuple[list[Evaluation], pd.DataFrame | None]:
    """Each model's evaluation and, with two models, the second's scores minus the first's."""
    known = list(dict.fromkeys(name for predictor in predictors for name in predictor.classes))
    spellings = {label: respelt(label, known) for label in {x.label for x in examples} - {None}}
    file = File.of([replace(x, label=spellings.get(x.label)) for x in examples])
    if not file.labelled:
        raise ValueError("An evaluation needs texts with labels, and this file has none.")
    in_file = [name for example in file.labelled for name in classes_in(example.label)]
    check_same_kind("The file", set(in_file), known)
    is_multilabel = any(isinstance(x.label, tuple) for x in file.labelled)
    is_multilabel |= any(predictor.is_multilabel for predictor in predictors)
    # A class that a model doesn't know gets a column too, in which the model is always wrong.
    format = LabelFormat("lists" if is_multilabel else "one", list(dict.fromkeys(known + in_file)))

    evaluations, decisions = [], []
    is_scored = np.ones(len(file.labelled), bool)
    for predictor in predictors:
        held_out = _answers(predictor, [example.text for example in file.labelled], format)
        others = _answers(predictor, file.unlabelled, format)
        evaluation, is_scored_here = summarise(file, format, held_out, others, others)
        evaluations.append(evaluation)
        decisions.append(held_out.decisions)
        is_scored &= is_scored_here
    if len(predictors) != 2 or not is_scored.any() or any(x.withheld for x in evaluations):
        return evaluations, None
    truth = format.indicators(example.label for example in file.labelled)
    return evaluations, estimates.differences(*(x[is_scored] for x in (truth, *decisions)))


def _answers(predictor: Predictor, texts: list[str], format: LabelFormat) -> Answers:
    answers = Answers.blank(len(texts), len(format.classes), dimensions=0)
    columns = [format.classes.index(name) for name in predictor.classes]
    given = ProgressBar("Predicting", "text", len(texts)).over(predictor.answers(texts, False))
    for row, answer in enumerate(given):
        label = tuple(answer["label"]) if predictor.is_multilabel else answer["label"]
        answers.probabilities[row, columns] = list(answer["probabilities"].values())
        answers.decisions[row] = format.indicators([label])[0]
        answers.needs_review[row] = answer["needs_review"]
    return answers
