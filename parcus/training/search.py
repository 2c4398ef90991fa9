"""Fitting a grid of configurations, and choosing among them on validation data.

Each model trains as `plain.train` would train it, by the quickest path that computes the same.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from parcus._utils.devices import CPU, resolve_device, seeded
from parcus._utils.files import derive_seed
from parcus.data.benchmark import Metric
from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training import plain
from parcus.training.fast import side_by_side
from parcus.training.grids import Config, model_settings

Start = tuple[Config, int]  # a configuration, and the number of its random starting weights


class Choice(NamedTuple):
    place: int  # among the configurations
    threshold: float | None
    score: float


def fit_grid(
    model_class: type[TextModel],
    starts: Sequence[Start],
    texts: Texts,
    labels: Tensor,
    classes: int,
    *,
    seed: int,
    batch_size: int = 32,
    decay: float = 1.0,
    device: str = "cpu",
    fast: bool = True,
    progress: bool = False,
) -> list[TextModel]:
    """A trained model for each start. All see the same batches."""
    untrained = []
    for config, number in starts:
        # The initial weights don't depend on the epochs, so a short run is a long one's checkpoint.
        with seeded(derive_seed(seed, config | {"epochs": 0}, number), CPU):
            untrained.append(model_class.for_data(texts, classes, **model_settings(config)))

    _, first_number = starts[0]
    schedule = plain.Schedule(batch_size, decay, plain.DECAY_EVERY, derive_seed(seed, first_number))
    training = (texts, labels, schedule, resolve_device(device))
    trained = side_by_side.train(untrained, starts, *training, progress) if fast else {}

    remaining = [index for index in range(len(starts)) if index not in trained]
    for index in tqdm(remaining, unit="model", leave=False, delay=5, disable=not progress):
        config, _ = starts[index]
        trained[index], _ = plain.trained_copy(untrained[index], config, *training)
    return [trained[index] for index in range(len(starts))]


def predict(
    models: Sequence[TextModel], texts: Texts, device: str = "cpu", fast: bool = True
) -> Tensor:
    """Logits: models × texts × classes."""
    logits = side_by_side.predict(models, texts, resolve_device(device)) if fast else {}
    for index, model in enumerate(models):
        if index not in logits:
            logits[index] = plain.logits(model, texts)
    return torch.stack([logits[index] for index in range(len(models))])


def select(
    logits: Tensor,
    labels: Tensor,
    metric: Metric,
    thresholds: Sequence[float | None] = (None,),
    runs: int = 1,
) -> Choice:
    """The configuration with the best mean score. Ties go to the lower loss, then to the first.

    `logits` is models × texts × classes, with `runs` consecutive models per configuration.
    """
    classes = logits.shape[-1]
    choices, losses = [], []
    for index, models in enumerate(logits.split(runs)):
        loss = F.cross_entropy(models.flatten(0, 1), labels.repeat(runs))
        losses.append(loss.nan_to_num(torch.inf).item())
        for threshold in thresholds:
            scores = [score(metric, labels, one, classes) for one in decide(models, threshold)]
            choices.append(Choice(index, threshold, round(fmean(scores), 3)))
    return max(choices, key=lambda choice: (choice.score, -losses[choice.place]))


def decide(logits: Tensor, threshold: float | None) -> Tensor:
    """With two classes, positive from the `threshold` up; otherwise the most likely class."""
    if threshold is None or logits.shape[-1] != 2:
        return logits.argmax(-1)
    return (logits.softmax(-1)[..., 1] >= threshold).long()


def score(metric: Metric, labels: ArrayLike, predictions: ArrayLike, classes: int) -> float:
    """In percent. "f1" is the last class's."""
    if metric == "micro-f1":  # of texts × classes, 0 or 1
        truth, predicted = np.asarray(labels, bool), np.asarray(predictions, bool)
        hits = (truth & predicted).sum()
        return round(200 * float(hits / max(truth.sum() + predicted.sum(), 1)), 3)
    # scikit-learn's input checks would cost more than all else in a selection over a grid.
    pairs = np.asarray(labels) * classes + np.asarray(predictions)
    confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
    f1 = 2 * confusion.diagonal() / np.maximum(confusion.sum(0) + confusion.sum(1), 1)
    scores = {"f1": f1[-1], "macro-f1": f1.mean(), "accuracy": confusion.trace() / len(pairs)}
    return round(100 * float(scores[metric]), 3)
