"""parcus-plus as a recipe, with the records behind its calibration and explanation figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from sklearn.metrics import average_precision_score
from torch import Tensor

from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.encoding.encoder import Layers, best_layers
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of
from parcus.files import shuffled
from parcus.highlighting.order import WINDOW, least_sure, ready
from parcus.models.plus import ParcusPlus
from parcus.models.texts import Texts
from parcus.training.plus import DEFAULTS, PlusSettings, fit_plus


@dataclass(frozen=True)
class Plus(Recipe):
    """Uses no validation set, except SPOUSE's, where the paper's protocol does and F1 needs it."""

    method: PlusSettings = DEFAULTS
    validate_f1: bool = True

    def layers(self, encoder: str) -> Layers:
        return best_layers(encoder)

    def to_encode(self, parts: Parts) -> list[Example]:
        return [*parts.train, *parts.test]

    def run(self, trial: Trial) -> Outcome:
        parts, validation = trial.parts, None
        if self.validate_f1 and trial.benchmark.metric == "f1":
            validation = trial.texts(parts.validation, masked=True), labels_of(parts.validation)
        model = fit_plus(trial.texts(parts.train), labels_of(parts.train), validation, self.method)
        test, labels = trial.texts(parts.test, masked=True), labels_of(parts.test)
        probabilities = model(test).softmax(1)
        details: dict[str, Any] = {"bins": _confidence_bins(probabilities, labels)}
        if trial.classes == 2 and test.highlighted.any():
            details["agreement"] = _agreement(model, test, labels)
        return Outcome(trial.score(parts.test, probabilities.argmax(1)), details=details)


@dataclass(frozen=True)
class PlusOnValidation(Plus):
    """Never sees the test set. These runs choose the default encoder."""

    texts: int = 900

    def to_encode(self, parts: Parts) -> list[Example]:
        return list(parts.train)

    def run(self, trial: Trial) -> Outcome:
        train = trial.parts.train
        model = fit_plus(trial.texts(train), labels_of(train), None, self.method)
        return Outcome(validation=self.validate(trial, model, train))

    def validate(self, trial: Trial, model: ParcusPlus, train: Sequence[Example]) -> float:
        own = trial.benchmark.development
        examples = (own() if own else trial.parts.validation)[: self.texts]
        used = {example.text for example in train}
        rows = [i for i, example in enumerate(examples) if example.text not in used]
        predictions = model(trial.texts(examples, masked=True, shared=True)).argmax(1)
        return trial.score([examples[i] for i in rows], predictions[rows])


@dataclass(frozen=True)
class Ordering(PlusOnValidation):
    """Plays a user of the highlighter, who answers `train_size` texts with the dataset's labels."""

    uncertain_first: bool = True

    def to_encode(self, parts: Parts) -> list[Example]:
        return []

    def run(self, trial: Trial) -> Outcome:
        everything, budget = trial.benchmark.load().train, len(trial.parts.train)
        pool = [everything[i] for i in shuffled(len(everything), trial.seed)[: budget + WINDOW]]
        texts, labels = trial.texts(pool), labels_of(pool)
        answered: list[int] = []
        model, curve = None, []
        while len(answered) < budget:
            waiting = [i for i in range(len(pool)) if i not in answered][:WINDOW]
            place = 0
            if model and self.uncertain_first and ready(len(answered)):
                guesses = model(texts.select(torch.tensor(waiting))).softmax(1)
                place = least_sure(guesses.numpy(), labels[answered].unique(return_counts=True)[1])
            answered.append(waiting[place])
            scored, rows = len(answered) % 10 == 0, torch.tensor(answered)
            seen, own = labels[rows].unique(return_inverse=True)
            if len(seen) > 1 and (scored or self.uncertain_first):
                model = fit_plus(texts.select(rows), own, None, self.method)
            if scored and model and len(seen) == trial.classes:
                score = self.validate(trial, model, [pool[i] for i in answered])
                curve.append({"answers": len(answered), "score": score})
        return Outcome(validation=curve[-1]["score"] if curve else None, details={"curve": curve})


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
    lengths, lines = test.lengths.tolist(), []
    for own, r, label in zip(
        shares.split(lengths), test.highlighted.split(lengths), labels, strict=True
    ):
        if r.any():
            pull = own[:, label] - own[:, 1 - label]
            top = r[pull.topk(min(10, len(r))).indices].mean().item()
            lines.append((average_precision_score(r, pull), top, r.mean().item()))
    names, columns = ("average_precision", "top_ten", "chance"), zip(*lines, strict=True)
    return [{name: round(100 * fmean(x), 2) for name, x in zip(names, columns, strict=True)}]
