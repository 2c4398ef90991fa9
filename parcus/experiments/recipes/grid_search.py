"""The paper's protocol: fit a grid, select on validation, retrain the choice, score on test."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import product
from typing import Literal, Self

import torch
from torch import Tensor

from parcus.data.example import Example
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of, mean_score
from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training import plain
from parcus.training.grids import Config, Grid, expand
from parcus.training.search import Start, decide, fit_grid, predict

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
    _: KW_ONLY
    selection_runs: int = 1  # a configuration is judged by the mean validation score of these
    ends_only: bool = False  # train only the first and the last configuration

    def under(self, protocol: str) -> Self:
        shortened = self.cpu if protocol == "cpu" else {}
        return replace(self, grid=self.grid | shortened, cpu={})

    def vary(self, **grid: tuple[object, ...]) -> Self:
        """The same search with these values in its grid."""
        return replace(self, grid=self.grid | grid)

    def configs(self) -> list[Config]:
        configs = expand(self.grid)
        return configs[:1] + configs[1:][-1:] if self.ends_only else configs

    def probe(self, trial: Trial) -> Outcome:
        """A few large steps. The rates' sum represents the schedule of the full run."""
        epochs = (1, 2) if len(self.grid["epochs"]) > 1 else (2,)
        brief = self.vary(epochs=epochs, learning_rate=(0.03,))
        outcome = replace(brief, batch_size=12, ends_only=True).run(trial)
        decays = [epoch // plain.DECAY_EVERY for epoch in range(max(self.grid["epochs"]))]
        rates = sum(self.decay**count for count in decays)
        return replace(outcome, details=outcome.details | {"rates": rates})

    def run(self, trial: Trial) -> Outcome:
        train, test = self.training_texts(trial), trial.parts.test
        configs, runs = self.configs(), self.selection_runs
        models = self.fit(trial, train, list(product(configs, range(runs))))
        if self.validation == "none":  # the mean score of a configuration that is picked at random
            logits = self.logits(trial, models, test)
            decisions = decide(logits, self.thresholds[0])
            scores = [trial.score(test, predicted) for predicted in decisions]
            return Outcome(mean_score(scores), logits=logits, decisions=decisions)

        validation = trial.parts.validation
        if self.validation == "small":
            validation = trial.benchmark.subsample(validation, len(train), trial.split, trial.seed)
        validation_logits = self.logits(trial, models, validation)
        best = trial.select(validation, validation_logits, self.thresholds, runs)
        config = configs[best.place]
        retrained_models = self.fit(trial, train, [(config, runs + i) for i in range(RETRAININGS)])

        # Where a mean of several runs made the choice, there is no single best run.
        best_run = [models[best.place]] if runs == 1 else []
        logits = self.logits(trial, [*best_run, *retrained_models], test)
        decisions = decide(logits, best.threshold)
        retrained = decisions[-RETRAININGS:]
        scores = [trial.score(test, predicted) for predicted in retrained]
        details: dict[str, object] = {"winner": trial.score(test, decisions[0])} if best_run else {}
        details["retrained"] = scores
        if trial.benchmark.unseen_test_rows:
            rows = trial.benchmark.unseen_test_rows()
            unseen = [test[row] for row in rows]
            details["unseen"] = mean_score([trial.score(unseen, x[rows]) for x in retrained])
        return Outcome(
            score=mean_score(scores),
            validation=best.score,
            chosen=config | {"threshold": best.threshold},
            details=details,
            logits=torch.cat([validation_logits.flatten(), logits.flatten()]),
            decisions=retrained,
            best_run_decisions=decisions[:1] if best_run else None,
        )

    def training_texts(self, trial: Trial) -> Texts:
        train = trial.texts(trial.parts.train)
        marks = train.highlighted.clone()
        if self.highlights == "half":  # every second highlighted text loses its highlights
            highlighted_texts = train.text_index[marks > 0].unique()
            marks[torch.isin(train.text_index, highlighted_texts[::2])] = 0
        if self.highlights == "false":  # as many in each text, on tokens picked at random
            generator = torch.Generator().manual_seed(trial.seed)
            by_text = marks.split(train.lengths.tolist())
            moved = [text[torch.randperm(len(text), generator=generator)] for text in by_text]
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
            fast=trial.fast,
        )

    def logits(
        self, trial: Trial, models: Sequence[TextModel], examples: Sequence[Example]
    ) -> Tensor:
        texts = trial.texts(examples, self.sentence_mask)
        return predict(models, texts, trial.device, fast=trial.fast)
