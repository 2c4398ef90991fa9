"""The runs that choose the highlighter's default order. They never see a test set."""

from dataclasses import dataclass
from typing import ClassVar

import torch

from parcus._utils.files import shuffled
from parcus.classifier.highlighting.order import by_margin, wants_uncertain
from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.experiments.trial import Outcome, Trial, labels_of
from parcus.models.texts import Texts
from parcus.studies.plus import OnProse
from parcus.studies.unequal import Probabilities, plus_probabilities, weighted_scores


@dataclass(frozen=True)
class Ordering(OnProse):
    """Simulates a user of the highlighter, who gives `train_size` texts their true labels."""

    revision: ClassVar[int] = 2
    uncertain: bool = True
    refit_every: int = 6  # answers. The highlighter refits after each, as quickly as it can

    def to_encode(self, parts: Parts) -> list[Example]:
        return list(parts.validation)

    def run(self, trial: Trial) -> Outcome:
        everything, budget = trial.benchmark.load().train, len(trial.parts.train)
        pool = [everything[index] for index in shuffled(len(everything), trial.seed)]
        texts, labels = trial.texts(pool), labels_of(pool)
        is_sampled: dict[int, bool] = {}  # for each answered text

        def predict(others: Texts) -> Probabilities:
            answered = torch.tensor(list(is_sampled))
            sampled = torch.tensor(list(is_sampled.values()))
            train = texts.select(answered)
            return plus_probabilities(train, labels[answered], sampled, trial.classes, others)

        ranked: list[int] = []
        while len(is_sampled) < budget:
            takes_uncertain = self.uncertain and wants_uncertain(len(is_sampled))
            if takes_uncertain and (not ranked or len(is_sampled) % self.refit_every == 0):
                ranked = by_margin(predict(texts), multilabel=False)
            queue = ranked if takes_uncertain else range(len(pool))
            is_sampled[next(x for x in queue if x not in is_sampled)] = not takes_uncertain

        validation = trial.parts.validation or trial.parts.train
        probabilities = predict(trial.texts(validation))
        result = weighted_scores(trial, validation, probabilities)
        details = {"scores": [result]}
        return Outcome(
            None, result["macro_f1"], details=details, logits=torch.tensor(probabilities)
        )
