"""The concepts: one for each class from its labels, and one more where it has highlights."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.classifier.plus.model import BLOCK_TOKENS, ParcusPlus, has_vector, sums
from parcus.classifier.plus.optimising import refine, whitener
from parcus.classifier.plus.settings import PlusSettings
from parcus.classifier.plus.training_set import TrainingSet
from parcus.models.texts import Texts

INFORMATIVE_SHARE = 0.1  # of a text's tokens are taken to matter, where no highlights say how many
# In `refine`: the logits per unit of this term, and the prior's standard deviation.
CONCEPT_SCALE, CONCEPT_DEVIATION = 1.5, 3.5
MOST_TOKENS = 20_000  # that `refine` sees, for speed: longer texts are thinned out evenly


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
        usual_texts = texts if len(texts.rows) else data.descriptions
        self.model.centre.copy_(_mean_token(usual_texts))
        self._set_gates(usual_texts)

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

    def fit(self, moments: Moments, sample_weight: Tensor, description_weight: Tensor) -> None:
        """`moments` are those of the texts that have a `sample_weight`."""
        count = moments.tokens.clamp(min=1)
        mean = moments.total / count
        covariance = moments.gram / count - torch.outer(mean, mean)
        if moments.tokens < 2:  # then there are only descriptions
            covariance = torch.eye(len(mean)).double() / len(mean)
        plain = moments.plain / moments.plain_count.clamp(min=1)
        prototypes = self._from_labels(
            moments, covariance, plain, sample_weight, description_weight
        )
        if self.has_highlights.any():
            prototypes = torch.cat([prototypes, self._from_highlights(moments, covariance, plain)])
        self.model.prototypes.copy_(prototypes)
        self.model.resting.copy_(prototypes @ plain)

    def _from_highlights(self, moments: Moments, covariance: Tensor, plain: Tensor) -> Tensor:
        """Fisher's discriminant between a class's highlighted tokens and all plain ones."""
        evidence = 1 + int(self.highlights.sum()) / self.settings.half_shrinkage_at
        white = whitener(covariance, self.settings.shrinkage / evidence)
        highlighted = moments.highlighted / moments.highlighted_count.clamp(min=1e-9)[:, None]
        prototypes = (highlighted - plain)[self.has_highlights] @ white @ white.T
        return prototypes / _deviation(prototypes, covariance)

    def _from_labels(
        self,
        moments: Moments,
        covariance: Tensor,
        plain: Tensor,
        sample_weight: Tensor,
        description_weight: Tensor,
    ) -> Tensor:
        """Starts between a class's texts and its description, and learns which words decide."""
        white = whitener(covariance, self.settings.shrinkage)
        has_texts = moments.class_size[:, None] > 1e-9
        sizes = moments.class_size[:, None].where(has_texts, 0)
        class_means = (moments.class_total / sizes).where(has_texts, 0)
        contrasts = class_means - class_means.sum(0) / has_texts.sum().clamp(min=2)
        start = sizes.sqrt() / 2 * F.normalize(contrasts @ white)
        start += description_weight[:, None] * F.normalize(self._described @ white)

        # In these units, a row of length 1 moves a usual token's match by about 1 at most.
        white = white / (covariance @ white * white).sum().clamp(min=1e-12).sqrt()
        start = start / _deviation(start @ white.T, covariance)
        texts = self._thinned

        def logits_of(rows: Tensor) -> Tensor:
            prototypes = rows @ white.T
            matches = self._thinned_directions @ prototypes.float().T - (prototypes @ plain).float()
            parts = self.model.gated(matches, texts.text_index, texts.lengths, partial(sums, texts))
            return CONCEPT_SCALE * sums(texts, parts).double()

        steps = self.settings.steps
        return (
            refine(logits_of, start, CONCEPT_DEVIATION, self.data, sample_weight, steps) @ white.T
        )

    def _set_gates(self, usual_texts: Texts) -> None:
        """The more words matter in a text, the lower the knee."""
        highest, lowest = self.settings.knee
        length = max(1, len(usual_texts.rows) / len(usual_texts))
        counts = self.highlight_counts[self.highlight_counts > 0]
        highlighted = counts.mean().item() if len(counts) else 1
        classes = len(self.has_highlights)
        self.model.knee[:classes] = max(highest - math.log(length * INFORMATIVE_SHARE), lowest)
        self.model.knee[classes:] = max(highest - math.log(highlighted), lowest)
        self.model.sharpness.fill_(self.settings.sharpness)
        self.model.usual_length.fill_(length)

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


def _mean_token(texts: Texts) -> Tensor:
    """Without the placeholders."""
    total, count = torch.zeros(texts.dimensions, dtype=torch.float64), 0
    for _, block in texts.blocks(BLOCK_TOKENS):
        total += block.vectors.sum(0)
        count += int(has_vector(block.vectors).sum())
    return total / max(count, 1)


def _deviation(prototypes: Tensor, covariance: Tensor) -> Tensor:
    """Of the tokens' matches with each prototype."""
    return (prototypes @ covariance * prototypes).sum(1, keepdim=True).clamp(min=1e-18).sqrt()
