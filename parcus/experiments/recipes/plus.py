"""parcus-plus as a recipe, with the records behind its calibration and explanation figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import torch
from sklearn.metrics import average_precision_score
from torch import Tensor

from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.encoding.encoder import Layers, best_layers
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of
from parcus.models.texts import Texts
from parcus.plus.fit import DEFAULTS, PlusSettings, fit_plus
from parcus.plus.model import ParcusPlus


@dataclass(frozen=True)
class Plus(Recipe):
    """Uses no validation set, except SPOUSE's, where the paper's protocol does and F1 needs it."""

    method: PlusSettings = DEFAULTS
    validate_f1: bool = True

    def layers(self, encoder: str) -> Layers:
        return best_layers(encoder)

    def to_encode(self, parts: Parts) -> list[Example]:
        return [*parts.train, *parts.test]

    def probe(self, trial: Trial) -> Outcome:
        """In the made-up encoder's few dimensions, no match would reach the real knee."""
        highest, lowest = self.method.knee
        lowered = replace(self.method, knee=(highest / 4, lowest / 4))
        return replace(self, method=lowered).run(trial)

    def run(self, trial: Trial) -> Outcome:
        parts, validation = trial.parts, None
        if self.validate_f1 and trial.benchmark.metric == "f1":
            validation = trial.texts(parts.validation, masked=True), labels_of(parts.validation)
        model = fit_plus(trial.texts(parts.train), labels_of(parts.train), validation, self.method)
        test, labels = trial.texts(parts.test, masked=True), labels_of(parts.test)
        logits = model(test)
        probabilities = logits.softmax(1)
        details: dict[str, Any] = {"bins": _confidence_bins(probabilities, labels)}
        if trial.classes == 2 and test.highlighted.any():
            details["agreement"] = _agreement(model, test, labels)
        score = trial.score(parts.test, probabilities.argmax(1))
        return Outcome(score, details=details, logits=logits)


@dataclass(frozen=True)
class PlusOnValidation(Plus):
    """Never sees the test set. These runs choose the default encoder."""

    texts: int = 900

    def to_encode(self, parts: Parts) -> list[Example]:
        return list(parts.train)

    def run(self, trial: Trial) -> Outcome:
        train = trial.parts.train
        texts = trial.texts(train)
        model = fit_plus(texts, labels_of(train), None, self.method)
        return Outcome(validation=self.validate(trial, model, train), logits=model(texts))

    def validate(self, trial: Trial, model: ParcusPlus, train: Sequence[Example]) -> float:
        own = trial.benchmark.development
        examples = (own() if own else trial.parts.validation)[: self.texts]
        used = {example.text for example in train}
        rows = [i for i, example in enumerate(examples) if example.text not in used]
        predictions = model(trial.texts(examples, masked=True, shared=True)).argmax(1)
        return trial.score([examples[i] for i in rows], predictions[rows])


def _confidence_bins(probabilities: Tensor, labels: Tensor) -> list[dict[str, float]]:
    """For each tenth of confidence: the texts, their summed confidence, and how many are right."""
    confidence, predicted = probabilities.max(1)
    bins = (confidence * 10).long().clamp(max=9)
    return [
        {
            "bin": place,
            "texts": int((bins == place).sum()),
            "confidence": round(confidence[bins == place].sum().item(), 1),
            "right": int((predicted == labels)[bins == place].sum()),
        }
        for place in bins.unique().tolist()
    ]


def _agreement(model: ParcusPlus, test: Texts, labels: Tensor) -> list[dict[str, float]]:
    """How well the tokens' shares for the true class rank the held-out highlights."""
    shares = torch.cat([model.contributions(block) for _, block in test.blocks(4096)])
    lengths = test.lengths.tolist()
    texts = zip(shares.split(lengths), test.highlighted.split(lengths), labels, strict=True)
    found: dict[str, list[float]] = {"average_precision": [], "top_ten": [], "chance": []}
    for own_shares, marks, label in texts:
        if not marks.any():
            continue
        pull = own_shares[:, label] - own_shares[:, 1 - label]
        top_ten = pull.topk(min(10, len(marks))).indices
        found["average_precision"].append(average_precision_score(marks, pull))
        found["top_ten"].append(marks[top_ten].mean().item())
        found["chance"].append(marks.mean().item())
    return [{name: round(100 * fmean(values), 2) for name, values in found.items()}]
