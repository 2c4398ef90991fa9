"""The definition of training. The paths in `fast/` run only where they compute the same."""

import torch
from torch import Tensor

from parcus.models.base import TextModel
from parcus.models.texts import Texts

DECAY_EVERY = 100  # epochs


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
    """Trains the model in place, and returns each step's loss."""
    model.train()
    texts = model.condense(texts)
    optimiser = torch.optim.Adam(model.parameters(), lr=learning_rate, weight_decay=l2)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, decay_every, decay)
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
        schedule.step()
    model.eval()
    return losses
