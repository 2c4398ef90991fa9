"""Turns scores into probabilities and decisions, from few labelled texts."""

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.plus.learning import minimise, surprise

# Prior spreads, in log units: of the terms' common scale, and of each term's own weight.
SCALE_SPREAD, TERM_SPREAD = 0.7, 0.5
BIAS_SPREAD = 1.0


def weigh_terms(
    terms: Tensor, members: Tensor, counted: Tensor, prior: Tensor, several: bool
) -> tuple[Tensor, Tensor]:
    """Positive weights for `terms` (texts × classes × terms), and each class's bias.

    With few texts the weights stay near `prior`, which is in units of each term's spread.
    """
    mean = torch.einsum("n,nct->ct", counted, terms) / counted.sum()
    if several:  # a common class should keep its lead
        mean = mean.mean(0).expand_as(mean)
    centred = terms - mean
    rivals = 0 if several else centred.mean(1, keepdim=True)
    spread = (centred - rivals).square().mean((0, 1)).sqrt()
    unit = torch.where(spread > 1e-6, prior / spread, 0)
    asked = members.any(0) | several  # no text can speak for a class that has only a description
    share = (counted @ members).mean() / counted.sum()
    offset = share.clamp(1e-3, 1 - 1e-3).logit() * several
    sizes = [1, len(prior), terms.shape[1], 1]

    def parameters(x: Tensor) -> tuple[Tensor, Tensor]:
        scale, own, bias, common = x.split(sizes)
        weights = unit * (SCALE_SPREAD * scale + TERM_SPREAD * own).exp()
        return weights, offset + BIAS_SPREAD * bias + 2 * common * several

    def loss(x: Tensor) -> Tensor:
        weights, bias = parameters(x)
        logits = (centred @ weights + bias)[:, asked]
        misfit = counted @ surprise(logits, members[:, asked], several)
        return (misfit + x.square().sum() / 2) / len(terms)

    weights, bias = parameters(minimise(loss, sum(sizes)))
    return weights, bias - mean @ weights


def best_shift(logits: Tensor, labels: Tensor) -> Tensor:
    """The change of bias that maximises a smoothed macro-F1. Few texts move it only a little."""
    truth = F.one_hot(labels, logits.shape[1]).double()
    present = truth.any(0)

    def loss(shift: Tensor) -> Tensor:
        chosen = (8 * (logits + shift)).softmax(1)
        f1 = 2 * (chosen * truth).sum(0)[present] / (chosen + truth).sum(0)[present]
        return shift.square().sum() / len(labels) - f1.mean()

    return minimise(loss, logits.shape[1])
