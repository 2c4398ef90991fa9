"""What the fast paths share: many models that take each step together."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from types import ModuleType

import torch
from torch import Tensor
from tqdm import trange

from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.grids import Config
from parcus.training.plain import Schedule


class Stack(ABC):
    block_tokens: int  # a batch goes through in blocks of about this many tokens

    def __init__(self, models: Sequence[TextModel], device: torch.device) -> None:
        self.device = device
        self.noise = torch.Generator()
        self.steps = 0

    @staticmethod
    def supports(model: TextModel) -> bool:
        """Whether the path is made for such a model. `checks` tries what it computes."""
        return True

    @staticmethod
    def group(model: TextModel) -> Hashable:
        """Models with the same group share a stack."""
        return id(type(model))

    @abstractmethod
    def prepare(self, texts: Texts) -> Texts:
        """What is computed once for all epochs."""

    @abstractmethod
    def backward(self, batch: Texts, labels: Tensor) -> Tensor:
        """Computes the gradients, and returns each model's loss."""

    @abstractmethod
    def update(self, rates: Tensor, l2: Tensor) -> None:
        """Adam's step, with a rate and a weight decay per model."""

    @abstractmethod
    def logits(self, texts: Texts) -> Tensor:
        """Models × texts × classes."""

    @abstractmethod
    def models(self) -> list[TextModel]:
        """Copies of the models, with the weights that they have now."""

    def step(self, batch: Texts, labels: Tensor, rates: Tensor, l2: Tensor) -> Tensor:
        losses = self.backward(batch, labels)
        self.steps += 1
        self.update(rates, l2)
        return losses

    def train(
        self,
        configs: Sequence[Config],
        texts: Texts,
        labels: Tensor,
        schedule: Schedule,
        epochs: Collection[int],
        progress: bool = False,
    ) -> tuple[dict[int, list[TextModel]], Tensor]:
        """Returns the models after each of `epochs`, and the losses: models × steps."""
        texts, labels = self.prepare(texts), labels.to(self.device)
        first_rates = torch.tensor([config["learning_rate"] for config in configs]).float()
        l2 = torch.tensor([config["l2"] for config in configs]).float()
        order = torch.Generator().manual_seed(schedule.seed)
        self.noise.manual_seed(schedule.seed)
        checkpoints, losses = {}, []
        for epoch in trange(max(epochs), unit="epoch", leave=False, delay=5, disable=not progress):
            rates = first_rates * schedule.decay ** (epoch // schedule.decay_every)
            shuffled = torch.randperm(len(texts), generator=order).to(self.device)
            for rows in shuffled.split(schedule.batch_size):
                losses.append(self.step(texts.select(rows), labels[rows], rates, l2))
            if epoch + 1 in epochs:
                checkpoints[epoch + 1] = self.models()
        return checkpoints, torch.stack(losses, dim=1).cpu()


def load_kernels() -> ModuleType:
    """The compiled loops, on as many threads as torch has. Only this imports numba."""
    threads = torch.get_num_threads()
    from parcus.training.fast import kernels

    kernels.use_threads(threads)
    if torch.get_num_threads() != threads:  # numba resets the pool that it shares with torch
        torch.set_num_threads(threads)
    return kernels
