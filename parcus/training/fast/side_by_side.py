"""Hands models to the fast paths. What no path can take is left out of the result."""

from collections import defaultdict
from collections.abc import Container, Hashable, Sequence

import torch
from torch import Tensor

from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.fast.batched import BatchedStack, CompiledBatchedStack
from parcus.training.fast.checks import predicts_alike, trains_alike
from parcus.training.fast.fused import FusedStack
from parcus.training.fast.stack import Stack
from parcus.training.grids import Config
from parcus.training.plain import Schedule

CPU_PATHS: tuple[type[Stack], ...] = (FusedStack, CompiledBatchedStack)  # the quickest first
GPU_PATHS: tuple[type[Stack], ...] = (BatchedStack,)


def train(
    models: Sequence[TextModel],
    starts: Sequence[tuple[Config, int]],
    texts: Texts,
    labels: Tensor,
    schedule: Schedule,
    device: torch.device,
    progress: bool,
) -> dict[int, TextModel]:
    """Trained copies, by their index. Starts that differ only in their epochs share one run."""
    epochs = [config["epochs"] for config, _ in starts]
    without_epochs = [(config | {"epochs": 0}, number) for config, number in starts]
    run_of = [without_epochs.index(start) for start in without_epochs]  # the first such start

    trained: dict[int, TextModel] = {}
    for path in _paths(device):
        for group in _groups(path, models, done=trained):
            runs = [index for index in group if run_of[index] == index]
            untrained = [models[run] for run in runs]
            if not trains_alike(path, untrained, texts, labels, schedule, device):
                continue
            configs = [starts[run][0] for run in runs]
            stack = path(untrained, device)
            checkpoints, _ = stack.train(configs, texts, labels, schedule, epochs, progress)
            # Some changes to a model show only once its weights have grown.
            if predicts_alike(path, checkpoints[max(epochs)], texts, device):
                for index in group:
                    trained[index] = checkpoints[epochs[index]][runs.index(run_of[index])]
    return trained


def predict(models: Sequence[TextModel], texts: Texts, device: torch.device) -> dict[int, Tensor]:
    """The models' logits, by their index."""
    logits: dict[int, Tensor] = {}
    for path in _paths(device):
        for group in _groups(path, models, done=logits):
            stacked = [models[index] for index in group]
            if predicts_alike(path, stacked, texts, device):
                logits.update(zip(group, path(stacked, device).logits(texts), strict=True))
    return logits


def _paths(device: torch.device) -> tuple[type[Stack], ...]:
    return CPU_PATHS if device.type == "cpu" else GPU_PATHS


def _groups(
    path: type[Stack], models: Sequence[TextModel], done: Container[int]
) -> list[list[int]]:
    """The indices of the models that can share a stack."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, model in enumerate(models):
        if index not in done and path.supports(model):
            groups[path.group(model)].append(index)
    return list(groups.values())
