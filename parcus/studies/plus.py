"""parcus-plus as a recipe: on frozen vectors, and as the classifier fits it by default."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from parcus.classifier.duplicates import duplicate_groups
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.fitted import FittedModel
from parcus.classifier.goal import Goal
from parcus.classifier.inputs.checked import FineTune, checked_inputs
from parcus.classifier.likelihood import likelihood_for
from parcus.classifier.plus.fit import fit
from parcus.classifier.plus.model import ParcusPlus, sentence_vectors
from parcus.classifier.plus.terms import DEFAULTS, PlusSettings
from parcus.classifier.plus.training_set import TrainingSet
from parcus.classifier.review import HeldOut, closeness
from parcus.classifier.tensors import Vectoriser, to_tensors
from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.encoding.encoder import Layers, best_layers
from parcus.experiments.trial import Outcome, Recipe, Trial, texts_of
from parcus.models.texts import Texts
from parcus.studies import evidence, measures


@dataclass(frozen=True)
class OnProse(Recipe):
    """Has the token vectors that `ParcusClassifier` has."""

    prose: ClassVar[bool] = True
    takes_multilabel: ClassVar[bool] = True

    def layers(self, encoder: str) -> Layers:
        return best_layers(encoder)

    def to_encode(self, parts: Parts) -> list[Example]:
        return [*parts.train, *parts.test]


@dataclass(frozen=True)
class Plus(OnProse):
    """On frozen vectors. It uses no validation set, except SPOUSE's, as the paper does.

    Its training sets are balanced, so it takes the classes as equally likely.
    """

    method: PlusSettings = DEFAULTS
    validate_f1: bool = True
    names: evidence.Names = "none"
    unlabelled: evidence.Unlabelled = "none"
    highlighted_texts: int | None = None  # None keeps all the highlights
    use_labels: bool = True

    def probe(self, trial: Trial) -> Outcome:
        """In the made-up encoder's few dimensions, no match would reach the real knee."""
        lowered = replace(self.method, knee=self.method.knee / 4)
        offline = "given" if self.unlabelled == "off-topic" else self.unlabelled
        return replace(self, method=lowered, unlabelled=offline).run(trial)

    def fit(self, trial: Trial, validate: bool = False) -> tuple[ParcusPlus, HeldOut]:
        train = list(trial.parts.train)
        if self.highlighted_texts is not None:
            highlighted = [index for index, example in enumerate(train) if example.highlights]
            for index in highlighted[self.highlighted_texts :]:
                train[index] = replace(train[index], highlights=())
        kept = torch.arange(len(train) if self.use_labels else 0)
        texts, labels = trial.texts(train).select(kept), trial.labels(train)[kept]
        data = TrainingSet.of(texts, labels, trial.classes)
        if self.use_labels:
            data = replace(data, groups=torch.from_numpy(duplicate_groups(train)))
        if self.names != "none":
            data = replace(data, descriptions=trial.texts(evidence.descriptions(trial, self.names)))
        if self.unlabelled != "none":
            pool = sentence_vectors(trial.texts(evidence.unlabelled(trial, self.unlabelled)))
            data = replace(data, unlabelled=pool[pool.any(1)])
        validation = None
        if validate:
            examples = trial.parts.validation
            texts = trial.texts(examples, masked=True)
            validation = TrainingSet.of(texts, trial.labels(examples), trial.classes)
        return fit(data, validation, settings=self.method)

    def run(self, trial: Trial) -> Outcome:
        model, held_out = self.fit(trial, self.validate_f1 and trial.benchmark.metric == "f1")
        test = trial.texts(trial.parts.test, masked=True)
        logits = model(test)
        predicted = decide_masked(trial, test, logits)
        score = trial.score(trial.parts.test, predicted)
        details = _details(trial, model, held_out, test, logits)
        return Outcome(score, details=details, logits=logits, decisions=predicted[None])


