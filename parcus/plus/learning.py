"""The two steps that the concepts and the sentence term share: whiten, then follow the labels."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F


def whitener(covariance: Tensor, shrinkage: float) -> Tensor:
    """W with W Wᵀ = (Σ + λI)⁻¹: it turns down the directions in which everything varies."""
    identity = torch.eye(len(covariance), dtype=covariance.dtype)
    added = (shrinkage * covariance.diagonal().mean()).clamp(min=1e-9)
    upper = torch.linalg.cholesky(covariance + added * identity, upper=True)
    return torch.linalg.solve_triangular(upper, identity, upper=True)


def probabilities(logits: Tensor, several: bool) -> Tensor:
    return logits.sigmoid() if several else logits.softmax(1)


def surprise(logits: Tensor, members: Tensor, several: bool) -> Tensor:
    """Each text's cross-entropy."""
    if several:
        return F.binary_cross_entropy_with_logits(logits, members, reduction="none").sum(1)
    return -(members * logits.log_softmax(1)).sum(1)


def refine(
    logits_of: Callable[[Tensor], Tensor],
    start: Tensor,
    spread: float,
    members: Tensor,
    counted: Tensor,
    several: bool,
    steps: int,
) -> Tensor:
    """Moves the rows of `start` to fit the labels, under a Gaussian prior that is centred on it."""
    if not steps or not counted.any():
        return start
    with torch.no_grad():  # with several labels, most answers are no
        share = (counted @ members).mean() / counted.sum()
        offset = share.clamp(1e-3, 1 - 1e-3).logit() - logits_of(start).mean()

    def loss(x: Tensor) -> Tensor:
        change, bias = x[1:].view_as(start), x[0]
        logits = logits_of(start + spread * change) + offset + bias
        return counted @ surprise(logits, members, several) + change.square().sum() / 2

    return start + spread * minimise(loss, 1 + start.numel(), steps)[1:].view_as(start)


def minimise(loss: Callable[[Tensor], Tensor], size: int, steps: int = 200) -> Tensor:
    x = torch.zeros(size, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([x], max_iter=steps, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        value = loss(x)
        value.backward()
        return value.detach()

    optimiser.step(evaluate)
    return x.detach()
