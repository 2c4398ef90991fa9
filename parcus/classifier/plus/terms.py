"""Fits the three terms of parcus-plus: two kinds of concept, and the sentence term.

Each starts from a closed form on whitened vectors. Those that learn from the labels then take a
few gradient steps. One set of constants serves all data, and was chosen on validation texts.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus._utils.lbfgs import minimise
from parcus.classifier.likelihood import base_rate_logit
from parcus.classifier.plus.model import BLOCK_TOKENS, ParcusPlus, has_vector, pieces, sums
from parcus.classifier.plus.training_set import TrainingSet
from parcus.models.texts import Texts

DESCRIPTION_WEIGHT = 2.0  # a trusted description counts as this many labelled texts of its class
STEPS = 10  # of L-BFGS. Multilabel data needs them, and more would only be slower


@dataclass(frozen=True)
class PlusSettings:
    """What the ablations change."""

    shrinkage: float = 5.0  # λ, in mean variances: few tokens give a poor covariance
    length_discount: float = 0.75  # each token of an n-token highlight counts n ** -this
    sharpness: float = 1.0  # of the gate; 0 pools to the mean
    knee: float = 5.0  # the match, in standard deviations, at which the gate is half open
    use_highlights: bool = True
    use_sentence: bool = True
    held_out: bool = True  # weigh the terms on texts that they weren't fitted on


DEFAULTS = PlusSettings()

# The concepts: one for each class from its labels, and one more where it has highlights.

CONCEPT_SCALE, CONCEPT_DEVIATION = 1.5, 3.5  # see `_refine`
MOST_TOKENS = 20_000  # that `_refine` sees, for speed: longer texts are thinned out evenly


class Moments(NamedTuple):
    """Sums over some texts' token directions: all that the closed forms need."""

    tokens: Tensor
    total: Tensor
    gram: Tensor
    plain_count: Tensor  # of the tokens without a highlight
    plain: Tensor
    highlighted_count: Tensor  # for each class, with long highlights discounted
    highlighted: Tensor
    class_size: Tensor
    class_total: Tensor  # for each class, of its texts' mean directions

    def __add__(self, other: "Moments") -> "Moments":  # type: ignore[override]
        return Moments(*map(torch.add, self, other))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(*map(torch.sub, self, other))


