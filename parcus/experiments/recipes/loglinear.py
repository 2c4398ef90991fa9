"""A log-linear classifier whose weights must also explain the highlights.

After Zaidan and Eisner 2008. docs/method.md says which details are our own choices.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer
from torch import Tensor
from torch.nn import functional as F

from parcus._utils.lbfgs import minimise
from parcus.data.benchmark import Benchmark
from parcus.data.example import Example
from parcus.data.spouse import SPOUSE
from parcus.experiments.recipes.bags_of_words import TOKEN, choose
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of, texts_of

SHARPNESS = 10
FIRST, PLAIN, AT_PUNCTUATION = range(3)  # the kinds of step from one word to the next


class Words(NamedTuple):
    """All highlighted training texts, end to end."""

    ids: Tensor
    signs: Tensor  # of each word's text: 1 for the positive class, else -1
    inside: Tensor  # 1 in a highlight
    steps: Tensor

    @classmethod
    def of(cls, examples: Sequence[Example], vocabulary: dict[str, int]) -> Self:
        columns = []
        for example in (example for example in examples if example.highlights):
            after_word = True
            for place, match in enumerate(re.finditer(TOKEN, example.text)):
                is_word = match[0][0].isalnum()
                step = FIRST if not place else PLAIN if is_word and after_word else AT_PUNCTUATION
                inside = any(a < match.end() and match.start() < b for a, b in example.highlights)
                word = vocabulary.get(match[0].lower(), len(vocabulary))
                columns.append((word, 2 * example.label - 1, inside, step))
                after_word = is_word
        return cls(*torch.tensor(columns, dtype=torch.long).view(-1, 4).T)


def tag_scores(words: Words, theta: Tensor, phi: Tensor) -> Tensor:
    """The CRF's log-potentials: the previous word's tag × this word's × words.

    `phi` holds the weights of relevance and anti-relevance, then those of the transitions.
    """
    support = torch.stack([-theta, theta])  # for a negative text, and for a positive one
    relevance = phi[0] * _hinge(support, SHARPNESS) + phi[1] * _hinge(support, -SHARPNESS)
    inside = relevance[(words.signs + 1) // 2, words.ids]
    plain, punctuation = phi[2:].view(2, 2, 2)
    from_outside = plain[:1].expand(2, 2)  # equal rows cut the chain between two texts
    transitions = torch.stack([from_outside, plain, plain + punctuation], dim=-1)
    return transitions.index_select(2, words.steps) + torch.stack([0 * inside, inside])


def log_partition(scores: Tensor) -> Tensor:
    """log Z: a product of 2 × 2 matrices, taken pair by pair so that no loop is over words."""
    matrices, log_scale = scores.exp(), scores.new_zeros(())
    while matrices.shape[-1] > 1:
        left, right, odd_one = matrices[..., :-1:2], matrices[..., 1::2], matrices[..., -1:]
        products = left[:, :1] * right[:1] + left[:, 1:] * right[1:]
        scales = products.detach().sum((0, 1))
        log_scale = log_scale + scales.log().sum()
        leftover = [odd_one] if matrices.shape[-1] % 2 else []
        matrices = torch.cat([products / scales, *leftover], dim=-1)
    return matrices[0].sum().log() + log_scale


def highlights_log_likelihood(words: Words, theta: Tensor, phi: Tensor) -> Tensor:
    scores = tag_scores(words, theta, phi)
    observed = scores[words.inside.roll(1), words.inside, torch.arange(len(words.ids))]
    return observed.sum() - log_partition(scores)


def _hinge(support: Tensor, sharpness: float) -> Tensor:
    """B_s: a soft hinge through the origin, which keeps the side that has the sign of s."""
    return (F.softplus(sharpness * support) - math.log(2)) / sharpness


def _maximise(objective: Callable[[Tensor], Tensor], start: Tensor, steps: int) -> Tensor:
    return minimise(lambda weights: -objective(weights), start, steps)


class Classifier(NamedTuple):
    theta: Tensor  # one weight per word, then the bias

    def decision_function(self, presence: csr_matrix) -> NDArray[np.float64]:
        return presence @ self.theta[:-1].numpy() + self.theta[-1].item()


@dataclass(frozen=True)
class LogLinear(Recipe):
    uses_encoder: ClassVar[bool] = False
    variances: tuple[float, ...] = (0.1, 1)  # of the prior on θ
    highlight_weights: tuple[float, ...] = (1 / 300, 1 / 30)  # C
    rounds: int = 2
    steps: int = 20

    def sizes(self, benchmark: Benchmark, asked: Sequence[int] | None) -> Sequence[int]:
        """It needs two classes, and highlights for both, which SPOUSE lacks."""
        suits = len(benchmark.classes) == 2 and benchmark.title != SPOUSE.title
        return (asked or benchmark.sizes) if suits else []

    def probe(self, trial: Trial) -> Outcome:
        signed = [replace(example, label=min(example.label, 1)) for example in trial.parts.train]
        brief = replace(self, variances=self.variances[:1], steps=3)
        brief = replace(brief, highlight_weights=self.highlight_weights[-1:])
        counter, models = brief.fit(signed)
        presence = counter.transform(texts_of(trial.parts.test))
        return Outcome(logits=torch.tensor(models[0].decision_function(presence)))

    def run(self, trial: Trial) -> Outcome:
        counter, models = self.fit(trial.parts.train)
        grid = product(self.variances, self.highlight_weights)
        configs = [{"variance": variance, "highlight_weight": c} for variance, c in grid]
        return choose(trial, configs, models, counter.transform)

    def fit(self, train: Sequence[Example]) -> tuple[CountVectorizer, list[Classifier]]:
        counter = CountVectorizer(token_pattern=TOKEN, binary=True)
        presence = counter.fit_transform(texts_of(train)).toarray()
        x = torch.tensor(np.column_stack([presence, np.ones(len(train))]))
        signs = 2 * labels_of(train) - 1
        words = Words.of(train, counter.vocabulary_)
        grid = product(self.variances, self.highlight_weights)
        return counter, [self._fit_one(x, signs, words, *config) for config in grid]

    def _fit_one(
        self, x: Tensor, signs: Tensor, words: Words, variance: float, c: float
    ) -> Classifier:
        def labels(theta: Tensor) -> Tensor:
            return F.logsigmoid(signs * (x @ theta)).sum() - theta.square().sum() / (2 * variance)

        def highlights(theta: Tensor, phi: Tensor) -> Tensor:
            return highlights_log_likelihood(words, theta, phi) - phi.square().sum() / 2

        def alternate(theta: Tensor, phi: Tensor, free: Tensor) -> tuple[Tensor, Tensor]:
            start = phi
            phi = _maximise(lambda new: highlights(theta, new.where(free, start)), phi, self.steps)
            theta = _maximise(lambda new: labels(new) + c * highlights(new, phi), theta, self.steps)
            return theta, phi

        theta = _maximise(labels, x.new_zeros(x.shape[1]), 5 * self.steps)
        is_transition = torch.arange(10) >= 2
        phi = (~is_transition).double()
        for turn in range(self.rounds if c and len(words.ids) else 0):
            # The first θ knows too little to say what a highlight means, so relevance stays at 1.
            theta, phi = alternate(theta, phi, free=is_transition | (turn > 0))
        return Classifier(theta)
