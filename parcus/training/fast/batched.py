"""Many models of one shape as one, on any device: the plain module under `torch.vmap`."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.fast.stack import Stack, load_kernels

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


class BatchedStack(Stack):
    @staticmethod
    def group(model: TextModel) -> Hashable:
        shapes = [] if model.pads else [x.shape for x in model.state_dict().values()]
        return type(model), model.structure, *shapes

    def __init__(self, models: Sequence[TextModel], device: torch.device) -> None:
        super().__init__(models, device)
        self._models = models
        wrapped = [_WithPenalty(model).to(device) for model in deepcopy(models)]
        self._template = wrapped[0]
        self._buffers = _stacked([dict(model.named_buffers()) for model in wrapped])
        self.parameters = _stacked([dict(model.named_parameters()) for model in wrapped])
        for name, weight in self._template.named_parameters():
            self.parameters[name].requires_grad_(weight.requires_grad)
        weights = sum(x.numel() for x in self.parameters.values())
        least = BLOCK_TOKENS.get(device.type, DEVICE_BLOCK_TOKENS)
        self.block_tokens = max(least, weights // WEIGHTS_A_TOKEN)

    @torch.no_grad()
    def prepare(self, texts: Texts) -> Texts:
        texts = self._template.train().model.condense(texts.to(self.device))
        return replace(texts, table=texts.table.float())

    @torch.enable_grad()
    def backward(self, batch: Texts, labels: Tensor) -> Tensor:
        for weight in self.parameters.values():
            weight.grad = None
        total = torch.zeros(len(self._models), device=self.device)
        batch = self._template.model.perturb(batch, self.noise)
        for where, block in batch.blocks(self.block_tokens):
            logits, penalties = self._forward(block)
            targets = labels[where].repeat(len(logits))
            errors = F.cross_entropy(logits.flatten(0, 1), targets, reduction="none")
            losses = errors.view(len(logits), -1).sum(1) / len(batch)
            if where.start == 0:
                losses = losses + penalties
            losses.sum().backward()
            total += losses.detach()
        return total

    def update(self, rates: Tensor, l2: Tensor) -> None:
        for index, group in enumerate(self._optimiser.param_groups):
            group["lr"], group["weight_decay"] = rates[index].item(), l2[index].item()
            for view, stacked in zip(group["params"], self.parameters.values(), strict=True):
                view.grad = None if stacked.grad is None else stacked.grad[index]
        self._optimiser.step()

    @cached_property
    def _optimiser(self) -> torch.optim.Adam:
        """One parameter group per model, of views into the stacked weights."""
        groups = [
            {"params": [stacked.detach()[index] for stacked in self.parameters.values()]}
            for index in range(len(self._models))
        ]
        return torch.optim.Adam(groups)

    @torch.no_grad()
    def logits(self, texts: Texts) -> Tensor:
        texts = self._template.eval().model.condense(texts.to(self.device))
        logits = [self._forward(block)[0] for _, block in texts.blocks(self.block_tokens)]
        return torch.cat(logits, dim=1).cpu()

    def models(self) -> list[TextModel]:
        models = [model.eval() for model in deepcopy(self._models)]
        for place, model in enumerate(models):
            for name, weight in model.named_parameters():
                padded = self.parameters[f"model.{name}"].detach()[place]
                weight.data.copy_(_corner(padded, weight))
        return models

    def _forward(self, block: Texts) -> tuple[Tensor, Tensor]:
        def one_model(state: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
            return functional_call(self._template, state, (block,))

        return torch.vmap(one_model)(self.parameters | self._buffers)


class CompiledBatchedStack(BatchedStack):
    """Takes Adam's step for all models in one compiled loop, which only a CPU can run."""

    def __init__(self, models: Sequence[TextModel], device: torch.device) -> None:
        super().__init__(models, device)
        self._kernels = load_kernels()
        self._means = {name: torch.zeros_like(x) for name, x in self.parameters.items()}
        self._squares = {name: torch.zeros_like(x) for name, x in self.parameters.items()}

    def update(self, rates: Tensor, l2: Tensor) -> None:
        for name, weight in self.parameters.items():
            if weight.grad is None:  # frozen or unused: Adam leaves it alone
                continue
            tensors = (weight.detach(), weight.grad, self._means[name], self._squares[name])
            rows = [tensor.view(len(weight), -1).numpy() for tensor in tensors]
            self._kernels.adam(*rows, rates.numpy(), l2.numpy(), self.steps)


@torch.no_grad()
def _stacked(states: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    """The models' tensors along a new first axis, the narrower ones padded with zeros."""
    stacked = {}
    for name, first in states[0].items():
        shapes = [state[name].shape for state in states]
        widest = [max(sizes) for sizes in zip(*shapes, strict=True)]
        stacked[name] = first.new_zeros(len(states), *widest)
        for padded, state in zip(stacked[name], states, strict=True):
            _corner(padded, state[name]).copy_(state[name])
    return stacked


def _corner(padded: Tensor, like: Tensor) -> Tensor:
    return padded[tuple(map(slice, like.shape))]
