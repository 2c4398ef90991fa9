"""Runs that look inside models, and record more than a score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.experiments.search import GridSearch, decide, select
from parcus.experiments.trial import Outcome, Trial, labels_of
from parcus.models.cnn import Cnn
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts
from parcus.training.grids import expand

TOP = 10


@dataclass(frozen=True)
class Sweep(GridSearch):
    """Every configuration's test score, with only its threshold chosen on validation."""

    def run(self, trial: Trial) -> Outcome:
        configs, parts = expand(self.grid), trial.parts
        models = self.fit(trial, self.training_texts(trial), [(config, 0) for config in configs])
        varied = [name for name, values in self.grid.items() if len(values) > 1]
        validation, test = (self.logits(trial, models, x) for x in (parts.validation, parts.test))
        cells = []
        for i, config in enumerate(configs):
            _, threshold, _ = select(trial, parts.validation, validation[i, None], self.thresholds)
            score = trial.score(parts.test, decide(test[i], threshold))
            cells.append({name: config[name] for name in varied} | {"score": score})
        return Outcome(details={"cells": cells})


@dataclass(frozen=True)
class LossProbe(GridSearch):
    """Each configuration's training loss: a smooth number, so a sharp regression check."""

    def to_encode(self, parts: Parts) -> list[Example]:
        return list(parts.train)

    def run(self, trial: Trial) -> Outcome:
        train, labels = self.training_texts(trial), labels_of(trial.parts.train)
        models = self.fit(trial, train, [(config, 0) for config in expand(self.grid)])
        losses = [round(model.train().loss(train, labels).item(), 6) for model in models]
        return Outcome(details={"losses": losses})


@dataclass(frozen=True)
class WordLists(GridSearch):
    """Figure 3 and section 4.5, for one configuration from several random starts."""

    starts: int = 3
    min_count: int = 3  # a wordpiece's mean over fewer occurrences is mostly its context

    def to_encode(self, parts: Parts) -> list[Example]:
        return [*parts.train, *parts.test]

    @torch.no_grad()
    def run(self, trial: Trial) -> Outcome:
        [config] = expand(self.grid)
        train, test = self.training_texts(trial), trial.texts(trial.parts.test)
        with torch.enable_grad():
            models = self.fit(trial, train, [(config, start) for start in range(self.starts)])
        test = test.keep(test.table.any(1))  # the names' zeroed vectors say nothing
        ids, places, counts = test.ids.unique(return_inverse=True, return_counts=True)
        spell = trial.encoder.tokenizer.id_to_token
        frequent = counts >= self.min_count
        shown: set[int] = set()

        def top(values: Tensor) -> dict[str, float]:
            means = torch.zeros(len(ids)).index_add(0, places, values) / counts
            best = means[frequent].topk(min(TOP, int(frequent.sum())))
            words = ids[frequent][best.indices].tolist()
            shown.update(words)
            return {spell(i): round(v, 3) for i, v in zip(words, best.values.tolist(), strict=True)}

        starts = []
        for model in models:
            assert isinstance(model, Parcus)
            blocks = (block.vectors for _, block in test.blocks(8192))
            pairs = [(model.similarity(x), model.token_logits(x).softmax(-1)) for x in blocks]
            cosines, probabilities = (torch.cat(column) for column in zip(*pairs, strict=True))
            weights = [[round(w, 3) for w in row] for row in model.linear.weight.T.tolist()]
            starts.append(
                {
                    "classes": [top(column) for column in probabilities.T],
                    "match": [top(column) for column in cosines.T],
                    "opposite": [top(-column) for column in cosines.T],
                    "weights": dict(zip(model.feature_names(), weights, strict=True)),
                    "cosines": histogram(cosines),
                }
            )
        highlighted = shown & set(train.ids[train.highlighted > 0].tolist())
        details = {"starts": starts, "highlighted": sorted(map(spell, highlighted))}
        return Outcome(chosen=config, details=details | {"pairs": _pair_cosines(train)})


@dataclass(frozen=True)
class FilterNgrams(GridSearch):
    """The n-grams of the test set that each filter of a one-layer CNN responds to most."""

    def to_encode(self, parts: Parts) -> list[Example]:
        return [*parts.train, *parts.test]

    def run(self, trial: Trial) -> Outcome:
        [config] = expand(self.grid)
        [model] = self.fit(trial, self.training_texts(trial), [(config, 0)])
        assert isinstance(model, Cnn)
        test = trial.texts(trial.parts.test)
        with torch.no_grad():
            responses = torch.cat([model.activations(block) for _, block in test.blocks(8192)])
        room = (test.starts + test.lengths)[test.owners] - torch.arange(len(test.ids))
        filters: list[dict[str, Any]] = []
        for column, width, weights in zip(
            responses.T, model.widths, model.linear.weight.T, strict=True
        ):
            places = column.where(room >= width, 0).topk(min(200, len(column))).indices.tolist()
            ngrams = [test.ids[at : at + width].tolist() for at in places if column[at] > 0]
            spelt = dict.fromkeys(map(trial.encoder.tokenizer.decode, ngrams))
            weight = round((weights[-1] - weights[0]).item(), 3)
            filters.append({"width": width, "weight": weight, "ngrams": list(spelt)[:5]})
        return Outcome(chosen=config, details={"filters": filters})


def histogram(cosines: Tensor) -> Sequence[int]:
    """Counts in 100 equal bins from -1 to 1."""
    return cosines.clamp(-1, 1).histc(100, -1, 1).long().tolist()


def _pair_cosines(train: Texts) -> dict[str, Sequence[int]]:
    """Cosines between the first training tokens, for the same wordpiece and for different ones."""
    x, ids = train.table[:3000].float(), train.ids[:3000]
    x, ids = torch.nn.functional.normalize(x[x.any(1)]), ids[x.any(1)]
    cosines, same = x @ x.T, ids == ids[:, None]
    once = torch.ones_like(same).triu(1)
    return {"same": histogram(cosines[once & same]), "different": histogram(cosines[once & ~same])}