@dataclass(frozen=True)
class PlusOnValidation(Plus):
    """Never sees the test set. These runs choose among the encoders."""

    texts: int = 900

    def to_encode(self, parts: Parts) -> list[Example]:
        return list(parts.train)

    def run(self, trial: Trial) -> Outcome:
        (model, _), train = self.fit(trial), trial.parts.train
        score = self.validate(trial, model, train)
        return Outcome(validation=score, logits=model(trial.texts(train)))

    def validate(self, trial: Trial, model: ParcusPlus, train: Sequence[Example]) -> float:
        development = trial.benchmark.development
        examples = (development() if development else trial.parts.validation)[: self.texts]
        used = {example.text for example in train}
        rows = [i for i, example in enumerate(examples) if example.text not in used]
        texts = trial.texts(examples, masked=True, shared=True)
        return trial.score(
            [examples[i] for i in rows], decide_masked(trial, texts, model(texts))[rows]
        )


@dataclass(frozen=True)
class DefaultClassifier(OnProse):
    """The classifier with its default fine-tuning, on the labels and their highlights."""

    fine_tune: FineTune = "auto"

    def to_encode(self, parts: Parts) -> list[Example]:
        return []  # the classifier encodes for itself

    def probe(self, trial: Trial) -> Outcome:
        """The made-up texts are too few for "auto"."""
        return replace(self, fine_tune=True).run(trial)

    def run(self, trial: Trial) -> Outcome:
        test = trial.parts.test
        probabilities = classify(trial, trial.parts.train, test, fine_tune=self.fine_tune)
        is_multilabel = trial.benchmark.is_multilabel
        predicted = probabilities > 0.5 if is_multilabel else probabilities.argmax(1)
        return Outcome(trial.score(test, predicted), logits=probabilities)


def classify(
    trial: Trial, train: Sequence[Example], test: Sequence[Example], **parameters: Any
) -> Tensor:
    """What `ParcusClassifier` predicts: texts × all classes, with 0 for those it never saw."""
    inputs = checked_inputs(ParcusClassifier(**parameters).get_params(), list(train))
    vectoriser = Vectoriser(trial.encoder, cache="memory", ignored="")
    tensors = to_tensors(inputs, vectoriser)
    model = FittedModel.fit(inputs, tensors, vectoriser, trial.seed, trial.device, with_words=False)
    probabilities = torch.zeros(len(test), trial.classes).double()
    predictions = model.predict(texts_of(test), vectoriser.tuned(model.layer_changes), Goal())
    probabilities[:, inputs.format.classes] = predictions.probabilities
    return probabilities


def decide_masked(trial: Trial, texts: Texts, logits: Tensor) -> Tensor:
    """A text of which the sentence mask leaves nothing is negative, as for PARCUS."""
    if trial.benchmark.is_multilabel:
        return logits > 0
    return logits.argmax(1).where(texts.lengths > 0, 0)


def _details(
    trial: Trial, model: ParcusPlus, held_out: HeldOut, test: Texts, logits: Tensor
) -> dict[str, measures.Lines]:
    benchmark, labels = trial.benchmark, trial.labels(trial.parts.test)
    likelihood = likelihood_for(benchmark.is_multilabel)
    probabilities = likelihood.probabilities(logits)
    targets = labels if benchmark.is_multilabel else labels[:, None] == torch.arange(trial.classes)
    is_right = (likelihood.decisions(probabilities) == targets).all(1)
    confidence = likelihood.confidence(probabilities)
    similarity = closeness(sentence_vectors(test), held_out.means)
    details = {
        "bins": measures.confidence_bins(confidence, is_right),
        "review": measures.reviewing(held_out, confidence, similarity, is_right),
    }
    if trial.classes == 2 and test.highlighted.any():
        details["agreement"] = measures.highlight_overlap(model, test, labels)
    if benchmark.out_of_scope:
        out_of_scope_texts = sentence_vectors(trial.texts(benchmark.out_of_scope("test")))
        details["scope"] = measures.scope(
            held_out, similarity, closeness(out_of_scope_texts, held_out.means)
        )
    return details
