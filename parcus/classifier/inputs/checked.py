"""Everything that a fit is given, checked and in one form."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from statistics import fmean
from typing import Any, Literal, Self

from parcus.classifier import vocabulary
from parcus.classifier.inputs.arguments import as_examples, as_weights
from parcus.classifier.inputs.descriptions import (
    ClassPrior,
    checked_descriptions,
    checked_prior,
    checked_words,
    word_list,
)
from parcus.classifier.inputs.labels import (
    ArrayLike,
    LabelFormat,
    check_same_kind,
    classes_of,
    from_indicator,
)
from parcus.data.example import Example, Label, classes_in, whole_words, word_spans

METHODS = ("plus", "paper")
FineTune = bool | Literal["auto"]


@dataclass(frozen=True)
class Inputs:
    method: str
    fine_tune: FineTune
    format: LabelFormat
    examples: list[Example]  # the labelled ones, each once
    sample_weight: list[float]
    unlabelled: list[str]
    validation: list[Example]
    descriptions: dict[Label, str]
    words: dict[Label, list[str]]
    ignore: list[str]
    class_prior: ClassPrior

    def given_words(self) -> set[str]:
        """The words that the user highlighted, or gave in `words` and `descriptions`."""
        phrases = [x.text[a:b] for x in self.examples for a, b in whole_words(x.text, x.highlights)]
        phrases += [*self.descriptions.values(), *chain(*self.words.values())]
        return {phrase[a:b].lower() for phrase in phrases for a, b in word_spans(phrase)}

    def common_words(self) -> list[str] | None:
        """Those of the labelled texts, and the ignored ones. None with too few texts to tell."""
        texts = {example.text for example in self.examples}
        if len(texts) < vocabulary.FEWEST_NEW_TEXTS:
            return None
        return vocabulary.common_words(texts) + vocabulary.words_in(" ".join(self.ignore))

    def subset(self, texts: Container[str]) -> Self:
        """With only these texts' labels, and without the classes that then have nothing."""
        kept = [index for index, example in enumerate(self.examples) if example.text in texts]
        examples = [self.examples[index] for index in kept]
        classes, prior = self.format.classes, self.class_prior
        if not self.format.multilabel:
            taught = {example.label for example in examples}
            taught |= {name for name, text in self.descriptions.items() if text.strip()}
            classes = [name for name in classes if name in taught]
        if isinstance(prior, list):
            prior = [prior[self.format.classes.index(name)] for name in classes]
        return replace(
            self,
            format=self.format._replace(classes=classes),
            examples=examples,
            sample_weight=[self.sample_weight[index] for index in kept],
            validation=[x for x in self.validation if set(classes_in(x.label)) <= set(classes)],
            words={name: words for name, words in self.words.items() if name in classes},
            class_prior=prior,
        )


def checked_inputs(
    parameters: Mapping[str, Any],  # the estimator's
    examples: list[Example],
    validation: ArrayLike = None,
    sample_weight: ArrayLike = None,
    columns: Sequence[Label] = (),  # of an indicator matrix
) -> Inputs:
    _check_switches(parameters)
    has_lists = any(isinstance(example.label, tuple) for example in examples)
    if parameters["multi_label"] is False and has_lists:
        raise ValueError("Some texts have a list of labels, but multi_label is False.")
    if parameters["multi_label"]:
        has_lists = True
        examples = [
            x if x.label is None else replace(x, label=classes_in(x.label)) for x in examples
        ]
    weighted = _without_copies(examples, as_weights(sample_weight, len(examples)))
    labelled = [example for example, _ in weighted if example.label is not None]
    labelled_texts = {example.text for example in labelled}
    labels = [example.label for example in labelled]
    names = list(columns or dict.fromkeys(name for x in labels for name in classes_in(x)))

    descriptions = checked_descriptions(parameters["descriptions"], names)
    if columns:
        if unknown := [name for name in descriptions if name not in columns]:
            raise ValueError(f"descriptions names {unknown}, but the matrix's columns are {names}.")
        format = LabelFormat("indicator", names)
    else:
        format = LabelFormat("lists" if has_lists else "one", classes_of(labels, descriptions))
    ignore = word_list("ignore", parameters["ignore"])
    inputs = Inputs(
        method=parameters["method"],
        fine_tune=parameters["fine_tune"],
        format=format,
        examples=labelled,
        sample_weight=[weight for example, weight in weighted if example.label is not None],
        unlabelled=[x.text for x, _ in weighted if x.text not in labelled_texts and x.text.strip()],
        validation=[] if validation is None else _checked_validation(validation, format),
        descriptions=descriptions,
        words=checked_words(parameters["words"], format.classes, ignore),
        ignore=ignore,
        class_prior=checked_prior(parameters["class_prior"], format),
    )
    _check_together(inputs)
    return inputs


