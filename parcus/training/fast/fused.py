"""Many PARCUS models as one, on a CPU: two matrix products a step, and compiled loops between."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.models.base import TextModel
from parcus.models.parcus import RELEASED_FEATURES, Parcus
from parcus.models.texts import Texts
from parcus.training.fast import kernels

BLOCK_TOKENS = 2048  # a block's tokens and cosines stay in the processor's cache


class FusedStack:
    @staticmethod
    def supports(model: TextModel) -> bool:
        return (
            isinstance(model, Parcus)
            and all(
                getattr(type(model), name) is getattr(Parcus, name)
                for name in ("similarity", "features", "token_logits", "forward", "penalty")
            )
            and model.kinds in (RELEASED_FEATURES[:1], RELEASED_FEATURES[:2], RELEASED_FEATURES)
            and model.linear.bias is None
        )

    def __init__(self, models: Sequence[Parcus]) -> None:
        kernels.use_threads(torch.get_num_threads())
        self._models = models
        self.p = np.concatenate([model.prototypes.detach().numpy() for model in models])
        self.w = np.concatenate([model.linear.weight.detach().numpy().T for model in models]).copy()
        self._sizes = [len(model.prototypes) for model in models]
        self._sizes_w = [model.linear.in_features for model in models]
        self._first, self._first_w = np.cumsum([0, *self._sizes]), np.cumsum([0, *self._sizes_w])
        self._a = np.array([model.a.item() for model in models])
        self._log_a = np.log(self._a).repeat(self._sizes)
        self._l1 = np.repeat([model.l1.item() for model in models], self._sizes_w)[:, None]
        boosts = np.array([model.boost.item() for model in models], np.float32)
        self._boosts, self._boost_row = np.unique(boosts, return_inverse=True)
        self.grad_p, self.grad_w = np.zeros_like(self.p), np.zeros_like(self.w)
        self._moments_p = np.zeros((2, *self.p.shape), np.float32)
        self._moments_w = np.zeros((2, *self.w.shape), np.float32)
        self._scaled, self._buffer = np.empty_like(self.p), torch.empty(0)
        self._steps = 0

    def prepare(self, texts: Texts) -> Texts:
        """Unit token vectors turn every cosine into a dot product."""
        texts = self._models[0].condense(texts)
        table = texts.table.index_select(0, texts.rows).float()
        return replace(texts, table=F.normalize(table, out=table), rows=torch.arange(len(table)))

    def backward(self, batch: Texts, labels: Tensor) -> None:
        self.grad_w[:] = self._l1 * np.sign(self.w)
        self._pass(batch, labels.numpy())
        kernels.unscale_gradient(self.p, self._log_a, self.grad_p)

    def step(self, batch: Texts, labels: Tensor, rates: Tensor, l2: Tensor) -> None:
        self.backward(batch, labels)
        self._steps += 1
        for x, grad, moments, sizes in (
            (self.p, self.grad_p, self._moments_p, self._sizes),
            (self.w, self.grad_w, self._moments_w, self._sizes_w),
        ):
            row_rates, row_l2 = rates.numpy().repeat(sizes), l2.numpy().repeat(sizes)
            kernels.adam(x, grad, *moments, row_rates, row_l2, self._steps)

    def logits(self, texts: Texts) -> Tensor:
        texts = replace(texts, highlighted=torch.zeros_like(texts.highlighted))
        no_labels = np.empty(0, np.int64)
        # Condensing comes after the cut into blocks, so that it copies only a block at a time.
        blocks = (
            replace(block, table=block.vectors, rows=torch.arange(len(block.rows)))
            for _, block in texts.blocks(BLOCK_TOKENS)
        )
        return torch.cat([self._pass(self.prepare(block), no_labels) for block in blocks], dim=1)

    def models(self) -> list[TextModel]:
        models: list[TextModel] = []
        prototypes = torch.tensor(self.p).split(self._sizes)
        weights = torch.tensor(self.w).split(self._sizes_w)
        for model, p, w in zip(deepcopy(self._models), prototypes, weights, strict=True):
            model.prototypes.data.copy_(p)
            model.linear.weight.data.copy_(w.T)
            models.append(model.eval())
        return models

    def _pass(self, batch: Texts, labels: kernels.Array) -> Tensor:
        """A text's error needs that text alone, so a block goes forward and back in one visit."""
        kernels.scale_rows(self.p, self._log_a, self._scaled)
        scaled, grad = torch.from_numpy(self._scaled), torch.from_numpy(self.grad_p)
        bounds = np.concatenate([[0], batch.lengths.numpy().cumsum()])
        blocks = max(1, round(bounds[-1] / BLOCK_TOKENS))
        inner = np.searchsorted(bounds, np.arange(1, blocks) * bounds[-1] / blocks)
        cuts = sorted({0, *inner.tolist(), len(batch)})
        table, rows, r = batch.table.numpy(), batch.rows.numpy(), batch.highlighted.numpy()
        logits = []
        for low, high in zip(cuts, cuts[1:], strict=False):
            tokens = slice(bounds[low], bounds[high])
            x, z, e = self._buffers(tokens.stop - tokens.start)
            kernels.gather(table, rows[tokens], x.numpy())
            # Threads share this product better than its transpose, by more than turning it costs.
            kernels.transpose(torch.mm(x, scaled.T, out=z).exp_().numpy(), e.numpy())
            logits.append(np.empty((len(self._a), high - low, self.w.shape[1]), np.float32))
            kernels.forward_backward(
                e.numpy(),
                bounds[low : high + 1] - bounds[low],
                self._boosts[:, None] ** r[tokens],
                self._boost_row,
                self._a,
                self._first,
                self._first_w,
                self.w,
                logits[-1],
                labels[low:high],
                1 / len(batch),
                self.grad_w,
            )
            if len(labels):
                grad.addmm_(e, x, beta=int(low > 0))
        return torch.from_numpy(np.concatenate(logits, axis=1))

    def _buffers(self, tokens: int) -> list[Tensor]:
        prototypes, dimensions = self.p.shape
        shapes = [(tokens, dimensions), (tokens, prototypes), (prototypes, tokens)]
        sizes = [rows * columns for rows, columns in shapes]
        if len(self._buffer) < sum(sizes):
            self._buffer = torch.empty(2 * sum(sizes))
        return list(map(Tensor.view, self._buffer[: sum(sizes)].split(sizes), shapes))
