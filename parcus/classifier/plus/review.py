"""Which predictions to hand to a person, judged by how the held-out texts fared."""

from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import stats
from torch import Tensor

from parcus.classifier.plus.settings import RISK, SLACK, UNFAMILIAR


class Thresholds(NamedTuple):
    """What a text must reach to pass without review."""

    confidence: float
    closeness: float
    is_promised: bool

    def are_reached(self, confidence: Tensor, closeness: Tensor) -> Tensor:
        return (confidence >= self.confidence) & (closeness >= self.closeness)


class HeldOut(NamedTuple):
    """How the training texts fared while the model hadn't seen them."""

    means: Tensor  # of each class's sentence vectors
    closeness: Tensor  # each text's, to the nearest of them. Unlabelled texts may follow
    confidence: Tensor
    right: Tensor

    @classmethod
    def empty(cls, dimensions: int) -> Self:
        """Of a model that was never tried on held-out texts."""
        return cls(torch.zeros(1, dimensions).double(), *torch.zeros(3, 0).double())

    def familiarity(self, closeness: Tensor) -> Tensor:
        """The share of held-out texts that lay further from every class."""
        return torch.from_numpy(np.interp(closeness, *self._curve()))

    def thresholds(self, accuracy: float) -> Thresholds:
        """The lowest confidence at which the familiar held-out texts showed that accuracy.

        Where they show it at none, the confidence is the accuracy itself, or the threshold of the
        highest accuracy that they do show. So a lower demand never passes fewer texts.
        """
        knots, shares = self._curve()
        nearest = float(np.interp(UNFAMILIAR, shares, knots))
        is_familiar = self.closeness[: len(self.right)] >= nearest
        confidence, order = self.confidence[is_familiar].sort(descending=True)
        hits = self.right[is_familiar][order].cumsum(0).numpy()
        passed = np.arange(1, len(hits) + 1)
        at_worst = np.nan_to_num(stats.beta.ppf(RISK, hits, passed - hits + 1))
        shown = np.minimum(hits / passed, at_worst + SLACK)  # the accuracy down to each confidence
        promised = np.flatnonzero(shown >= accuracy)
        if len(promised):
            return Thresholds(confidence[promised[-1]].item(), nearest, True)
        strictest = confidence[np.flatnonzero(shown == shown.max())[-1]].item() if len(shown) else 0
        return Thresholds(max(accuracy, strictest), nearest, False)

    def _curve(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """A new text is as likely to fall in any of the gaps that the held-out texts leave."""
        known = self.closeness.sort().values.numpy()
        knots = np.array([-2.0, -1.0])  # below every cosine
        if len(known):
            margin = max(2 * known.std(), 1e-3)
            knots = np.r_[known[0] - margin, known, known[-1] + margin]
        return knots, np.linspace(0, 1, len(knots))


def closeness(sentences: Tensor, means: Tensor) -> Tensor:
    """The cosine with the nearest class."""
    return (sentences @ means.T).amax(1)
