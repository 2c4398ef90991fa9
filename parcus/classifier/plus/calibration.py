"""Turns scores into probabilities and decisions, from few labelled texts."""

import torch
from torch import Tensor

from parcus._utils.lbfgs import minimise
from parcus.classifier.likelihood import Likelihood, base_rate_logit

# The prior standard deviation of a term's log weight, which is about a factor of two in the
# weight. The prior standard deviation of a bias is 1.
WEIGHT_DEVIATION = 0.7
PSEUDO_COUNT = 1.0  # Laplace's: added to each class's labels, so that none has a share of zero
F1_SHARPNESS = 8.0  # makes a softmax nearly a decision, so that F1 has a gradient


def weigh_terms(
    terms: Tensor,
    targets: Tensor,
    sample_weight: Tensor,
    prior: Tensor,
    likelihood: Likelihood,
    log_shares: Tensor,
) -> tuple[Tensor, Tensor]:
    """Positive weights for `terms` (texts × classes × terms), and each class's bias.

    With few texts the weights stay near `prior`, which is in units of each term's spread.
    The bias is for equally likely classes. The fit gives them their `log_shares` instead, in the
    loss and in the logits alike, so that a rare class's few texts don't decide the weights.
    """
    sample_weight = likelihood.balanced(targets, sample_weight)
    adjusted = sample_weight * (targets @ log_shares).exp()
    sample_weight = adjusted * sample_weight.sum() / adjusted.sum()
    mean = torch.einsum("n,nct->ct", sample_weight, terms) / sample_weight.sum()
    if likelihood.multilabel:
        mean = mean.mean(0).expand_as(mean)  # a common class should keep its lead
        contrasts = terms - mean
        base_rate = base_rate_logit(targets, sample_weight)
    else:
        contrasts = (terms - mean) - (terms - mean).mean(1, keepdim=True)
        base_rate = terms.new_zeros(())
    spread = contrasts.square().mean((0, 1)).sqrt()
    prior_weights = torch.where(spread > 1e-6, prior / spread, 0)
    # The texts say nothing about a class that none of them has.
    is_tested = targets.any(0) | likelihood.multilabel
    sizes = [1, len(prior), terms.shape[1], 1]

    def parameters(x: Tensor) -> tuple[Tensor, Tensor]:
        scale, each_term, each_class, all_classes = x.split(sizes)
        weights = prior_weights * (WEIGHT_DEVIATION * (scale + each_term)).exp()
        bias = base_rate + each_class
        if likelihood.multilabel:
            bias = bias + all_classes
        return weights, bias

    def loss(x: Tensor) -> Tensor:
        weights, bias = parameters(x)
        logits = (terms - mean) @ weights + bias + log_shares
        cross_entropy = likelihood.cross_entropy(logits[:, is_tested], targets[:, is_tested])
        return (sample_weight @ cross_entropy + x.square().sum() / 2) / len(terms)

    weights, bias = parameters(minimise(loss, terms.new_zeros(sum(sizes))))
    return weights, bias - mean @ weights


def label_log_prior(targets: Tensor, is_sampled: Tensor) -> Tensor:
    """From the classes' shares among the texts that were drawn at random, smoothed.

    If all of a class's texts were picked, their number is used, so that its prior doesn't
    collapse. A class that has only a description is taken to be as common as the rarest other one.
    """
    counts, is_labelled = targets[is_sampled].sum(0), targets.any(0)
    if counts.any():
        counts = counts.where(counts > 0, targets.sum(0).clamp(max=counts.max()))
    if is_labelled.any():
        counts = counts.where(is_labelled, counts[is_labelled].min())
    smoothed = counts + PSEUDO_COUNT
    return (smoothed / smoothed.mean()).log()


def best_shift(logits: Tensor, labels: Tensor) -> Tensor:
    """The change of bias that maximises a smoothed macro-F1. Few texts move it only a little."""
    truth = torch.nn.functional.one_hot(labels, logits.shape[1]).double()
    is_present = truth.any(0)

    def loss(shift: Tensor) -> Tensor:
        chosen = (F1_SHARPNESS * (logits + shift)).softmax(1)
        f1 = 2 * (chosen * truth).sum(0)[is_present] / (chosen + truth).sum(0)[is_present]
        return shift.square().sum() / len(labels) - f1.mean()

    return minimise(loss, torch.zeros(logits.shape[1]).double())
