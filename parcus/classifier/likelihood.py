"""From logits to probabilities and decisions: for single-label and multilabel data."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F


class Softmax:
    """A text has exactly one class. All tensors are texts × classes, or have one value per text."""

    multilabel: ClassVar[bool] = False

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(1)

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        return -(targets * logits.log_softmax(1)).sum(1)

    def decisions(self, probabilities: Tensor) -> Tensor:
        return torch.arange(probabilities.shape[1]) == probabilities.argmax(1, keepdim=True)

    def confidence(self, probabilities: Tensor) -> Tensor:
        """The probability that the whole answer is right."""
        return probabilities.amax(1)

    def balanced(self, targets: Tensor, sample_weight: Tensor) -> Tensor:
        """The texts' weights, changed so that all classes count the same."""
        if not sample_weight.any():
            return sample_weight
        class_totals = targets @ (sample_weight @ targets)
        weights = sample_weight / class_totals.clamp(min=1e-12)
        return weights * sample_weight.sum() / weights.sum()


class Sigmoids:
    """Each class is a yes-or-no question of its own."""

    multilabel: ClassVar[bool] = True

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)

    def decisions(self, probabilities: Tensor) -> Tensor:
        return probabilities > 0.5

    def confidence(self, probabilities: Tensor) -> Tensor:
        return probabilities.maximum(1 - probabilities).log().sum(1).exp()

    def balanced(self, targets: Tensor, sample_weight: Tensor) -> Tensor:
        return sample_weight


Likelihood = Softmax | Sigmoids


def likelihood_for(multilabel: bool) -> Likelihood:
    return Sigmoids() if multilabel else Softmax()


def base_rate_logit(targets: Tensor, sample_weight: Tensor) -> Tensor:
    """Of a yes, over all texts and classes. In multilabel data, most answers are no."""
    share = (sample_weight @ targets).mean() / sample_weight.sum()
    return share.clamp(1e-3, 1 - 1e-3).logit()
