"""The definition of training. The paths in `fast/` run only where they compute the same."""

from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor

from parcus._utils.devices import seeded
from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.grids import Config

DECAY_EVERY = 100  # epochs
BLOCK_TOKENS = 8192  # predicted at once


class Schedule(NamedTuple):
    """The arguments of `train` that all of a grid's configurations share."""

    batch_size: int
    decay: float
    decay_every: int
    seed: int


def train(
    model: TextModel,
    texts: Texts,
    labels: Tensor,
    *,
    learning_rate: float,
    l2: float,
    epochs: int,
    batch_size: int = 32,
    decay: float = 1.0,
    decay_every: int = DECAY_EVERY,
    seed: int = 0,
) -> list[float]:
    """Train a model in place, with Adam.

    Parameters
    ----------
    model : TextModel
        It is left in evaluation mode.
    texts : Texts
        The token vectors and highlights.
    labels : torch.Tensor
        Each text's class index.
    learning_rate, l2 : float
        Adam's learning rate and weight decay.
    epochs, batch_size : int
        The number of passes over the texts, and the number of texts per step.
    decay, decay_every : float and int
        The learning rate is multiplied by `decay` after every `decay_every` epochs.
    seed : int, default=0
        For the order of the batches, and for any dropout of tokens.

    Returns
    -------
    list of float
        The loss at each step.

    Examples
    --------
    >>> from parcus.models.parcus import Parcus
    >>> texts, labels = Texts.pack([torch.eye(4)[:2], torch.eye(4)[2:]]), torch.tensor([0, 1])
    >>> losses = train(Parcus(4, 2), texts, labels, learning_rate=0.01, l2=0, epochs=50)
    >>> losses[-1] < losses[0]
    True
    """
    model.train()
    texts = model.condense(texts)
    optimiser = torch.optim.Adam(model.parameters(), lr=learning_rate, weight_decay=l2)
    scheduler = torch.optim.lr_scheduler.StepLR(optimiser, decay_every, decay)
    order = torch.Generator().manual_seed(seed)
    noise = torch.Generator().manual_seed(seed)
    losses = []
    for _epoch in range(epochs):
        shuffled = torch.randperm(len(texts), generator=order).to(labels.device)
        for rows in shuffled.split(batch_size):
            batch = model.perturb(texts.select(rows), noise)
            loss = model.loss(batch, labels[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        scheduler.step()
    model.eval()
    return losses


def trained_copy(
    model: TextModel,
    config: Config,
    texts: Texts,
    labels: Tensor,
    schedule: Schedule,
    device: torch.device,
) -> tuple[TextModel, list[float]]:
    """`train` on a copy of the model, on any device. Returns the copy, and its losses."""
    model = deepcopy(model).to(device)
    with seeded(schedule.seed, device), torch.enable_grad():  # a model may have its own randomness
        losses = train(
            model,
            texts.to(device),
            labels.to(device),
            learning_rate=config["learning_rate"],
            l2=config["l2"],
            epochs=config["epochs"],
            **schedule._asdict(),
        )
    return model.cpu(), losses


@torch.no_grad()
def logits(model: TextModel, texts: Texts) -> Tensor:
    """Texts × classes."""
    model.eval()
    blocks = model.condense(texts).blocks(BLOCK_TOKENS)
    return torch.cat([model(block) for _, block in blocks])
