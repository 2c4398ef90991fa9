"""Many PARCUS models as one, on a CPU: two matrix products per step, and compiled loops.

This is the equations of `models/parcus.py` written a second time, for speed.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from parcus.models.base import TextModel
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts
from parcus.training.fast.stack import Stack, load_kernels

BLOCK_TOKENS = 2048  # a block's tokens and cosines stay in the processor's cache
_FEATURE_SETS = [("match",), ("match", "opposite"), ("match", "opposite", "and", "or")]
_NO_LABELS = np.empty(0, np.int64)


class FusedStack(Stack):
    """`p` is all the models' prototypes, and `w` their linear layers: features × classes."""

    @staticmethod
    def supports(model: TextModel) -> bool:
        if not isinstance(model, Parcus):
            return False
        weights = [name for name, _ in model.named_parameters()]
        return model.kinds in _FEATURE_SETS and weights == ["prototypes", "linear.weight"]

    def __init__(self, models: Sequence[TextModel], device: torch.device) -> None:
        super().__init__(models, device)
        self.block_tokens = BLOCK_TOKENS
        self._kernels = load_kernels()
        self._models = models = cast(Sequence[Parcus], models)
        self.p = np.concatenate([model.prototypes.detach().numpy() for model in models])
        self.w = np.concatenate([model.linear.weight.detach().numpy().T for model in models]).copy()
        self.grad_p, self.grad_w = np.zeros_like(self.p), np.zeros_like(self.w)
        self._moments_p = np.zeros((2, *self.p.shape), np.float32)
        self._moments_w = np.zeros((2, *self.w.shape), np.float32)

        self._sizes_p = [len(model.prototypes) for model in models]
        self._sizes_w = [model.linear.in_features for model in models]
        self._first_p = np.cumsum([0, *self._sizes_p])
        self._first_w = np.cumsum([0, *self._sizes_w])
        for model, features in zip(models, self._sizes_w, strict=True):
            # The compiled loops check no bounds.
            if features > 2 * len(model.prototypes) + 2:
                raise ValueError("The linear layer has more inputs than PARCUS has features.")

        self._a = np.array([model.a.item() for model in models])
        self._log_a = np.log(self._a).repeat(self._sizes_p)
        self._l1 = np.repeat([model.l1.item() for model in models], self._sizes_w)[:, None]
        boosts = np.array([model.boost.item() for model in models], np.float32)
        self._boosts, self._boost_row = np.unique(boosts, return_inverse=True)
        self._scaled_p = np.empty_like(self.p)
        self._buffer = torch.empty(0)

    def prepare(self, texts: Texts) -> Texts:
        """Unit token vectors turn every cosine into a dot product."""
        texts = self._models[0].condense(texts)
        table = texts.table.index_select(0, texts.rows).float()
        F.normalize(table, out=table)
        return replace(texts, table=table, rows=torch.arange(len(table)))

    def backward(self, batch: Texts, labels: Tensor) -> Tensor:
        self.grad_w[:] = self._l1 * np.sign(self.w)
        logits = self._pass(batch, labels.numpy())
        self._kernels.unscale_gradient(self.p, self._log_a, self.grad_p)

        true_logits = logits[:, torch.arange(len(labels)), labels]
        errors = (logits.logsumexp(2) - true_logits).mean(1)
        row_penalties = (self._l1 * np.abs(self.w)).sum(1, dtype=np.float32)
        return errors + torch.from_numpy(np.add.reduceat(row_penalties, self._first_w[:-1]))

    def update(self, rates: Tensor, l2: Tensor) -> None:
        for weights, grad, moments, sizes in (
            (self.p, self.grad_p, self._moments_p, self._sizes_p),
            (self.w, self.grad_w, self._moments_w, self._sizes_w),
        ):
            row_rates, row_l2 = rates.numpy().repeat(sizes), l2.numpy().repeat(sizes)
            self._kernels.adam(weights, grad, *moments, row_rates, row_l2, self.steps)

    def logits(self, texts: Texts) -> Tensor:
        texts = replace(texts, highlighted=torch.zeros_like(texts.highlighted))
        logits = []
        # Condensing comes after the cut into blocks, so that it copies only a block at a time.
        for _, block in texts.blocks(self.block_tokens):
            alone = replace(block, table=block.vectors, rows=torch.arange(len(block.rows)))
            logits.append(self._pass(self.prepare(alone), _NO_LABELS))
        return torch.cat(logits, dim=1)

    def models(self) -> list[TextModel]:
        models: list[TextModel] = []
        prototypes = torch.tensor(self.p).split(self._sizes_p)
        weights = torch.tensor(self.w).split(self._sizes_w)
        for model, p, w in zip(deepcopy(self._models), prototypes, weights, strict=True):
            model.prototypes.data.copy_(p)
            model.linear.weight.data.copy_(w.T)
            models.append(model.eval())
        return models

    def _pass(self, batch: Texts, labels: NDArray[np.int64]) -> Tensor:
        """A text's error needs that text alone, so a block goes forward and back in one visit."""
        kernels = self._kernels
        kernels.scale_rows(self.p, self._log_a, self._scaled_p)
        scaled_p, grad_p = torch.from_numpy(self._scaled_p), torch.from_numpy(self.grad_p)
        table, rows, marks = batch.table.numpy(), batch.rows.numpy(), batch.highlighted.numpy()
        bounds = np.concatenate([[0], batch.lengths.numpy().cumsum()])
        classes = self.w.shape[1]
        logits = []
        for first, last in pairwise(self._cuts(bounds)):
            tokens = slice(bounds[first], bounds[last])
            x, exponents, powers = self._buffers(tokens.stop - tokens.start)
            kernels.gather(table, rows[tokens], x.numpy())
            # This product parallelises better than its transpose, which pays for transposing it.
            torch.mm(x, scaled_p.T, out=exponents)
            kernels.transpose(exponents.exp_().numpy(), powers.numpy())
            logits.append(np.empty((len(self._models), last - first, classes), np.float32))
            kernels.forward_backward(
                powers.numpy(),
                bounds[first : last + 1] - bounds[first],
                self._boosts[:, None] ** marks[tokens],
                self._boost_row,
                self._a,
                self._first_p,
                self._first_w,
                self.w,
                logits[-1],
                labels[first:last],
                1 / len(batch),
                self.grad_w,
            )
            if len(labels):  # the kernel has overwritten the powers by the exponents' gradient
                grad_p.addmm_(powers, x, beta=int(first > 0))
        return torch.from_numpy(np.concatenate(logits, axis=1))

    def _cuts(self, bounds: NDArray[np.int64]) -> list[int]:
        """The texts at which even blocks start, then the number of texts."""
        tokens = bounds[-1]
        blocks = max(1, round(tokens / self.block_tokens))
        inner = np.searchsorted(bounds, np.arange(1, blocks) * tokens / blocks)
        return sorted({0, *inner.tolist(), len(bounds) - 1})

    def _buffers(self, tokens: int) -> list[Tensor]:
        prototypes, dimensions = self.p.shape
        shapes = [(tokens, dimensions), (tokens, prototypes), (prototypes, tokens)]
        sizes = [rows * columns for rows, columns in shapes]
        if len(self._buffer) < sum(sizes):
            self._buffer = torch.empty(2 * sum(sizes))
        pieces = self._buffer[: sum(sizes)].split(sizes)
        return [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]
