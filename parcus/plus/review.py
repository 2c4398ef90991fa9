"""Which predictions to hand to a person, judged by how the held-out texts fared."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import stats
from torch import Tensor

UNFAMILIAR = 0.1
SLACK = 0.02  # a promise is that the accuracy falls no further short, with 90% confidence


class Bar(NamedTuple):
    """What a text must reach to pass without review."""

    confidence: float
    closeness: float
    is_promised: bool

    def is_reached(self, confidence: Tensor, closeness: Tensor) -> Tensor:
        return (confidence >= self.confidence) & (closeness >= self.closeness)


class Record(NamedTuple):
    means: Tensor  # of each class's sentence vectors
    closeness: Tensor  # each held-out text's, to the nearest of them
    confidence: Tensor
    right: Tensor

    @classmethod
    def empty(cls, dimensions: int) -> Self:
        """Of a model that was never tried on held-out texts."""
        return cls(torch.zeros(1, dimensions).double(), *torch.zeros(3, 0).double())

    def familiarity(self, closeness: Tensor) -> Tensor:
        """The share of held-out texts that lay further from every class."""
        return torch.from_numpy(np.interp(closeness, *self._curve()))

    def bar(self, accuracy: float) -> Bar:
        """The lowest confidence above which the familiar held-out texts kept that accuracy."""
        knots, shares = self._curve()
        nearest = float(np.interp(UNFAMILIAR, shares, knots))
        judged = self.closeness[: len(self.right)] >= nearest
        confidence, order = self.confidence[judged].sort(descending=True)
        hits = self.right[judged][order].cumsum(0).numpy()
        passed = np.arange(1, len(hits) + 1)
        at_worst = stats.beta.ppf(0.1, hits, passed - hits + 1)
        kept = np.flatnonzero((hits / passed >= accuracy) & (at_worst >= accuracy - SLACK))
        if not len(kept):
            return Bar(accuracy, nearest, False)
        return Bar(confidence[kept[-1]].item(), nearest, True)

    def _curve(self) -> tuple[np.ndarray, np.ndarray]:
        """A new text is as likely to fall in any of the gaps that the held-out texts leave."""
        known = self.closeness.sort().values.numpy()
        margin = max(2 * known.std(), 1e-3) if len(known) else 0
        knots = np.r_[known[0] - margin, known, known[-1] + margin] if len(known) else np.r_[-2, -1]
        return knots, np.linspace(0, 1, len(knots))


def closeness(sentences: Tensor, means: Tensor) -> Tensor:
    """The cosine with the nearest class."""
    return (sentences @ means.T).amax(1)


def confidence(probabilities: Tensor, several: bool) -> Tensor:
    """The probability that the whole answer is right."""
    if several:
        return probabilities.maximum(1 - probabilities).log().sum(1).exp()
    return probabilities.amax(1)


def decisions(probabilities: Tensor, several: bool) -> Tensor:
    """Texts × classes: true or false."""
    if several:
        return probabilities > 0.5
    return torch.arange(probabilities.shape[1]) == probabilities.argmax(1, keepdim=True)