class ConceptFitter:
    """Makes the `model`, and sets its prototypes from any part of the texts."""

    def __init__(self, data: TrainingSet, settings: PlusSettings) -> None:
        self.data, self.settings = data, settings
        texts, classes = data.texts, data.targets.shape[1]
        self.highlights = data.usable_highlights() & settings.use_highlights
        self.highlight_counts = sums(texts, self.highlights.float()).double()  # texts × classes
        self.has_highlights = self.highlights.any(0)  # for each class
        concepts = classes + int(self.has_highlights.sum())
        self.model = ParcusPlus(texts.dimensions, classes, concepts).eval()
        self.model.rescales.fill_(1)
        self.model.knee.fill_(settings.knee)
        self.model.sharpness.fill_(settings.sharpness)
        usual_texts = texts if len(texts.rows) else data.descriptions
        self.model.usual_length.fill_(max(1, len(usual_texts.rows) / len(usual_texts)))
        self.model.centre.copy_(_mean_token(texts, data.descriptions))

        stride = math.ceil(len(texts.rows) / MOST_TOKENS) or 1
        positions = torch.arange(len(texts.rows)) - texts.starts[texts.text_index]
        self._thinned = texts.keep(positions % stride == 0)
        self._thinned_directions = self._directions(self._thinned.vectors)
        self._described = self._description_directions()

    def moments(self, indices: Tensor) -> Moments:
        """Of these texts."""
        classes, dimensions = self.model.sentence.shape
        shapes = [(), (dimensions,), (dimensions,) * 2, (), (dimensions,)]
        shapes += [(classes,), (classes, dimensions)] * 2
        zero = Moments(*(torch.zeros(shape, dtype=torch.float64) for shape in shapes))
        return sum(self._block_moments(indices), zero)

    def description_moments(self) -> Moments:
        """Descriptions count as plain tokens, so that the first few texts don't set the scale."""
        directions = self._directions(self.data.descriptions.vectors).double()
        count, total = has_vector(directions).sum().double(), directions.sum(0)
        zero, gram = self.moments(torch.arange(0)), directions.T @ directions
        return zero._replace(tokens=count, total=total, gram=gram, plain_count=count, plain=total)

    def fit(self, moments: Moments, sample_weight: Tensor) -> None:
        """`moments` are those of the descriptions, and of the texts that have a `sample_weight`."""
        count = moments.tokens.clamp(min=1)
        mean = moments.total / count
        covariance = moments.gram / count - torch.outer(mean, mean)
        if moments.tokens < 2:  # a fold can leave a single word
            covariance = torch.eye(len(mean)).double() / len(mean)
        white = _whitener(covariance, self.settings.shrinkage)
        plain = moments.plain / moments.plain_count.clamp(min=1)
        description_weight = DESCRIPTION_WEIGHT * self.data.description_trust(sample_weight)
        start = self._label_contrasts(moments, white, description_weight)
        prototypes = self._from_labels(start, white, covariance, plain, sample_weight)

        # Fisher's discriminant between a class's highlighted tokens and all plain ones.
        highlighted = moments.highlighted / moments.highlighted_count.clamp(min=1e-9)[:, None]
        discriminants = (highlighted - plain)[self.has_highlights] @ white @ white.T
        prototypes = torch.cat([prototypes, discriminants / _deviation(discriminants, covariance)])
        self.model.prototypes.copy_(prototypes)
        self.model.resting.copy_(prototypes @ plain)

    def _label_contrasts(
        self, moments: Moments, white: Tensor, description_weight: Tensor
    ) -> Tensor:
        """For each class, a whitened direction between its texts and its description."""
        has_texts = moments.class_size[:, None] > 1e-9
        sizes = moments.class_size[:, None].where(has_texts, 0)
        class_means = (moments.class_total / sizes).where(has_texts, 0)
        contrasts = class_means - class_means.sum(0) / has_texts.sum().clamp(min=2)
        from_texts = sizes.sqrt() / 2 * F.normalize(contrasts @ white)
        return from_texts + description_weight[:, None] * F.normalize(self._described @ white)

    def _from_labels(
        self, start: Tensor, white: Tensor, covariance: Tensor, plain: Tensor, sample_weight: Tensor
    ) -> Tensor:
        """Turns the directions in `start` towards the words that decide the labels."""
        # In these units, a row of length 1 moves a usual token's match by about 1 at most.
        white = white / (covariance @ white * white).sum().clamp(min=1e-12).sqrt()
        start = start / _deviation(start @ white.T, covariance)
        texts = self._thinned

        def logits_of(rows: Tensor) -> Tensor:
            prototypes = rows @ white.T
            matches = self._thinned_directions @ prototypes.float().T - (prototypes @ plain).float()
            parts = self.model.gated(matches, texts.text_index, texts.lengths, partial(sums, texts))
            return CONCEPT_SCALE * sums(texts, parts).double()

        return _refine(logits_of, start, CONCEPT_DEVIATION, self.data, sample_weight) @ white.T

    def _directions(self, x: Tensor) -> Tensor:
        """Centred unit vectors. A placeholder stays zero."""
        return F.normalize(x - self.model.centre.float()).where(has_vector(x), 0)

    def _description_directions(self) -> Tensor:
        """Each description's mean token, without what they all share."""
        descriptions, is_described = self.data.descriptions, self.data.is_described[:, None]
        means = F.normalize(sums(descriptions, self._directions(descriptions.vectors)))
        if is_described.sum() > 1:
            means -= means.sum(0) / is_described.sum()
        return means.where(is_described, 0).double()

    def _block_moments(self, indices: Tensor) -> Iterator[Moments]:
        if not len(indices):
            return
        texts, sample_weight = self.data.texts, self.data.sample_weight
        numbered = replace(texts, ids=torch.arange(len(texts.rows)))  # to find each token's marks
        discounts = self.highlight_counts.clamp(min=1) ** -self.settings.length_discount
        for where, block in numbered.select(indices).blocks(BLOCK_TOKENS):
            rows = indices[where]
            text_index, highlights = rows[block.text_index], self.highlights[block.ids]
            directions = self._directions(block.vectors)
            weights = sample_weight[text_index, None].where(has_vector(directions), 0)
            plain = weights.where(~highlights.any(1, keepdim=True), 0)
            highlighted = (weights * discounts[text_index]).where(highlights, 0)
            targets = self.data.targets[rows] * sample_weight[rows, None]
            moments = Moments(
                tokens=has_vector(directions).sum(),
                total=directions.sum(0),
                gram=directions.T @ directions,
                plain_count=plain.sum(),
                plain=(plain.float().T @ directions)[0],
                highlighted_count=highlighted.sum(0),
                highlighted=highlighted.float().T @ directions,
                class_size=targets.sum(0),
                class_total=targets.float().T @ F.normalize(block.sum(directions)),
            )
            yield Moments(*(part.double() for part in moments))


