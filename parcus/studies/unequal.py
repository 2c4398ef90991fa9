"""The classifier on labels that were drawn at random: its peers, and its intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, log_loss
from torch import Tensor
from torch.nn import functional as F

from parcus._utils.files import shuffled
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.evaluation import estimates
from parcus.classifier.evaluation.cross_validation import evaluate
from parcus.classifier.inputs.labels import LabelFormat
from parcus.classifier.plus.calibration import label_log_prior
from parcus.classifier.plus.fit import fit
from parcus.classifier.plus.training_set import TrainingSet
from parcus.classifier.tensors import Cache, Vectoriser
from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.encoding.encoder import load_encoder
from parcus.experiments.trial import Outcome, Trial, labels_of, texts_of
from parcus.models.texts import Texts
from parcus.studies import evidence
from parcus.studies.datasets.unequal import weights_as_in_pool
from parcus.studies.peers import BATCH_PAIRS, SetFitForManyClasses, load_setfit
from parcus.studies.plus import DefaultClassifier, OnProse, classify

Probabilities = NDArray[np.float64]
TEST_TEXTS = 500  # per split, because a tuned encoder must encode them again


def sample_of_test_set(trial: Trial) -> list[Example]:
    """Another sample for each split, and the same for every method."""
    test = trial.parts.test
    return [test[index] for index in shuffled(len(test), "test", trial.split)[:TEST_TEXTS]]


def regression_probabilities(
    train: Tensor, labels: Tensor, test: Tensor, classes: int, class_weight: str | None = None
) -> Probabilities:
    """Logistic regression on sentence vectors, which are centred and scaled to unit length."""
    x, x_test = (F.normalize(vectors - train.mean(0)).numpy() for vectors in (train, test))
    probabilities = np.ones((len(test), 1))
    if len(labels.unique()) > 1:
        model = LogisticRegression(C=10, max_iter=1000, class_weight=class_weight)
        probabilities = model.fit(x, labels.numpy()).predict_proba(x_test)
    return for_all_classes(probabilities, labels.unique(), len(labels), classes)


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
) -> Probabilities:
    """From labels alone, on frozen vectors."""
    seen, renumbered = labels.unique(return_inverse=True)
    if len(seen) == 1:
        return for_all_classes(np.ones((len(texts), 1)), seen, len(labels), classes)
    data = TrainingSet.of(train, renumbered)
    model, _ = fit(data, log_prior=label_log_prior(data.targets, is_sampled))
    return for_all_classes(model(texts).softmax(1).numpy(), seen, len(labels), classes)


@dataclass(frozen=True)
class AgainstRegression(DefaultClassifier):
    """One row has every method, all on the same encoder and without validation labels."""

    def run(self, trial: Trial) -> Outcome:
        train, test = list(trial.parts.train), sample_of_test_set(trial)
        labels = labels_of(train)
        seen = labels.unique()

        def from_labels(**parameters: Any) -> Probabilities:
            probabilities = np.ones((len(test), 1))
            if len(seen) > 1:
                probabilities = classify(trial, train, test, **parameters)[:, seen].numpy()
            return for_all_classes(probabilities, seen, len(labels), trial.classes)

        vectoriser = Vectoriser(trial.encoder, cache="memory", ignored="")
        x, x_test = (vectoriser.sentence_vectors(texts_of(part)) for part in (train, test))
        regression = partial(regression_probabilities, x, labels, x_test, trial.classes)
        names = dict(enumerate(texts_of(evidence.descriptions(trial, "given"))))
        with_pool = train + evidence.unlabelled(trial, "given")
        with_extras = classify(trial, with_pool, test, fine_tune=False, descriptions=names)
        methods = {
            "logistic regression": regression(),
            "balanced logistic regression": regression(class_weight="balanced"),
            "parcus-plus": from_labels(fine_tune=self.fine_tune),
            "frozen": from_labels(fine_tune=False),
            "frozen, uniform prior": from_labels(fine_tune=False, class_prior="uniform"),
            "frozen, with names and unlabelled": with_extras.numpy(),
        }
        return _compared(trial, test, methods, "parcus-plus")


@dataclass(frozen=True)
class SetFitOnRandomLabels(SetFitForManyClasses):
    """With its paper's 20 iterations, up to the steps that those take for 100 labels."""

    max_steps: int = 250

    def arguments(self, labels: list[int]) -> dict[str, int]:
        steps = 2 * self.iterations * len(labels) / BATCH_PAIRS
        max_steps = self.max_steps if steps > self.max_steps else -1
        return super().arguments(labels) | {"max_steps": max_steps}

    def run(self, trial: Trial) -> Outcome:
        prompt = load_encoder(trial.encoder_name, "last", trial.device, prose=True).prompt
        train = [Example(prompt + example.text, example.label) for example in trial.parts.train]
        model = load_setfit(trial.encoder_name, trial.device)
        steps = self.fit(model, train, trial.seed)

        test, labels = sample_of_test_set(trial), labels_of(train)
        train_vectors = torch.tensor(model.encode(texts_of(train)))
        test_vectors = torch.tensor(model.encode([prompt + example.text for example in test]))
        own_head = model.model_head.predict_proba(test_vectors.numpy())
        methods = {
            "SetFit": for_all_classes(own_head, labels.unique(), len(labels), trial.classes),
            "SetFit, centred head": regression_probabilities(
                train_vectors, labels, test_vectors, trial.classes
            ),
        }
        return replace(_compared(trial, test, methods, "SetFit"), chosen={"steps": steps})


@dataclass(frozen=True)
class Coverage(OnProse):
    """`evaluate` on a pool with some labels, against the truth that it can't see.

    The scores' truth is the fitted classifier's on the test set, and the counts' is the pool's.
    The encoder stays frozen, because a row takes a dozen fits.
    """

    revision: ClassVar[int] = 3

    def to_encode(self, parts: Parts) -> list[Example]:
        return []  # the classifier encodes for itself

    def probe(self, trial: Trial) -> Outcome:
        """The estimates, from one fit's predictions."""
        train, test = trial.parts.train, trial.parts.test
        is_sampled = torch.ones(len(train), dtype=torch.bool)
        probabilities = plus_probabilities(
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
        classifier = ParcusClassifier(
            trial.encoder_name, fine_tune=False, device=trial.device, cache=cache
        )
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


def _compared(
    trial: Trial, test: Sequence[Example], methods: dict[str, Probabilities], main: str
) -> Outcome:
    """Every method's scores, with the `main` one's accuracy as the row's score."""
    scores = {name: weighted_scores(trial, test, x) for name, x in methods.items()}
    details = {"methods": [{"method": name, **scores[name]} for name in methods]}
    return Outcome(scores[main]["accuracy"], details=details, logits=torch.tensor(methods[main]))


def _shares(labels: NDArray[np.int64], classes: int) -> NDArray[np.float64]:
    return 100 * np.bincount(labels, minlength=classes) / len(labels)


def interval_line(quantity: str, truth: float, interval: NDArray[np.float64]) -> dict[str, object]:
    values = dict(zip(["truth", *estimates.COLUMNS], [truth, *interval], strict=True))
    return {"quantity": quantity} | {
        name: None if np.isnan(x) else round(float(x), 2) for name, x in values.items()
    }
