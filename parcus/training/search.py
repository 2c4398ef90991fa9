"""Fitting a grid of configurations, and choosing among them on validation data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional as F

from parcus.data.benchmark import Metric
from parcus.files import derive_seed
from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.grids import Config, model_settings
from parcus.training.trainer import fit

Start = tuple[Config, int]  # a configuration, and the number of its random starting weights


class Choice(NamedTuple):
    place: int
    threshold: float | None
    score: float


def fit_grid(
    kind: type[TextModel],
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
    """A trained model for each start. Fewer epochs are checkpoints of one longer run."""
    timeless = [(config | {"epochs": 0}, number) for config, number in starts]
    runs = [run for place, run in enumerate(timeless) if run not in timeless[:place]]
    untrained = []
    for config, number in runs:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(seed, config, number))
            untrained.append(kind.for_data(texts, classes, **model_settings(config)))
    epochs = [config["epochs"] for config, _ in starts]
    _, first_number = starts[0]
    checkpoints = fit(
        untrained,
        texts,
        labels,
        learning_rates=[config["learning_rate"] for config, _ in runs],
        l2=[config["l2"] for config, _ in runs],
        epochs=sorted(set(epochs)),
        batch_size=batch_size,
        decay=decay,
        seed=derive_seed(seed, first_number),
        device=device,
        fast=fast,
        progress=progress,
    )
    return [checkpoints[end][runs.index(run)] for end, run in zip(epochs, timeless, strict=True)]


def select(
    logits: Tensor, labels: Tensor, metric: Metric, thresholds: Sequence[float | None] = (None,)
) -> Choice:
    """The best of models × texts × classes. Ties go to the lower loss, then to the first."""
    classes = logits.shape[-1]
    losses = [F.cross_entropy(own, labels).nan_to_num(torch.inf).item() for own in logits]
    choices = [
        Choice(place, threshold, score(metric, labels, decide(own, threshold), classes))
        for place, own in enumerate(logits)
        for threshold in thresholds
    ]
    return max(choices, key=lambda choice: (choice.score, -losses[choice.place]))


def decide(logits: Tensor, threshold: float | None) -> Tensor:
    """With two classes, positive from the `threshold` up; otherwise the likeliest class."""
    if threshold is None or logits.shape[-1] != 2:
        return logits.argmax(-1)
    return (logits.softmax(-1)[..., 1] >= threshold).long()


def score(metric: Metric, labels: ArrayLike, predictions: ArrayLike, classes: int) -> float:
    """In percent. "f1" is the last class's."""
    if metric == "micro-f1":  # of texts × classes, 0 or 1
        truth, guessed = np.asarray(labels, bool), np.asarray(predictions, bool)
        return round(200 * float((truth & guessed).sum() / max(truth.sum() + guessed.sum(), 1)), 3)
    # scikit-learn's input checks would cost more than all else in a selection over a grid.
    pairs = np.asarray(labels) * classes + np.asarray(predictions)
    confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
    f1 = 2 * confusion.diagonal() / np.maximum(confusion.sum(0) + confusion.sum(1), 1)
    scores = {"f1": f1[-1], "macro-f1": f1.mean(), "accuracy": confusion.trace() / len(pairs)}
    return round(100 * float(scores[metric]), 3)
