"""What the fast paths share: many models that take each step together."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from types import ModuleType

import torch
from torch import Tensor
from tqdm import trange

from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.job import Job

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # torch.optim.Adam's defaults


class Stack(ABC):
    block_tokens: int  # a batch goes through in blocks of about so many tokens

    def __init__(self, models: Sequence[TextModel], device: torch.device) -> None:
        self.device = device
        self.noise = torch.Generator()
        self.steps = 0

    @staticmethod
    def supports(model: TextModel) -> bool:
        """Whether the path is made for such a model. `agreement` checks what it computes."""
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
        """Adam's step, with a rate and a weight decay a model."""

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

    def train(self, job: Job) -> tuple[list[dict[int, TextModel]], Tensor]:
        """Each model after each of the job's epochs, and the losses: models × steps."""
        texts, labels = self.prepare(job.texts), job.labels.to(self.device)
        rates, l2 = torch.tensor(job.learning_rates).float(), torch.tensor(job.l2).float()
        order = torch.Generator().manual_seed(job.seed)
        self.noise.manual_seed(job.seed)
        checkpoints: list[dict[int, TextModel]] = [{} for _ in job.models]
        losses = []
        quiet = not job.progress
        for epoch in trange(max(job.epochs), unit="epoch", leave=False, delay=5, disable=quiet):
            slowdown = job.decay ** (epoch // job.decay_every)
            shuffled = torch.randperm(len(texts), generator=order).to(self.device)
            for rows in shuffled.split(job.batch_size):
                losses.append(self.step(texts.select(rows), labels[rows], rates * slowdown, l2))
            if epoch + 1 in job.epochs:
                for own, model in zip(checkpoints, self.models(), strict=True):
                    own[epoch + 1] = model
        return checkpoints, torch.stack(losses, dim=1).cpu()


def load_kernels() -> ModuleType:
    """The compiled loops, on as many threads as torch has. Only this imports numba."""
    threads = torch.get_num_threads()
    from parcus.training.fast import kernels

    kernels.use_threads(threads)
    if torch.get_num_threads() != threads:  # numba resets the pool that it shares with torch
        torch.set_num_threads(threads)
    return kernels
