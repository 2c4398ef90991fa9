"""Fits a whole grid of models at once, each exactly as if it trained alone under Adam."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import cast

import torch
from torch import Tensor
from tqdm import trange

from parcus.devices import resolve_device
from parcus.models.base import TextModel
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts
from parcus.training.fast.batched import BatchedStack
from parcus.training.fast.fused import FusedStack

DECAY_EVERY = 100  # epochs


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
    fused: bool = True,
    progress: bool = False,
) -> dict[int, list[TextModel]]:
    """Trained copies of the models after each of `epochs`. All see the same batches.

    `learning_rates` and `l2` have a value a model. `fused=False` takes a GPU's path on the CPU.
    """
    checkpoints = {epoch: list(models) for epoch in epochs}
    for places, stack in _stacks(models, device, fused, seed):
        data = stack.prepare(texts)
        targets = labels.to(data.rows.device)
        rates, decays = torch.tensor(learning_rates)[places], torch.tensor(l2).float()[places]
        generator = torch.Generator().manual_seed(seed)
        for epoch in trange(max(epochs), unit="epoch", leave=False, delay=5, disable=not progress):
            order = torch.randperm(len(data), generator=generator).to(targets.device)
            scale = decay ** (epoch // DECAY_EVERY)
            for batch in order.split(batch_size):
                stack.step(data.select(batch), targets[batch], rates * scale, decays)
            if epoch + 1 in checkpoints:
                for place, model in zip(places, stack.models(), strict=True):
                    checkpoints[epoch + 1][place] = model
    return checkpoints


def predict(
    models: Sequence[TextModel], texts: Texts, device: str = "cpu", fused: bool = True
) -> Tensor:
    """Logits: models × texts × classes."""
    logits: dict[int, Tensor] = {}
    for places, stack in _stacks(models, device, fused, 0):
        logits.update(zip(places, stack.logits(texts), strict=True))
    return torch.stack([logits[place] for place in range(len(models))])


def _stacks(
    models: Sequence[TextModel], device: str, fused: bool, seed: int
) -> Iterator[tuple[list[int], FusedStack | BatchedStack]]:
    where = resolve_device(device)
    compiled = fused and where.type == "cpu"
    groups: dict[tuple[type, bool, Hashable], list[int]] = defaultdict(list)
    for place, model in enumerate(models):
        fuse = compiled and FusedStack.supports(model)
        shapes = [] if model.pads else [x.shape for x in model.state_dict().values()]
        groups[type(model), fuse, () if fuse else (model.structure, *shapes)].append(place)
    for (_, fuse, _), places in groups.items():
        group = [models[place] for place in places]
        if fuse:
            yield places, FusedStack(cast(list[Parcus], group))
        else:
            yield places, BatchedStack(group, where, seed, compiled)
