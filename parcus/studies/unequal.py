"""The classifier on labels that were drawn at random: its peers, and its intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, log_loss
from torch import Tensor
from torch.nn import functional as F

from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.evaluation import estimates
from parcus.classifier.evaluation.cross_validation import evaluate
from parcus.classifier.inputs.labels import LabelFormat
from parcus.classifier.plus.calibration import label_log_prior
from parcus.classifier.plus.fit import fit
from parcus.classifier.plus.model import sentence_vectors
from parcus.classifier.plus.training_set import TrainingSet
from parcus.classifier.tensors import Cache
from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.experiments.trial import Outcome, Trial, labels_of, texts_of
from parcus.models.texts import Texts
from parcus.studies import evidence
from parcus.studies.datasets.unequal import weights_as_in_pool
from parcus.studies.plus import OnProse

Probabilities = NDArray[np.float64]


def weighted_scores(
    trial: Trial, examples: Sequence[Example], probabilities: Probabilities
) -> dict[str, float]:
    """With the examples weighted to the shares of the training pool."""
    truth, predicted = labels_of(examples).numpy(), probabilities.argmax(1)
    weights = weights_as_in_pool(examples, trial.benchmark.load().train)
    macro_f1 = f1_score(truth, predicted, average="macro", sample_weight=weights, zero_division=0)
    loss = log_loss(truth, probabilities, sample_weight=weights, labels=range(trial.classes))
    return {
        "accuracy": round(100 * accuracy_score(truth, predicted, sample_weight=weights), 2),
        "macro_f1": round(100 * macro_f1, 2),
        "log_loss": round(loss, 3),
    }


def for_all_classes(
    probabilities: Probabilities, seen: Tensor, labels: int, classes: int
) -> Probabilities:
    """A class that no label had gets Laplace's share, so that the log loss is finite."""
    widened = np.full((len(probabilities), classes), 1 / (labels + classes))
    widened[:, seen.numpy()] = probabilities
    return widened / widened.sum(1, keepdims=True)


def plus_probabilities(
    train: Texts, labels: Tensor, is_sampled: Tensor, classes: int, texts: Texts
) -> tuple[Probabilities, Probabilities]:
    """From labels alone: with the labels' shares as the prior, and with a uniform prior."""
    seen, renumbered = labels.unique(return_inverse=True)
    if len(seen) == 1:
        certain = for_all_classes(np.ones((len(texts), 1)), seen, len(labels), classes)
        return certain, certain
    data = TrainingSet.of(train, renumbered)
    model, _ = fit(data)
    logits = model(texts)
    with_prior, uniform = (
        for_all_classes(x.softmax(1).numpy(), seen, len(labels), classes)
        for x in (logits + label_log_prior(data.targets, is_sampled), logits)
    )
    return with_prior, uniform


@dataclass(frozen=True)
class AgainstRegression(OnProse):
    """One row has every method, all on the same sentence vectors and without validation labels."""

    c: float = 10.0

    def run(self, trial: Trial) -> Outcome:
        train, test = trial.texts(trial.parts.train), trial.texts(trial.parts.test)
        labels = labels_of(trial.parts.train)
        is_sampled = torch.ones(len(labels), dtype=torch.bool)
        with_prior, uniform = plus_probabilities(train, labels, is_sampled, trial.classes, test)

        data = replace(
            TrainingSet.of(train, labels, trial.classes),
            descriptions=trial.texts(evidence.descriptions(trial, "given")),
            unlabelled=sentence_vectors(trial.texts(evidence.unlabelled(trial, "given"))),
        )
        model, _ = fit(data, log_prior=label_log_prior(data.targets, is_sampled))
        logits = model(test)
        methods = {
            "regression": self._regression(trial, train, test, class_weight=None),
            "balanced regression": self._regression(trial, train, test, class_weight="balanced"),
            "uniform prior": uniform,
            "parcus-plus": with_prior,
            "with names and unlabelled": logits.softmax(1).numpy(),
        }
        scores = {name: weighted_scores(trial, trial.parts.test, x) for name, x in methods.items()}
        lines = [{"method": name, **scores[name]} for name in methods]
        return Outcome(scores["parcus-plus"]["accuracy"], details={"methods": lines}, logits=logits)

    def _regression(
        self, trial: Trial, train: Texts, test: Texts, class_weight: str | None
    ) -> Probabilities:
        labels, centre = labels_of(trial.parts.train), sentence_vectors(train).mean(0)
        x, x_test = (
            F.normalize(sentence_vectors(texts) - centre).numpy() for texts in (train, test)
        )
        probabilities = np.ones((len(test), 1))
        if len(labels.unique()) > 1:
            model = LogisticRegression(C=self.c, max_iter=1000, class_weight=class_weight)
            probabilities = model.fit(x, labels.numpy()).predict_proba(x_test)
        return for_all_classes(probabilities, labels.unique(), len(labels), trial.classes)


