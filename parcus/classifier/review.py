"""Which predictions to send to a person, judged by the results on held-out texts."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import stats
from torch import Tensor

UNFAMILIAR = 0.1  # the share of ordinary texts that we accept to treat as out of scope
SLACK, RISK = 0.02, 0.1  # a promise may fall this far short, with this probability
# Beside one answer that most texts have, a class this rare could be missed whole at 95% accuracy.
DOMINANT, RARE = 0.5, 0.1
RARE_RECALL = 0.8  # so such a class gets this recall, unless the user asks for another


class Thresholds(NamedTuple):
    """What a text must reach to pass without review."""

    confidence: float
    closeness: float
    is_promised: bool

    def are_reached(self, confidence: Tensor, closeness: Tensor) -> Tensor:
        return (confidence >= self.confidence) & (closeness >= self.closeness)


class Watch(NamedTuple):
    """A text that isn't predicted to have this class still needs review from this probability."""

    column: int
    probability: float
    wanted: float  # the recall that was asked for
    shown: float  # the recall that the held-out texts show


class HeldOut(NamedTuple):
    """The results on the training texts, from models that hadn't seen them."""

    means: Tensor  # of each class's sentence vectors
    closeness: Tensor  # each text's cosine with the nearest mean. Unlabelled texts may follow
    confidence: Tensor
    right: Tensor
    # Texts × classes: a true class's probability, and -1 elsewhere. Older models have no rows.
    true_probabilities: Tensor

    @classmethod
    def empty(cls, dimensions: int) -> Self:
        """For a model that was never tested on held-out texts."""
        nothing = torch.zeros(0).double()
        return cls(torch.zeros(1, dimensions).double(), nothing, nothing, nothing, nothing[:, None])

    def familiarity(self, closeness: Tensor) -> Tensor:
        """The share of held-out texts that were further from every class."""
        return torch.from_numpy(np.interp(closeness, *self._curve()))

    def thresholds(self, accuracy: float) -> Thresholds:
        """The lowest confidence at which the familiar held-out texts showed that accuracy.

        If there is none, the threshold is the accuracy itself, or that of the highest accuracy
        that they do show. So asking for less never passes fewer texts.
        """
        knots, shares = self._curve()
        nearest = float(np.interp(UNFAMILIAR, shares, knots))
        is_familiar = self.closeness[: len(self.right)] >= nearest
        confidence, order = self.confidence[is_familiar].sort(descending=True)
        hits = self.right[is_familiar][order].cumsum(0).numpy()
        shown = _share_shown(hits, np.arange(1, len(hits) + 1))  # down to each confidence
        promised = np.flatnonzero(shown >= accuracy)
        if len(promised):
            return Thresholds(confidence[promised[-1]].item(), nearest, True)
        strictest = confidence[np.flatnonzero(shown == shown.max())[-1]].item() if len(shown) else 0
        return Thresholds(max(accuracy, strictest), nearest, False)

    def watches(self, recall: Mapping[int, float]) -> list[Watch]:
        """For each class in `recall` and each rare class, the highest threshold with that recall.

        If the held-out texts show it at none, the threshold is half of their lowest probability, or
        of the class's share. Without that margin, validation texts missed the default recall.
        """
        truth = self.true_probabilities >= 0
        shares = (truth.sum(0) + 1) / (len(truth) + 2)
        wanted = dict(recall)
        if len(truth) and truth.unique(dim=0, return_counts=True)[1].max() > DOMINANT * len(truth):
            wanted = dict.fromkeys(np.flatnonzero(shares < RARE).tolist(), RARE_RECALL) | wanted
        watches = []
        for column, target in wanted.items():
            if not len(truth):
                watches.append(Watch(column, 1 - target, target, 0))
                continue
            own = self.true_probabilities[truth[:, column], column].sort(descending=True).values
            shown = _share_shown(np.arange(1, len(own) + 1), np.full(len(own), len(own)))
            if len(enough := np.flatnonzero(shown >= target)):
                watches.append(Watch(column, own[enough[0]].item(), target, shown[enough[0]]))
            else:
                lowest = min([shares[column].item(), *own.tolist()]) / 2
                watches.append(Watch(column, lowest, target, shown.max(initial=0)))
        return watches

    def _curve(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """A new text is equally likely to fall into each gap between the held-out texts."""
        known = self.closeness.sort().values.numpy()
        knots = np.array([-2.0, -1.0])  # below every cosine
        if len(known):
            margin = max(2 * known.std(), 1e-3)
            knots = np.r_[known[0] - margin, known, known[-1] + margin]
        return knots, np.linspace(0, 1, len(knots))


def _share_shown(hits: NDArray[np.number], trials: NDArray[np.number]) -> NDArray[np.float64]:
    """The share of hits that can be promised, from Clopper and Pearson's lower bound."""
    lower_bound = np.nan_to_num(stats.beta.ppf(RISK, hits, trials - hits + 1))
    return np.minimum(hits / trials, lower_bound + SLACK)


def closeness(sentences: Tensor, means: Tensor) -> Tensor:
    """The cosine with the nearest class."""
    return (sentences @ means.T).amax(1)
