"""Turns scores into probabilities and decisions, from few labelled texts."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

# Prior spreads, in log units: of the terms' common scale, and of each term's own weight.
SCALE_SPREAD, TERM_SPREAD = 0.7, 0.5


def balance(labels: Tensor) -> Tensor:
    """Weights with mean 1 under which all classes count the same."""
    weights = 1 / torch.bincount(labels).double()[labels]
    return weights / weights.mean()


def weigh_terms(
    terms: Tensor, labels: Tensor, prior: Tensor, text_weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Positive weights for `terms` (texts × classes × terms), and a bias for equal classes.

    With few texts the weights stay near `prior`, which is in units of each term's spread.
    """
    counted = balance(labels) * text_weights
    mean = torch.einsum("n,nct->ct", counted, terms) / len(terms)
    centred = terms - mean
    spread = (centred - centred.mean(1, keepdim=True)).square().mean((0, 1)).sqrt()
    unit = torch.where(spread > 1e-6, prior / spread, 0)
    sizes = [1, len(prior), terms.shape[1]]

    def loss(x: Tensor) -> Tensor:
        scale, own, bias = x.split(sizes)
        logits = centred @ (unit * (scale + own).exp()) + bias
        surprise = torch.cat([scale / SCALE_SPREAD, own / TERM_SPREAD, bias]).square().sum() / 2
        return (F.cross_entropy(logits, labels, reduction="none") @ counted + surprise) / len(terms)

    scale, own, bias = _minimise(loss, sum(sizes)).split(sizes)
    weights = unit * (scale + own).exp()
    return weights, bias - mean @ weights


def best_shift(logits: Tensor, labels: Tensor) -> Tensor:
    """The change of bias that maximises a smoothed macro-F1. Few texts move it only a little."""
    truth = F.one_hot(labels, logits.shape[1]).double()
    present = truth.any(0)

    def loss(shift: Tensor) -> Tensor:
        chosen = (8 * (logits + shift)).softmax(1)
        f1 = 2 * (chosen * truth).sum(0)[present] / (chosen + truth).sum(0)[present]
        return shift.square().sum() / len(labels) - f1.mean()

    return _minimise(loss, logits.shape[1])


def _minimise(loss: Callable[[Tensor], Tensor], size: int) -> Tensor:
    x = torch.zeros(size, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([x], max_iter=200, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        value = loss(x)
        value.backward()
        return value.detach()

    optimiser.step(evaluate)
    return x.detach()