@dataclass(frozen=True)
class Coverage(OnProse):
    """`evaluate` on a pool with some labels, against the truth that it can't see.

    The scores' truth is the fitted classifier's on the test set, and the counts' is the pool's.
    """

    revision: ClassVar[int] = 2

    def to_encode(self, parts: Parts) -> list[Example]:
        return []  # the classifier encodes for itself

    def probe(self, trial: Trial) -> Outcome:
        """The estimates, from one fit's predictions."""
        train, test = trial.parts.train, trial.parts.test
        is_sampled = torch.ones(len(train), dtype=torch.bool)
        probabilities, _ = plus_probabilities(
            trial.texts(train), labels_of(train), is_sampled, trial.classes, trial.texts(test)
        )
        format = LabelFormat("one", list(range(trial.classes)))
        truth = format.indicators(example.label for example in test)
        decisions = format.indicators(probabilities.argmax(1).tolist())
        sample = estimates.Sample(truth, probabilities, decisions, np.zeros(len(test), bool))
        tables = [
            estimates.scores(sample, format, is_untested=truth.sum(0) < 2),
            estimates.counts(sample, format, truth.sum(0), probabilities[::2]),
        ]
        return Outcome(logits=torch.tensor(np.concatenate(tables)))

    def run(self, trial: Trial) -> Outcome:
        train, test, pool = trial.parts.train, trial.parts.test, trial.benchmark.load().train
        if len({example.label for example in train}) < 2:
            return Outcome(details={"intervals": [], "count_errors": []})
        labelled = set(train)
        examples = [x if x in labelled else Example(x.text) for x in pool]
        cache: Cache = "memory" if trial.benchmark.is_private else True
        classifier = ParcusClassifier(trial.encoder_name, device=trial.device, cache=cache)
        evaluation = evaluate(classifier, examples)
        seen = torch.tensor(classifier.fit(examples).classes_)

        probabilities = classifier.predict_proba(test)
        true_scores = weighted_scores(
            trial, test, for_all_classes(probabilities, seen, 10**9, trial.classes)
        )
        intervals = [
            interval_line(name, true_scores[name], 100 * evaluation.scores.loc[name].to_numpy())
            for name in ("accuracy", "macro_f1")
        ]
        true_shares = _shares(labels_of(pool).numpy(), trial.classes)
        counted = evaluation.counts.reindex(range(trial.classes), fill_value=0) * 100 / len(pool)
        for label in seen.tolist():
            intervals.append(
                interval_line("counts", true_shares[label], counted.loc[label].to_numpy())
            )

        others = classifier.predict(texts_of([x for x in examples if x.label is None]))
        ways = {
            "evaluate": counted.estimate.to_numpy(),
            "tally of predictions": _shares(np.r_[labels_of(train), others], trial.classes),
            "labels' shares": _shares(labels_of(train).numpy(), trial.classes),
        }
        errors = {way: round(np.abs(x - true_shares).sum() / 2, 2) for way, x in ways.items()}
        details = {"intervals": intervals, "count_errors": [] if evaluation.withheld else [errors]}
        return Outcome(true_scores["accuracy"], details=details)


def _shares(labels: NDArray[np.int64], classes: int) -> NDArray[np.float64]:
    return 100 * np.bincount(labels, minlength=classes) / len(labels)


def interval_line(quantity: str, truth: float, interval: NDArray[np.float64]) -> dict[str, object]:
    values = dict(zip(["truth", *estimates.COLUMNS], [truth, *interval], strict=True))
    return {"quantity": quantity} | {
        name: None if np.isnan(x) else round(float(x), 2) for name, x in values.items()
    }
