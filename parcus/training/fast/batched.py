"""Many models of one shape as one, on any device: the plain module under `torch.vmap`."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.fast import kernels
from parcus.training.fast.kernels import BETA_1, BETA_2, EPSILON

BLOCK_TOKENS = {"cpu": 4096}  # stays in the cache; elsewhere memory is the only limit
DEVICE_BLOCK_TOKENS = 32768
WEIGHTS_A_TOKEN = 128  # each block pays for a gradient of all weights, so more need larger blocks


class _WithPenalty(nn.Module):
    def __init__(self, model: TextModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, texts: Texts) -> tuple[Tensor, Tensor]:
        logits = self.model(texts)
        return logits, logits.new_zeros(()) + self.model.penalty()


class BatchedStack:
    """`compiled` takes Adam's step in one compiled loop, which only a CPU can run."""

    def __init__(
        self,
        models: Sequence[TextModel],
        device: torch.device,
        seed: int = 0,
        compiled: bool = False,
    ) -> None:
        if compiled:
            kernels.use_threads(torch.get_num_threads())
        self._models, self._device, self._compiled = models, device, compiled
        wrapped = [_WithPenalty(model).to(device) for model in deepcopy(models)]
        self._template = wrapped[0]
        self._buffers = _stacked([dict(model.named_buffers()) for model in wrapped])
        self.parameters = _stacked([dict(model.named_parameters()) for model in wrapped])
        weights = sum(x.requires_grad_().numel() for x in self.parameters.values())
        least = BLOCK_TOKENS.get(device.type, DEVICE_BLOCK_TOKENS)
        self._block = max(least, weights // WEIGHTS_A_TOKEN)
        self._moments = [
            (torch.zeros_like(x), torch.zeros_like(x)) for x in self.parameters.values()
        ]
        self._generator = torch.Generator().manual_seed(seed)
        self._steps = 0

    @torch.no_grad()
    def prepare(self, texts: Texts, training: bool = True) -> Texts:
        self._template.train(training)
        texts = self._template.model.condense(texts.to(self._device))
        return replace(texts, table=texts.table.float()) if training else texts

    def backward(self, batch: Texts, labels: Tensor) -> None:
        for x in self.parameters.values():
            x.grad = None
        for where, block in self._template.model.perturb(batch, self._generator).blocks(
            self._block
        ):
            logits, penalties = self._forward(block)
            targets = labels[where].repeat(len(logits))
            loss = F.cross_entropy(logits.flatten(0, 1), targets, reduction="sum") / len(batch)
            (loss + penalties.sum() if where.start == 0 else loss).backward()

    def step(self, batch: Texts, labels: Tensor, rates: Tensor, l2: Tensor) -> None:
        self.backward(batch, labels)
        self._steps += 1
        for x, moments in zip(self.parameters.values(), self._moments, strict=True):
            assert x.grad is not None
            rows = [tensor.view(len(x), -1) for tensor in (x.detach(), x.grad, *moments)]
            if self._compiled:
                kernels.adam(*(tensor.numpy() for tensor in (*rows, rates, l2)), self._steps)
            else:
                _adam(rows, rates.to(self._device), l2.to(self._device), self._steps)

    @torch.no_grad()
    def logits(self, texts: Texts) -> Tensor:
        blocks = self.prepare(texts, training=False).blocks(self._block)
        return torch.cat([self._forward(block)[0] for _, block in blocks], dim=1).cpu()

    def models(self) -> list[TextModel]:
        models = [model.eval() for model in deepcopy(self._models)]
        for i, model in enumerate(models):
            for name, x in model.named_parameters():
                x.data.copy_(_corner(self.parameters[f"model.{name}"].detach()[i], x))
        return models

    def _forward(self, block: Texts) -> tuple[Tensor, Tensor]:
        def one_model(state: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
            return functional_call(self._template, state, (block,))

        return torch.vmap(one_model)(self.parameters | self._buffers)


@torch.no_grad()
def _stacked(states: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    """The models' tensors along a new first axis, the narrower ones padded with zeros."""
    stacked = {}
    for name, first in states[0].items():
        shape = map(max, zip(*(state[name].shape for state in states), strict=True))
        stacked[name] = first.new_zeros(len(states), *shape)
        for padded, state in zip(stacked[name], states, strict=True):
            _corner(padded, state[name]).copy_(state[name])
    return stacked


def _corner(padded: Tensor, like: Tensor) -> Tensor:
    return padded[tuple(map(slice, like.shape))]


def _adam(rows: Sequence[Tensor], rates: Tensor, l2: Tensor, step: int) -> None:
    """torch.optim.Adam takes one rate a tensor, and here each row has its own."""
    x, grad, mean, square = rows
    correction_1, correction_2 = 1 - BETA_1**step, (1 - BETA_2**step) ** 0.5
    grad.addcmul_(x, l2[:, None])
    mean.lerp_(grad, 1 - BETA_1)
    square.mul_(BETA_2).addcmul_(grad, grad, value=1 - BETA_2)
    spread = torch.sqrt(square, out=grad).add_(EPSILON * correction_2)
    sizes = rates[:, None] * correction_2 / correction_1
    x.addcmul_(torch.div(mean, spread, out=spread), sizes, value=-1)
