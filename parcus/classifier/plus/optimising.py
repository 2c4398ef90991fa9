"""The two steps that the concepts and the sentence term share: whiten, then follow the labels."""

from collections.abc import Callable

import torch
from torch import Tensor

from parcus._utils.lbfgs import minimise
from parcus.classifier.plus.likelihood import base_rate_logit
from parcus.classifier.plus.training_set import TrainingSet


def whitener(covariance: Tensor, shrinkage: float) -> Tensor:
    """W with W Wᵀ = (Σ + λI)⁻¹: it shrinks the directions in which everything varies."""
    identity = torch.eye(len(covariance), dtype=covariance.dtype)
    added = (shrinkage * covariance.diagonal().mean()).clamp(min=1e-9)
    upper = torch.linalg.cholesky(covariance + added * identity, upper=True)
    return torch.linalg.solve_triangular(upper, identity, upper=True)


def refine(
    logits_of: Callable[[Tensor], Tensor],
    start: Tensor,
    deviation: float,
    data: TrainingSet,
    sample_weight: Tensor,
    steps: int,
) -> Tensor:
    """Moves the rows of `start` to fit the labels, under a Gaussian prior that is centred on it."""
    if not steps or not sample_weight.any():
        return start
    weights = data.likelihood.balanced(data.targets, sample_weight)
    offset = base_rate_logit(data.targets, weights) - logits_of(start).mean()

    def loss(x: Tensor) -> Tensor:
        bias, change = x[0], x[1:].view_as(start)
        logits = logits_of(start + deviation * change) + offset + bias
        cross_entropy = data.likelihood.cross_entropy(logits, data.targets)
        return weights @ cross_entropy + change.square().sum() / 2

    best = minimise(loss, start.new_zeros(1 + start.numel()), steps)
    return start + deviation * best[1:].view_as(start)
