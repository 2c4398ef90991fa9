"""The runs that choose the highlighter's default order."""

from dataclasses import dataclass

import torch

from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.experiments.recipes.plus import PlusOnValidation
from parcus.experiments.trial import Outcome, Trial, labels_of
from parcus.files import shuffled
from parcus.highlighting.order import WINDOW, least_sure, ready
from parcus.plus.fit import fit_plus

SCORE_EVERY = 10  # answers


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
                _, class_sizes = labels[answered].unique(return_counts=True)
                place = least_sure(guesses.numpy(), class_sizes)
            answered.append(waiting[place])

            is_scored = len(answered) % SCORE_EVERY == 0
            classes, renumbered = labels[answered].unique(return_inverse=True)
            if len(classes) > 1 and (is_scored or self.uncertain_first):
                train = texts.select(torch.tensor(answered))
                model = fit_plus(train, renumbered, None, self.method)
            if is_scored and model and len(classes) == trial.classes:
                score = self.validate(trial, model, [pool[i] for i in answered])
                curve.append({"answers": len(answered), "score": score})
        last = curve[-1]["score"] if curve else None
        return Outcome(None, last, details={"curve": curve}, logits=model(texts) if model else None)