def labelled_as(format: LabelFormat, X: ArrayLike, y: ArrayLike, what: str) -> list[Example]:
    """With labels in the form, and of the kind, that the classifier was fitted on."""
    if format.form != "lists" or len(getattr(y, "shape", ())) == 2:
        y, _ = from_indicator(y, format.classes)
    examples = as_examples(X, y)
    check_same_kind(what, {name for x in examples for name in classes_in(x.label)}, format.classes)
    return examples


def refuse_placeholder_labels(examples: Sequence[Example]) -> None:
    """Some of scikit-learn's estimators take -1 for "no label". For others it is a class."""
    counts = Counter(example.label for example in examples)
    if 2 * counts[-1] > len(examples) and counts[0] and len(counts) > 2:
        raise ValueError(
            f"{counts[-1]:,} of the {len(examples):,} labels are -1. If that means no label, pass "
            "those texts as unlabelled=. If it is a class, fit on Example(text, label) objects, "
            "or give the class another value."
        )


def cautions(examples: Sequence[Example], inputs: Inputs) -> list[str]:
    """Warnings about inputs that can still be used. `examples` are as they were given."""
    messages = []
    sizes = Counter(name for example in inputs.examples for name in classes_in(example.label))
    if lone := sorted(name for name, size in sizes.items() if size == 1):
        messages.append(f"Only one example of {lone}: predictions for such a class are unreliable.")

    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, example in enumerate(examples):
        if example.label is not None:
            rows_of[example.text].append(row)
    conflicts = [rows for rows in rows_of.values() if len({examples[i].label for i in rows}) > 1]
    if conflicts:
        where = "; ".join(", ".join(map(str, rows[:10])) for rows in conflicts[:10])
        messages.append(f"One text has different labels, in rows {where}. All are used.")

    if sizes and (alone := [name for name in inputs.descriptions if name not in sizes]):
        messages.append(
            f"No text has the labels {alone}, so they are learned from descriptions only."
        )
    if inputs.descriptions and not any(text.strip() for text in inputs.descriptions.values()):
        messages.append("The descriptions contain no words. Give them as {class: text, ...}.")
    return messages


def _without_copies(examples: list[Example], weights: list[float]) -> list[tuple[Example, float]]:
    """Copies of a text become one example, with all their highlights and their mean weight."""
    groups = defaultdict(list)
    for example, weight in zip(examples, weights, strict=True):
        if weight:
            groups[example.text, example.label].append((example, weight))
    merged = []
    for (text, label), copies in groups.items():
        marks = [mark for copy, _ in copies for mark in copy.marks]
        is_sampled = all(copy.is_sampled for copy, _ in copies)
        weight = fmean(weight for _, weight in copies)
        merged.append((Example.with_marks(text, label, marks, is_sampled), weight))
    return merged


def _checked_validation(validation: ArrayLike, format: LabelFormat) -> list[Example]:
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise ValueError("validation must be a pair: (texts, labels).")
    X, y = validation
    examples = [x for x in labelled_as(format, X, y, "validation") if x.label is not None]
    names = {name for example in examples for name in classes_in(example.label)}
    classes = set(format.classes)
    if not (names <= classes if format.multilabel else names == classes):
        raise ValueError(f"validation must have the classes {format.classes}, not {list(names)}.")
    return examples


def _check_switches(parameters: Mapping[str, Any]) -> None:
    """A string such as "off" is true in Python, and so would switch the cache on."""
    for name, valid in {
        "cache": (False, True, "memory"),
        "fine_tune": ("auto", False, True),
        "multi_label": (None, False, True),
    }.items():
        if parameters[name] not in valid:
            raise ValueError(f"{name} must be one of {list(valid)}, not {parameters[name]!r}.")
    if not isinstance(parameters["prompt"], str | None):
        raise ValueError(f"prompt must be a string or None, not {parameters['prompt']!r}.")


def _check_together(inputs: Inputs) -> None:
    if inputs.method not in METHODS:
        raise ValueError(f"method must be one of {list(METHODS)}, not {inputs.method!r}.")
    if inputs.class_prior is not None and inputs.validation:
        raise ValueError("Give class_prior or validation, not both: each sets the class shares.")
    only_for_plus = {
        "multilabel data": inputs.format.multilabel,
        "unlabelled texts": inputs.unlabelled,
        "descriptions": inputs.descriptions,
        "words": inputs.words,
        "fine-tuning": inputs.fine_tune not in ("auto", False),
    }
    given = [kind for kind, value in only_for_plus.items() if value]
    if inputs.method == "paper" and given:
        raise ValueError(
            f"The paper's method takes no {' or '.join(given)}. Use the method 'plus'."
        )
