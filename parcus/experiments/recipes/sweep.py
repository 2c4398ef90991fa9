"""Runs that record every configuration of a grid, where a search keeps the best."""

from dataclasses import dataclass

import torch

from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.experiments.recipes.grid_search import GridSearch
from parcus.experiments.trial import Outcome, Trial, labels_of
from parcus.training.search import decide


@dataclass(frozen=True)
class Sweep(GridSearch):
    """Every configuration's test score, with only its threshold chosen on validation."""

    def run(self, trial: Trial) -> Outcome:
        configs, parts = self.configs(), trial.parts
        models = self.fit(trial, self.training_texts(trial), [(config, 0) for config in configs])
        varied = [name for name, values in self.grid.items() if len(values) > 1]
        validation_logits = self.logits(trial, models, parts.validation)
        logits = self.logits(trial, models, parts.test)
        cells, decisions = [], []
        for place, config in enumerate(configs):
            best = trial.select(parts.validation, validation_logits[place, None], self.thresholds)
            decisions.append(decide(logits[place], best.threshold))
            score = trial.score(parts.test, decisions[-1])
            cells.append({name: config[name] for name in varied} | {"score": score})
        return Outcome(details={"cells": cells}, logits=logits, decisions=torch.stack(decisions))


@dataclass(frozen=True)
class LossProbe(GridSearch):
    """Each configuration's training loss: a smooth number, so a sharp regression check."""

    def to_encode(self, parts: Parts) -> list[Example]:
        return list(parts.train)

    def run(self, trial: Trial) -> Outcome:
        train, labels = self.training_texts(trial), labels_of(trial.parts.train)
        models = self.fit(trial, train, [(config, 0) for config in self.configs()])
        losses = [round(model.train().loss(train, labels).item(), 6) for model in models]
        return Outcome(details={"losses": losses})
