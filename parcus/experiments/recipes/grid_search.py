"""The paper's protocol: fit a grid, select on validation, retrain the choice, score on test."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import torch
from torch import Tensor

from parcus.data.example import Example
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of, mean_score
from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.grids import Grid, expand
from parcus.training.search import Start, decide, fit_grid
from parcus.training.trainer import predict

RETRAININGS = 3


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
        shortened = self.cpu if protocol == "cpu" else {}
        return replace(self, grid=self.grid | shortened, cpu={})

    def vary(self, **grid: tuple[Any, ...]) -> Self:
        """The same search with these values in its grid."""
        return replace(self, grid=self.grid | grid)

    def run(self, trial: Trial) -> Outcome:
        train, test = self.training_texts(trial), trial.parts.test
        configs = expand(self.grid)
        models = self.fit(trial, train, [(config, 0) for config in configs])
        if self.validation == "none":  # what a configuration picked blind scores on average
            logits = self.logits(trial, models, test)
            decisions = decide(logits, self.thresholds[0])
            return Outcome(mean_score([trial.score(test, own) for own in decisions]))

        validation = trial.parts.validation
        if self.validation == "small":
            validation = trial.benchmark.subsample(validation, len(train), trial.split, trial.seed)
        best = trial.select(validation, self.logits(trial, models, validation), self.thresholds)
        config = configs[best.place]
        again = self.fit(trial, train, [(config, 1 + i) for i in range(RETRAININGS)])

        logits = self.logits(trial, [models[best.place], *again], test)
        decisions = decide(logits, best.threshold)
        winner, *retrained = (trial.score(test, own) for own in decisions)
        details = {"winner": winner, "retrained": retrained}
        if trial.benchmark.unseen_test_rows:
            rows = trial.benchmark.unseen_test_rows()
            unseen = [test[row] for row in rows]
            details["unseen"] = mean_score([trial.score(unseen, x[rows]) for x in decisions[1:]])
        chosen = config | {"threshold": best.threshold}
        return Outcome(mean_score(retrained), best.score, chosen, details)

    def training_texts(self, trial: Trial) -> Texts:
        train = trial.texts(trial.parts.train)
        marks = train.highlighted.clone()
        if self.highlights == "half":  # every second highlighted text loses its highlights
            highlighted_texts = train.owners[marks > 0].unique()
            marks[torch.isin(train.owners, highlighted_texts[::2])] = 0
        if self.highlights == "false":  # as many in each text, on tokens picked at random
            generator = torch.Generator().manual_seed(trial.seed)
            by_text = marks.split(train.lengths.tolist())
            moved = [own[torch.randperm(len(own), generator=generator)] for own in by_text]
            marks = torch.cat(moved)
        return replace(train, highlighted=marks)

    def fit(self, trial: Trial, train: Texts, starts: Sequence[Start]) -> list[TextModel]:
        return fit_grid(
            self.model,
            starts,
            train,
            labels_of(trial.parts.train),
            trial.classes,
            seed=trial.seed,
            batch_size=self.batch_size,
            decay=self.decay,
            device=trial.device,
        )

    def logits(
        self, trial: Trial, models: Sequence[TextModel], examples: Sequence[Example]
    ) -> Tensor:
        return predict(models, trial.texts(examples, self.sentence_mask), trial.device)
