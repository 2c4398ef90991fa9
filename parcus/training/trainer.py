"""Fits many models, each as `plain.train` would, by the quickest path that computes the same."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from tqdm.auto import tqdm

from parcus.devices import resolve_device
from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training import plain
from parcus.training.fast.agreement import predicts_alike, trains_alike
from parcus.training.fast.batched import BatchedStack, CompiledBatchedStack
from parcus.training.fast.fused import FusedStack
from parcus.training.fast.stack import Stack
from parcus.training.job import Job, predict_plainly

Result = TypeVar("Result")
Checkpoints = dict[int, TextModel]  # one model, by the epochs that it has trained


def fit(
    models: Sequence[TextModel],
    texts: Texts,
    labels: Tensor,
    *,
    learning_rates: Sequence[float],
    l2: Sequence[float],
    epochs: Sequence[int],
    batch_size: int = 32,
    decay: float = 1.0,
    seed: int = 0,
    device: str = "cpu",
    fast: bool = True,
    fused: bool = True,
    progress: bool = False,
) -> dict[int, list[TextModel]]:
    """Trained copies of the models after each of `epochs`. All see the same batches.

    `learning_rates` and `l2` have a value a model. `fast=False` takes the plain loop, and
    `fused=False` a GPU's path on the CPU.
    """
    job = Job(
        models,
        learning_rates,
        l2,
        texts,
        labels,
        epochs,
        batch_size,
        decay,
        plain.DECAY_EVERY,
        seed,
        resolve_device(device),
        progress,
    )

    def quickly(path: type[Stack], places: list[int]) -> list[Checkpoints] | None:
        own = job.only(places)
        if not trains_alike(path, own):
            return None
        trained, _ = path(own.models, job.device).train(own)
        # Some changes to a model show only once its weights have grown.
        finished = [checkpoints[max(epochs)] for checkpoints in trained]
        return trained if predicts_alike(path, finished, texts, job.device) else None

    def plainly(places: list[int]) -> list[Checkpoints]:
        bar = tqdm(places, unit="model", leave=False, delay=5, disable=not progress)
        return [{end: job.train_plainly(place, end)[0] for end in epochs} for place in bar]

    found = _by_quickest_path(models, _paths(job.device, fast, fused), quickly, plainly)
    return {end: [checkpoints[end] for checkpoints in found] for end in epochs}


def predict(
    models: Sequence[TextModel],
    texts: Texts,
    device: str = "cpu",
    fused: bool = True,
    fast: bool = True,
) -> Tensor:
    """Logits: models × texts × classes."""
    where = resolve_device(device)

    def quickly(path: type[Stack], places: list[int]) -> list[Tensor] | None:
        own = [models[place] for place in places]
        if not predicts_alike(path, own, texts, where):
            return None
        return list(path(own, where).logits(texts))

    def plainly(places: list[int]) -> list[Tensor]:
        return [predict_plainly(models[place], texts) for place in places]

    return torch.stack(_by_quickest_path(models, _paths(where, fast, fused), quickly, plainly))


def _paths(device: torch.device, fast: bool, fused: bool) -> list[type[Stack]]:
    if not fast:
        return []
    if fused and device.type == "cpu":
        return [FusedStack, CompiledBatchedStack]
    return [BatchedStack]


def _by_quickest_path(
    models: Sequence[TextModel],
    paths: Sequence[type[Stack]],
    quickly: Callable[[type[Stack], list[int]], list[Result] | None],
    plainly: Callable[[list[int]], list[Result]],
) -> list[Result]:
    """A result a model. Where `quickly` gives None, the next path gets those models."""
    found: dict[int, Result] = {}
    for path in paths:
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for place, model in enumerate(models):
            if place not in found and path.supports(model):
                groups[path.group(model)].append(place)
        for places in groups.values():
            if results := quickly(path, places):
                found.update(zip(places, results, strict=True))
    rest = [place for place in range(len(models)) if place not in found]
    found.update(zip(rest, plainly(rest), strict=True))
    return [found[place] for place in range(len(models))]
