"""Several models to train on the same batches, and the plain way to do so: one after another."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training import plain

BLOCK_TOKENS = 8192


@dataclass(frozen=True)
class Job:
    models: Sequence[TextModel]
    learning_rates: Sequence[float]  # one a model
    l2: Sequence[float]  # one a model
    texts: Texts
    labels: Tensor
    epochs: Sequence[int]  # a trained copy is kept after each of these
    batch_size: int
    decay: float
    decay_every: int
    seed: int
    device: torch.device
    progress: bool = False

    def only(self, places: Sequence[int]) -> Self:
        return replace(
            self,
            models=[self.models[place] for place in places],
            learning_rates=[self.learning_rates[place] for place in places],
            l2=[self.l2[place] for place in places],
        )

    def train_plainly(self, place: int, epochs: int) -> tuple[TextModel, list[float]]:
        """A trained copy of one model, and its losses."""
        model = deepcopy(self.models[place]).to(self.device)
        with torch.random.fork_rng(), torch.enable_grad():
            # For a model with randomness of its own. Seeding every device takes milliseconds.
            seeded = torch.default_generator if self.device.type == "cpu" else torch
            seeded.manual_seed(self.seed)
            losses = plain.train(
                model,
                self.texts.to(self.device),
                self.labels.to(self.device),
                learning_rate=self.learning_rates[place],
                l2=self.l2[place],
                epochs=epochs,
                batch_size=self.batch_size,
                decay=self.decay,
                decay_every=self.decay_every,
                seed=self.seed,
            )
        return model.cpu(), losses


@torch.no_grad()
def predict_plainly(model: TextModel, texts: Texts) -> Tensor:
    model.eval()
    blocks = model.condense(texts).blocks(BLOCK_TOKENS)
    return torch.cat([model(block) for _, block in blocks])
