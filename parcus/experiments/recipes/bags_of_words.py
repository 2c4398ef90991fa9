"""The linear baselines that read words, not vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from torch import Tensor

from parcus.data.benchmark import Benchmark
from parcus.data.example import Example
from parcus.data.spouse import SPOUSE
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of, texts_of
from parcus.training.grids import Config

TOKEN = r"\w+|[^\w\s]"


class LinearModel(Protocol):
    def decision_function(self, x: sparse.spmatrix, /) -> NDArray[np.float64]: ...


@dataclass(frozen=True)
class NgramLogisticRegression(Recipe):
    """On the presence of each n-gram up to `longest`."""

    uses_encoder: ClassVar[bool] = False
    longest: int = 3
    costs: tuple[float, ...] = (0.01, 0.1, 1, 10, 100)

    def sizes(self, benchmark: Benchmark, asked: Sequence[int] | None) -> Sequence[int]:
        is_in_the_paper = benchmark.title == SPOUSE.title and self.longest == 3
        return asked or benchmark.sizes + ((3000, 10000) if is_in_the_paper else ())

    def run(self, trial: Trial) -> Outcome:
        counter = CountVectorizer(token_pattern=TOKEN, ngram_range=(1, self.longest), binary=True)
        x = counter.fit_transform(texts_of(trial.parts.train))
        y = labels_of(trial.parts.train).numpy()
        models = [LogisticRegression(C=cost, max_iter=1000).fit(x, y) for cost in self.costs]
        return choose(trial, [{"cost": cost} for cost in self.costs], models, counter.transform)


@dataclass(frozen=True)
class RationaleSvm(Recipe):
    """Zaidan et al. 2007. A text should lie a margin μ further in than it does without a rationale.

    Texts are binary unigrams at unit length; a contrast shares its text's scale and has no bias.
    """

    uses_encoder: ClassVar[bool] = False
    costs: tuple[float, ...] = (1, 10)
    contrast_costs: tuple[float, ...] = (0.1, 1, 10)
    margins: tuple[float, ...] = (0.01, 0.1, 1)

    def run(self, trial: Trial) -> Outcome:
        train = trial.parts.train
        counter = CountVectorizer(token_pattern=TOKEN, binary=True).fit(texts_of(train))

        def features(texts: list[str]) -> sparse.spmatrix:
            words = counter.transform(texts)
            bias = np.ones((len(texts), 1))
            return sparse.hstack([_unit_scale(words) @ words, bias], format="csr")

        x = features(texts_of(train))
        contrasts = _contrasts(train, counter)
        y = [example.label for example in train]
        y += [example.label for example in train for _ in example.highlights]
        configs, models = [], []
        for cost, contrast_cost, margin in product(self.costs, self.contrast_costs, self.margins):
            svm = LinearSVC(loss="hinge", fit_intercept=False, max_iter=100_000, random_state=0)
            costs = [cost] * len(train) + [contrast_cost] * contrasts.shape[0]
            models.append(svm.fit(sparse.vstack([x, contrasts / margin]), y, sample_weight=costs))
            configs.append({"cost": cost, "contrast_cost": contrast_cost, "margin": margin})
        return choose(trial, configs, models, features)


def _contrasts(examples: Sequence[Example], counter: CountVectorizer) -> sparse.spmatrix:
    """For each highlight, what its text loses without it. The last column is the bias's."""
    wholes = [e.text for e in examples for _ in e.highlights]
    rests = [f"{e.text[:start]} {e.text[end:]}" for e in examples for start, end in e.highlights]
    if not wholes:
        return sparse.csr_matrix((0, len(counter.vocabulary_) + 1))
    whole, rest = counter.transform(wholes), counter.transform(rests)
    lost = _unit_scale(whole) @ (whole - rest)
    return sparse.hstack([lost, np.zeros((len(wholes), 1))])


def _unit_scale(words: sparse.spmatrix) -> sparse.spmatrix:
    return sparse.diags(1 / np.sqrt(np.maximum(words.getnnz(axis=1), 1)))


def choose(
    trial: Trial,
    configs: list[Config],
    models: Sequence[LinearModel],
    features: Callable[[list[str]], sparse.spmatrix],
) -> Outcome:
    """Selects on validation. Nothing here is random, so retraining would give the same model."""
    validation, test = trial.parts.validation, trial.parts.test
    x = features(texts_of(validation))
    validation_logits = torch.stack([_logits(model, x) for model in models])
    best = trial.select(validation, validation_logits)
    predicted = _logits(models[best.place], features(texts_of(test))).argmax(1)
    score, config = trial.score(test, predicted), configs[best.place]
    return Outcome(score, best.score, config, logits=validation_logits, decisions=predicted[None])


def _logits(model: LinearModel, x: sparse.spmatrix) -> Tensor:
    scores = torch.tensor(model.decision_function(x))
    if scores.dim() == 1:  # two classes have one score
        return torch.stack([torch.zeros_like(scores), scores], dim=1)
    return scores
