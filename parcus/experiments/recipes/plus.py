"""parcus-plus as a recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.encoding.encoder import Layers, best_layers
from parcus.experiments.recipes import extras, measures
from parcus.experiments.trial import Outcome, Recipe, Trial
from parcus.models.texts import Texts
from parcus.plus.evidence import Extras
from parcus.plus.fit import DEFAULTS, Fitted, PlusSettings, fit_with
from parcus.plus.learning import probabilities
from parcus.plus.model import ParcusPlus, sentence_vectors
from parcus.plus.review import closeness, confidence, decisions


@dataclass(frozen=True)
class OnProse(Recipe):
    """Has the token vectors that `ParcusClassifier` has."""

    prose: ClassVar[bool] = True
    takes_several_labels: ClassVar[bool] = True

    def layers(self, encoder: str) -> Layers:
        return best_layers(encoder)

    def to_encode(self, parts: Parts) -> list[Example]:
        return [*parts.train, *parts.test]


@dataclass(frozen=True)
class Plus(OnProse):
    """Uses no validation set, except SPOUSE's, where the paper's protocol does and F1 needs it."""

    method: PlusSettings = DEFAULTS
    validate_f1: bool = True
    names: extras.Names = "none"
    unlabelled: extras.Unlabelled = "none"
    highlighted_texts: int | None = None  # None keeps all the highlights
    use_labels: bool = True

    def probe(self, trial: Trial) -> Outcome:
        """In the made-up encoder's few dimensions, no match would reach the real knee."""
        highest, lowest = self.method.knee
        lowered = replace(self.method, knee=(highest / 4, lowest / 4))
        offline = "given" if self.unlabelled == "off-topic" else self.unlabelled
        return replace(self, method=lowered, unlabelled=offline).run(trial)

    def fit(self, trial: Trial, validate: bool = False) -> Fitted:
        train, given, validation = list(trial.parts.train), Extras(), None
        if self.highlighted_texts is not None:
            for place in [i for i, x in enumerate(train) if x.highlights][self.highlighted_texts :]:
                train[place] = replace(train[place], highlights=())
        if self.names != "none":
            names = extras.descriptions(trial, self.names)
            given = given._replace(descriptions=trial.texts(names))
        if self.unlabelled != "none":
            pool = extras.unlabelled(trial, self.unlabelled)
            given = given._replace(unlabelled=sentence_vectors(trial.texts(pool)))
        if validate:
            held_out = trial.parts.validation
            validation = trial.texts(held_out, masked=True), trial.labels(held_out)
        kept = torch.arange(len(train) * self.use_labels)
        texts, labels = trial.texts(train).select(kept), trial.labels(train)[kept]
        return fit_with(given, texts, labels, validation, self.method)

    def run(self, trial: Trial) -> Outcome:
        fitted = self.fit(trial, self.validate_f1 and trial.benchmark.metric == "f1")
        test = trial.texts(trial.parts.test, masked=True)
        logits = fitted.model(test)
        score = trial.score(trial.parts.test, decide(trial, test, logits))
        return Outcome(score, details=_details(trial, fitted, test, logits), logits=logits)


@dataclass(frozen=True)
class PlusOnValidation(Plus):
    """Never sees the test set. These runs choose among the encoders."""

    texts: int = 900

    def to_encode(self, parts: Parts) -> list[Example]:
        return list(parts.train)

    def run(self, trial: Trial) -> Outcome:
        model, train = self.fit(trial).model, trial.parts.train
        score = self.validate(trial, model, train)
        return Outcome(validation=score, logits=model(trial.texts(train)))

    def validate(self, trial: Trial, model: ParcusPlus, train: Sequence[Example]) -> float:
        own = trial.benchmark.development
        examples = (own() if own else trial.parts.validation)[: self.texts]
        used = {example.text for example in train}
        rows = [i for i, example in enumerate(examples) if example.text not in used]
        texts = trial.texts(examples, masked=True, shared=True)
        return trial.score([examples[i] for i in rows], decide(trial, texts, model(texts))[rows])


def decide(trial: Trial, texts: Texts, logits: Tensor) -> Tensor:
    """A text of which the sentence mask leaves nothing is negative, as for PARCUS."""
    if trial.benchmark.has_several_labels:
        return logits > 0
    return logits.argmax(1) * (texts.lengths > 0)


def _details(trial: Trial, fitted: Fitted, test: Texts, logits: Tensor) -> dict[str, Any]:
    (model, record), benchmark = fitted, trial.benchmark
    labels, several = trial.labels(trial.parts.test), benchmark.has_several_labels
    chances = probabilities(logits, several)
    members = labels if several else labels[:, None] == torch.arange(trial.classes)
    right = (decisions(chances, several) == members).all(1)
    sureness, near = confidence(chances, several), closeness(sentence_vectors(test), record.means)
    details = {
        "bins": measures.confidence_bins(sureness, right),
        "review": measures.reviewing(record, sureness, near, right),
    }
    if trial.classes == 2 and test.highlighted.any():
        details["agreement"] = measures.agreement(model, test, labels)
    if benchmark.out_of_scope:
        strangers = sentence_vectors(trial.texts(benchmark.out_of_scope("test")))
        details["scope"] = measures.scope(record, near, closeness(strangers, record.means))
    return details
