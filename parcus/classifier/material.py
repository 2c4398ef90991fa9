"""Gathers and checks what `fit` and the classifier's parameters bring."""

from typing import Any, NamedTuple

from parcus.classifier import inputs
from parcus.classifier.guidance import Guidance
from parcus.classifier.targets import Target, classes_of, from_indicator, renumbered
from parcus.data.example import Example, classes_in


class Material(NamedTuple):
    examples: list[Example]
    weights: list[float]
    unlabelled: list[str]
    validation: list[Example]
    target: Target
    guidance: Guidance
    shares: list[float] | None  # of the classes, in use

    @property
    def beyond_the_paper(self) -> list[str]:
        """The kinds of evidence in it that only parcus-plus takes."""
        kinds = {
            "several labels a text": self.target.several,
            "unlabelled texts": self.unlabelled,
            "descriptions": self.guidance.descriptions,
            "words": self.guidance.words,
        }
        return [name for name, given in kinds.items() if given]

    def doubts(self) -> list[str]:
        descriptions = self.guidance.descriptions
        labels = {name for example in self.examples for name in classes_in(example.label)}
        found = []
        if labels and (alone := [name for name in descriptions if name not in labels]):
            found.append(f"No text has the labels {alone}, so only their descriptions teach them.")
        if descriptions and not any(text.strip() for text in descriptions.values()):
            found.append("The descriptions hold no words. Give them as {class: text, ...}.")
        return found


def gather(
    parameters: dict[str, Any],
    examples: list[Example],
    columns: list[Any],  # of an indicator matrix
    validation: Any,
    sample_weight: Any,
) -> Material:
    merged, weights = inputs.merge_copies(examples, inputs.as_weights(sample_weight, len(examples)))
    weights = [weight for weight, x in zip(weights, merged, strict=True) if x.label is not None]
    labelled = [example for example in merged if example.label is not None]
    known = {example.text for example in labelled}
    unlabelled = [x.text for x in merged if x.text not in known and x.text.strip()]
    labels = columns or list(dict.fromkeys(c for x in labelled for c in classes_in(x.label)))
    descriptions, words, ignore = (parameters[name] for name in Guidance._fields)
    guidance = Guidance.checked(descriptions, words, ignore, labels)
    if columns:
        if unknown := [name for name in guidance.descriptions if name not in columns]:
            raise ValueError(
                f"descriptions names {unknown}, but the matrix's columns are {columns}."
            )
        target = Target("indicator", columns)
    else:
        is_several = any(isinstance(example.label, tuple) for example in labelled)
        target = Target(
            "lists" if is_several else "one", classes_of(labelled, guidance.descriptions)
        )
    shares = inputs.class_shares(parameters["class_prior"], target.classes)
    if shares and target.several and max(shares) >= 1:
        raise ValueError("With several labels, each share in class_prior must be below 1.")
    if shares and validation is not None:
        raise ValueError("Give class_prior or validation, not both: each sets the class shares.")
    held_out = [] if validation is None else _validation(validation, target)
    return Material(labelled, weights, unlabelled, held_out, target, guidance, shares)


def labelled_for(target: Target, texts: Any, y: Any) -> list[Example]:
    """With labels in the form that the classifier was fitted on."""
    if target.form != "lists" or len(getattr(y, "shape", ())) == 2:
        y, _ = from_indicator(y, target.classes)
    return inputs.as_examples(texts, y)


def _validation(validation: Any, target: Target) -> list[Example]:
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise ValueError("validation must be a pair: (texts, labels).")
    examples, classes = labelled_for(target, *validation), target.classes
    names = {name for example in examples for name in classes_in(example.label)}
    if target.several:
        if names - set(classes):
            raise ValueError(f"validation has labels beside {classes}: {names - set(classes)}.")
        return [example for example in examples if example.label is not None]
    found = renumbered({example.label for example in examples}, classes)
    if set(found.values()) != set(classes):
        raise ValueError(f"validation must have the classes {classes}, not {list(found)}.")
    return [Example(example.text, found[example.label]) for example in examples]
