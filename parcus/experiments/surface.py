"""The baselines that read words, not vectors."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from parcus.data.example import Example
from parcus.experiments.search import select
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of
from parcus.training.grids import Config

_TOKEN = r"\w+|[^\w\s]"


@dataclass(frozen=True)
class Regexp(Recipe):
    uses_encoder: ClassVar[bool] = False
    trains: ClassVar[bool] = False
    pattern: str = "wife|husb|marr|knot"
    sentence_mask: bool = False

    def run(self, trial: Trial) -> Outcome:
        pattern, lines = re.compile(self.pattern), trial.benchmark.relevant_lines

        def matches(example: Example) -> bool:
            if self.sentence_mask and lines:
                return any(pattern.search(example.text, *line) for line in lines(example.text))
            return bool(pattern.search(getattr(example, "original", example.text)))

        parts = (trial.parts.test, trial.parts.validation)
        test, validation = (trial.score(part, list(map(matches, part))) for part in parts)
        return Outcome(test, validation)


@dataclass(frozen=True)
class NgramLogisticRegression(Recipe):
    """On the presence of each n-gram up to `longest`."""

    uses_encoder: ClassVar[bool] = False
    longest: int = 3
    costs: tuple[float, ...] = (0.01, 0.1, 1, 10, 100)

    def run(self, trial: Trial) -> Outcome:
        counter = CountVectorizer(token_pattern=_TOKEN, ngram_range=(1, self.longest), binary=True)
        x = counter.fit_transform(example.text for example in trial.parts.train)
        y = labels_of(trial.parts.train).numpy()
        models = [LogisticRegression(C=cost, max_iter=1000).fit(x, y) for cost in self.costs]
        return _choose(trial, [{"cost": cost} for cost in self.costs], models, counter.transform)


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
        counter = CountVectorizer(token_pattern=_TOKEN, binary=True).fit(e.text for e in train)

        def scale(words: Any) -> Any:
            return sparse.diags(1 / np.sqrt(np.maximum(words.getnnz(axis=1), 1)))

        def features(texts: list[str]) -> Any:
            words = counter.transform(texts)
            return sparse.hstack([scale(words) @ words, np.ones((len(texts), 1))], format="csr")

        rationales = [(e, start, end) for e in train for start, end in e.highlights]
        whole = counter.transform([e.text for e, _, _ in rationales])
        without = counter.transform([f"{e.text[:a]} {e.text[b:]}" for e, a, b in rationales])
        contrasts = sparse.hstack(
            [scale(whole) @ (whole - without), np.zeros((len(rationales), 1))]
        )
        x = features([e.text for e in train])
        y = [e.label for e in train] + [e.label for e, _, _ in rationales]
        configs, models = [], []
        for cost, contrast_cost, margin in product(self.costs, self.contrast_costs, self.margins):
            svm = LinearSVC(loss="hinge", fit_intercept=False, max_iter=100_000, random_state=0)
            costs = [cost] * len(train) + [contrast_cost] * len(rationales)
            models.append(svm.fit(sparse.vstack([x, contrasts / margin]), y, sample_weight=costs))
            configs.append({"cost": cost, "contrast_cost": contrast_cost, "margin": margin})
        return _choose(trial, configs, models, features)


def _choose(trial: Trial, configs: list[Config], models: list[Any], features: Any) -> Outcome:
    """These models are convex, so retraining would give the same one again."""
    validation, test = trial.parts.validation, trial.parts.test
    x = features([example.text for example in validation])
    logits = torch.tensor(np.stack([model.decision_function(x) for model in models]))
    if logits.dim() == 2:
        logits = torch.stack([torch.zeros_like(logits), logits], dim=-1)
    best, _, merit = select(trial, validation, logits)
    predictions = models[best].predict(features([example.text for example in test]))
    return Outcome(trial.score(test, predictions), merit, configs[best])