def _mean_token(texts: Texts, descriptions: Texts) -> Tensor:
    """Without the placeholders."""
    total, count = torch.zeros(texts.dimensions, dtype=torch.float64), 0
    for _, vectors in chain(pieces(texts), pieces(descriptions)):
        total += vectors.sum(0)
        count += int(has_vector(vectors).sum())
    return total / max(count, 1)


def _deviation(prototypes: Tensor, covariance: Tensor) -> Tensor:
    """Of the tokens' matches with each prototype."""
    return (prototypes @ covariance * prototypes).sum(1, keepdim=True).clamp(min=1e-18).sqrt()


# The sentence term: a direction for each class among the texts' mean vectors.

SENTENCE_SCALE, SENTENCE_DEVIATION = 8.0, 0.4  # see `_refine`
SENTENCE_SHRINKAGE = 3000.0  # further λ, divided by the number of texts, which is small
PSEUDO_LABELS = 3.0  # per labelled text. More would outweigh the labels
PSEUDO_LABEL_SCALE = 20.0  # logits per unit of cosine
ROUNDS = 6  # of pseudo-labelling: after this many, the labels hardly change
EVENNESS_POWER = 4  # so that a pool of 60:40 keeps 40% of its weight, and one of 90:10 none


class SentenceTerm(NamedTuple):
    centre: Tensor
    directions: Tensor
    class_means: Tensor  # at unit length: what is familiar

    def scores(self, sentences: Tensor) -> Tensor:
        """Texts × classes, from the texts' sentence vectors."""
        return F.normalize(sentences - self.centre) @ self.directions.T


def fit_sentence(
    data: TrainingSet, sample_weight: Tensor, settings: PlusSettings = DEFAULTS
) -> SentenceTerm:
    """A class starts at the mean of its texts, its description and its pseudo-labelled texts."""
    targets = data.targets * sample_weight[:, None]
    description_weight = DESCRIPTION_WEIGHT * data.description_trust(sample_weight)
    centre = _sentence_centre(data, sample_weight, description_weight)
    white = _sentence_whitener(data, centre, sample_weight, settings.shrinkage)
    labelled = F.normalize((data.sentences - centre) @ white)
    unlabelled = F.normalize((data.unlabelled - centre) @ white)
    descriptions = F.normalize(data.description_directions @ white)
    known = targets.T @ labelled + description_weight[:, None] * descriptions

    start = F.normalize(known)
    capacity = PSEUDO_LABELS * (targets.sum(0) + description_weight)
    pseudo_labels = unlabelled.new_zeros(len(unlabelled), len(capacity))
    for _ in range(ROUNDS if len(unlabelled) else 0):
        pseudo_labels = _pseudo_labels(unlabelled @ start.T, capacity)
        start = F.normalize(known + pseudo_labels.T @ unlabelled)

    x = SENTENCE_SCALE * F.normalize(data.sentences - centre) @ white
    directions = _refine(lambda rows: x @ rows.T, start, SENTENCE_DEVIATION, data, sample_weight)
    if not settings.use_sentence:
        directions = torch.zeros_like(directions)
    class_totals = targets.T @ data.sentences + pseudo_labels.T @ data.unlabelled
    class_totals += description_weight[:, None] * data.description_vectors / 2
    return SentenceTerm(centre, directions @ white.T, F.normalize(class_totals))


