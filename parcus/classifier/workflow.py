"""Fit, evaluate and choose what to label next: the steps of both `parcus fit` and notebook 10."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from parcus._utils.parameters import as_descriptions, as_flag, as_mapping, as_names
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.evaluation.cross_validation import (
    CrossValidation,
    can_evaluate,
    for_training,
)
from parcus.classifier.evaluation.summary import Evaluation
from parcus.classifier.goal import Goal
from parcus.classifier.highlighting.order import next_texts
from parcus.classifier.inputs.checked import checked_inputs
from parcus.classifier.inputs.labels import ArrayLike
from parcus.classifier.io.columns import Choice
from parcus.classifier.io.copies import write_copy
from parcus.classifier.io.reader import Examples
from parcus.classifier.tensors import Cache
from parcus.data.example import Example, Label, classes_in, in_words


def classifier_for(
    *,
    fine_tune: object = "auto",
    descriptions: object = None,
    words: object = None,
    ignore: str | list[str] | None = None,
    class_prior: object = None,
    classes: Sequence[Label] | None = None,
    cache: Cache = "memory",
    **others: Any,
) -> ParcusClassifier:
    """From parameters that may be strings. It keeps vectors in memory, for the evaluation."""
    given = as_descriptions(descriptions)
    if given == "labels" and classes:  # a named class counts even before it has a labelled text
        given = {name: in_words(name) for name in classes if in_words(name)} or None
    prior = "uniform" if class_prior == "uniform" else as_mapping("class_prior", class_prior)
    return ParcusClassifier(
        fine_tune="auto" if fine_tune == "auto" else as_flag("fine_tune", fine_tune),
        descriptions=given,
        words=as_mapping("words", words),
        ignore=as_names(ignore),
        class_prior=prior,  # type: ignore[arg-type]
        cache=cache,
        **others,
    )


def can_fit(classifier: ParcusClassifier, examples: Sequence[Example]) -> bool:
    classes = {example.label for example in examples} - {None}
    has_several = any(len(classes_in(label)) > 1 for label in classes)
    return len(classes) > 1 or has_several or isinstance(classifier.descriptions, dict)


def fit(
    classifier: ParcusClassifier,
    examples: Sequence[Example],
    text_column: Choice = None,
    validation: ArrayLike = None,
) -> str:
    """Fit on the labels and on a sample of the unlabelled texts. Returns what it learned from."""
    examples = for_training(examples)
    inputs = checked_inputs(classifier.get_params(), examples, validation)
    classifier.fit_inputs(inputs, examples, text_column)
    kind = "names" if classifier.descriptions == "labels" else "descriptions"
    counts = {
        "labelled texts": len(inputs.examples),
        "of them with highlights": sum(bool(x.highlights) for x in inputs.examples),
        "unlabelled texts": len(inputs.unlabelled),
        f"class {kind}": sum(bool(text.strip()) for text in inputs.descriptions.values()),
        "given words": sum(map(len, inputs.words.values())),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    encoder = "Its top layers are fine-tuned" if classifier.fine_tuned_ else "Its encoder is frozen"
    return f"The classifier learned from {', '.join(parts)}. {encoder}."


def evaluate(
    classifier: ParcusClassifier,
    examples: Sequence[Example],
    goal: Goal,
    validation: ArrayLike = None,
    with_curve: bool = True,
) -> Evaluation | None:
    """Evaluate a classifier that `fit` has fitted on these examples. None with too few labels.

    If the labels turn out not to be a random sample, the classifier withdraws its promises.
    """
    if not can_evaluate(examples):
        return None
    cross_validation = CrossValidation(classifier, list(examples), validation, goal)
    evaluation = cross_validation.evaluate(classifier.model_, with_curve)
    classifier.model_ = replace(classifier.model_, sampling_doubt=evaluation.withheld)
    return evaluation


def write_next(
    classifier: ParcusClassifier | None, examples: Examples, path: Path, count: int
) -> int:
    """Write the file again, with the texts to label next on top. Returns their number.

    Without a classifier, all of them are drawn at random.
    """
    labelled = {example.text for example in examples if example.label is not None}
    waiting = list(dict.fromkeys(x.text for x in examples if x.text not in labelled))
    to_label = next_texts(classifier, waiting, count)
    write_copy(examples, path, to_label=to_label)
    return len(to_label)
