"""The paper's protocol: fit a grid, select on validation, retrain the choice, score on test."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Literal, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.data.example import Example
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of
from parcus.files import derive_seed
from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.grids import Config, Grid, expand, model_settings
from parcus.training.trainer import fit, predict

RETRAININGS = 3


def decide(logits: Tensor, threshold: float | None) -> Tensor:
    """With two classes, positive from the `threshold` up; otherwise the likeliest class."""
    if threshold is None or logits.shape[-1] != 2:
        return logits.argmax(-1)
    return (logits.softmax(-1)[..., 1] >= threshold).long()


def select(
    trial: Trial,
    validation: Sequence[Example],
    logits: Tensor,
    thresholds: Sequence[float | None] = (None,),
) -> tuple[int, float | None, float]:
    """The best model's place, threshold and score. Ties go to the lower loss, then to the first."""
    labels = labels_of(validation)
    losses = [F.cross_entropy(row, labels).nan_to_num(torch.inf).item() for row in logits]
    candidates = [
        (place, threshold, trial.score(validation, decide(row, threshold)))
        for place, row in enumerate(logits)
        for threshold in thresholds
    ]
    return max(candidates, key=lambda candidate: (candidate[2], -losses[candidate[0]]))


@dataclass(frozen=True)
class GridSearch(Recipe):
    model: type[TextModel]
    grid: Grid  # the model's settings, with learning_rate, l2 and epochs
    cpu: Grid = field(default_factory=dict)  # what the `cpu` protocol changes in the grid
    batch_size: int = 32
    decay: float = 1.0
    thresholds: tuple[float | None, ...] = (None,)
    sentence_mask: bool = False
    validation: Literal["full", "small", "none"] = "full"
    highlights: Literal["true", "half", "false"] = "true"

    def under(self, protocol: str) -> Self:
        return replace(self, grid=self.grid | (self.cpu if protocol == "cpu" else {}), cpu={})

    def vary(self, **grid: tuple[Any, ...]) -> Self:
        return replace(self, grid=self.grid | grid)

    def run(self, trial: Trial) -> Outcome:
        train, test = self.training_texts(trial), trial.parts.test
        configs = expand(self.grid)
        models = self.fit(trial, train, [(config, 0) for config in configs])
        if self.validation == "none":  # what a configuration picked blind scores on average
            decisions = decide(self.logits(trial, models, test), self.thresholds[0])
            return Outcome(_mean([trial.score(test, row) for row in decisions]))
        validation = trial.parts.validation
        if self.validation == "small":
            validation = trial.benchmark.subsample(validation, len(train), trial.split, trial.seed)
        logits = self.logits(trial, models, validation)
        best, threshold, merit = select(trial, validation, logits, self.thresholds)
        again = self.fit(trial, train, [(configs[best], 1 + i) for i in range(RETRAININGS)])
        decisions = decide(self.logits(trial, [models[best], *again], test), threshold)
        winner, *retrained = (trial.score(test, row) for row in decisions)
        details = {"winner": winner, "retrained": retrained}
        if trial.benchmark.unseen_test_rows:
            rows = trial.benchmark.unseen_test_rows()
            unseen = [test[row] for row in rows]
            details["unseen"] = _mean([trial.score(unseen, row[rows]) for row in decisions[1:]])
        return Outcome(_mean(retrained), merit, configs[best] | {"threshold": threshold}, details)

    def training_texts(self, trial: Trial) -> Texts:
        train = trial.texts(trial.parts.train)
        r, generator = train.highlighted.clone(), torch.Generator().manual_seed(trial.seed)
        if self.highlights == "half":  # every second highlighted text loses its highlights
            r[torch.isin(train.owners, train.owners[r > 0].unique()[::2])] = 0
        if self.highlights == "false":  # as many in each text, on tokens picked at random
            pieces = r.split(train.lengths.tolist())
            r = torch.cat([own[torch.randperm(len(own), generator=generator)] for own in pieces])
        return replace(train, highlighted=r)

    def fit(
        self, trial: Trial, train: Texts, starts: Sequence[tuple[Config, int]]
    ) -> list[TextModel]:
        """A model for each configuration and start. Fewer epochs are checkpoints of one run."""
        keys = [repr((config | {"epochs": 0}, start)) for config, start in starts]
        distinct = dict(zip(keys, starts, strict=True))
        fitted = fit(
            [self._build(trial, train, *start) for start in distinct.values()],
            train,
            labels_of(trial.parts.train),
            learning_rates=[config["learning_rate"] for config, _ in distinct.values()],
            l2=[config["l2"] for config, _ in distinct.values()],
            epochs=sorted({config["epochs"] for config, _ in starts}),
            batch_size=self.batch_size,
            decay=self.decay,
            seed=derive_seed(trial.seed, starts[0][1]),
            device=trial.device,
        )
        places = [list(distinct).index(key) for key in keys]
        return [fitted[c["epochs"]][place] for (c, _), place in zip(starts, places, strict=True)]

    def logits(
        self, trial: Trial, models: Sequence[TextModel], examples: Sequence[Example]
    ) -> Tensor:
        return predict(models, trial.texts(examples, self.sentence_mask), trial.device)

    def _build(self, trial: Trial, train: Texts, config: Config, start: int) -> TextModel:
        with torch.random.fork_rng(devices=[]):
            seed = derive_seed(trial.seed, config | {"epochs": 0}, start)
            torch.default_generator.manual_seed(seed)
            return self.model.for_data(train, trial.classes, **model_settings(config))


def _mean(scores: Sequence[float]) -> float:
    return round(fmean(scores), 3)