def _sentence_centre(
    data: TrainingSet, sample_weight: Tensor, description_weight: Tensor
) -> Tensor:
    """The mean text. All descriptions together count as one of them does in its class."""
    balanced = data.likelihood.balanced(data.targets, sample_weight)
    described = description_weight / data.is_described.sum().clamp(min=1)
    total = balanced @ data.sentences + described @ data.description_stand_ins
    return total / (balanced.sum() + described.sum()).clamp(min=1e-9)


def _pseudo_labels(cosines: Tensor, capacity: Tensor) -> Tensor:
    """Soft labels, texts × classes, that add up to each class's `capacity` at most.

    Where one class takes most of the texts, the others would get its outliers, and grow at its
    cost. So the capacity shrinks with the evenness of the predicted classes.
    """
    texts, classes = cosines.shape
    largest_share = cosines.argmax(1).bincount().max() / texts
    evenness = (1 - largest_share) / (1 - 1 / max(classes, 2))
    soft_labels = (PSEUDO_LABEL_SCALE * cosines).softmax(1)
    capacity = capacity * evenness**EVENNESS_POWER
    return soft_labels * (capacity / soft_labels.sum(0).clamp(min=1e-9)).clamp(max=1)


def _sentence_whitener(
    data: TrainingSet, centre: Tensor, sample_weight: Tensor, shrinkage: float
) -> Tensor:
    """From how the texts vary within their classes."""
    x, targets = F.normalize(data.sentences - centre), data.targets * sample_weight[:, None]
    class_means = targets.T @ x / targets.sum(0).clamp(min=1e-9)[:, None]
    expected = data.targets @ class_means / data.targets.sum(1, keepdim=True).clamp(min=1)
    balanced = data.likelihood.balanced(data.targets, sample_weight)
    residuals = (x - expected) * balanced.sqrt()[:, None]
    texts = max(1, int((sample_weight > 0).sum()))
    white = _whitener(residuals.T @ residuals / texts, shrinkage + SENTENCE_SHRINKAGE / texts)
    return white / white.square().sum(1).mean().sqrt()


# The two steps that all terms share.


def _whitener(covariance: Tensor, shrinkage: float) -> Tensor:
    """W with W Wᵀ = (Σ + λI)⁻¹: it shrinks the directions in which everything varies."""
    identity = torch.eye(len(covariance), dtype=covariance.dtype)
    added = (shrinkage * covariance.diagonal().mean()).clamp(min=1e-9)
    upper = torch.linalg.cholesky(covariance + added * identity, upper=True)
    return torch.linalg.solve_triangular(upper, identity, upper=True)


def _refine(
    logits_of: Callable[[Tensor], Tensor],
    start: Tensor,
    deviation: float,
    data: TrainingSet,
    sample_weight: Tensor,
) -> Tensor:
    """Moves the rows of `start` to fit the labels, under a Gaussian prior that is centred on it.

    A term's scale turns its values into logits, and `deviation` is the prior's standard deviation.
    """
    if not sample_weight.any():
        return start
    weights = data.likelihood.balanced(data.targets, sample_weight)
    offset = base_rate_logit(data.targets, weights) - logits_of(start).mean()

    def loss(x: Tensor) -> Tensor:
        bias, change = x[0], x[1:].view_as(start)
        logits = logits_of(start + deviation * change) + offset + bias
        cross_entropy = data.likelihood.cross_entropy(logits, data.targets)
        return weights @ cross_entropy + change.square().sum() / 2

    best = minimise(loss, start.new_zeros(1 + start.numel()), STEPS)
    return start + deviation * best[1:].view_as(start)
