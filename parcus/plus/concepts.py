"""The concepts: one for each class from its labels, and one more where it has highlights."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.models.texts import Texts
from parcus.plus.evidence import Evidence
from parcus.plus.learning import refine, whitener
from parcus.plus.model import ParcusPlus, is_word, sums
from parcus.plus.settings import PlusSettings

MOST_TOKENS = 20_000  # that the refinement sees: longer texts are thinned out evenly
SCALE = 1.5  # logits for each unit of match, while refining
SPREAD = 3.5  # how far a match may move meanwhile


class Moments(NamedTuple):
    """Sums over some texts' token directions: all that the closed forms need."""

    tokens: Tensor
    total: Tensor
    gram: Tensor
    plain_count: Tensor  # of the tokens without a highlight
    plain: Tensor
    marked_count: Tensor  # for each class, with long highlights discounted
    marked: Tensor
    class_size: Tensor
    typical: Tensor  # for each class, its texts' mean directions

    def __add__(self, other: "Moments") -> "Moments":  # type: ignore[override]
        return Moments(*map(torch.add, self, other))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(*map(torch.sub, self, other))


class Concepts:
    """Makes the `model`, and sets its concepts from any part of the texts."""

    def __init__(self, evidence: Evidence, counted: Tensor, settings: PlusSettings) -> None:
        self.evidence, self.counted, self.settings = evidence, counted, settings
        texts, classes = evidence.texts, evidence.members.shape[1]
        self.marks = evidence.usable_marks() & settings.use_highlights
        self.marked_counts = sums(texts, self.marks.float()).double()
        self.backed = self.marks.any(0)
        self.model = ParcusPlus(texts.dimensions, classes, classes + int(self.backed.sum()))
        usual = texts if len(texts.rows) else evidence.extras.descriptions
        assert usual is not None
        self._set_gates(usual)
        self.model.centre.copy_(_mean_token(usual))
        stride = math.ceil(len(texts.rows) / MOST_TOKENS) or 1
        places = torch.arange(len(texts.rows)) - texts.starts[texts.owners]
        self._thinned = texts.keep(places % stride == 0)
        self._thinned_directions = self._directions(self._thinned.vectors)
        self._names = self._telling_words()

    def moments(self, which: Tensor) -> Moments:
        """Of these texts."""
        classes, dimensions = self.model.sentence.shape
        shapes = [(), (dimensions,), (dimensions,) * 2, (), (dimensions,)]
        shapes += [(classes,), (classes, dimensions)] * 2
        zero = Moments(*(torch.zeros(shape, dtype=torch.float64) for shape in shapes))
        return sum(self._block_moments(which), zero)

    def solve(self, seen: Moments, counted: Tensor, trust: Tensor) -> None:
        """`seen` are the moments of the `counted` texts; `trust` is in the descriptions."""
        count = seen.tokens.clamp(min=1)
        mean = seen.total / count
        covariance = seen.gram / count - torch.outer(mean, mean)
        if seen.tokens < 2:  # then only descriptions speak
            covariance = torch.eye(len(mean)).double() / len(mean)
        plain = seen.plain / seen.plain_count.clamp(min=1)
        white = whitener(covariance, self.settings.shrinkage)
        prototypes = self._from_labels(seen, covariance, white, counted, trust, plain)
        if self.backed.any():
            prototypes = torch.cat([prototypes, self._from_highlights(seen, covariance, plain)])
        self.model.prototypes.copy_(prototypes)
        self.model.resting.copy_(prototypes @ plain)

    def _from_highlights(self, seen: Moments, covariance: Tensor, plain: Tensor) -> Tensor:
        """Fisher's discriminant between a class's highlighted tokens and all plain ones."""
        confidence = 1 + int(self.marks.sum()) / self.settings.half_shrinkage_at
        white = whitener(covariance, self.settings.shrinkage / confidence)
        marked = seen.marked / seen.marked_count.clamp(min=1e-9)[:, None]
        prototypes = (marked - plain)[self.backed] @ white @ white.T
        return prototypes / _spread(prototypes, covariance)

    def _from_labels(
        self,
        seen: Moments,
        covariance: Tensor,
        white: Tensor,
        counted: Tensor,
        trust: Tensor,
        plain: Tensor,
    ) -> Tensor:
        """Starts between a class's texts and its description, and learns which words decide."""
        sizes = seen.class_size.relu()[:, None] * (seen.class_size > 1e-9)[:, None]
        typical = seen.typical / sizes.clamp(min=1e-9) * (sizes > 0)
        contrasts = typical - typical.sum(0) / (sizes > 0).sum().clamp(min=2)
        named = self.settings.description_weight * trust[:, None] * F.normalize(self._names @ white)
        start = sizes.sqrt() / 2 * F.normalize(contrasts @ white) + named
        # In these units, a row of length 1 moves a usual token's match by about 1 at most.
        white = white / (covariance @ white * white).sum().clamp(min=1e-12).sqrt()
        start = start / _spread(start @ white.T, covariance)
        texts, pooler = self._thinned, self._pooler

        def logits_of(rows: Tensor) -> Tensor:
            prototypes = rows @ white.T
            matches = self._thinned_directions @ prototypes.float().T - (prototypes @ plain).float()
            parts = pooler.gated(matches, texts.owners, texts.lengths, partial(sums, texts))
            return SCALE * sums(texts, parts).double()

        evidence = self.evidence
        labels = (evidence.members, evidence.balanced(counted), evidence.several)
        return refine(logits_of, start, SPREAD, *labels, self.settings.steps) @ white.T

    def _set_gates(self, usual: Texts) -> None:
        """The more words people highlight in a text, the lower the knee."""
        highest, lowest = self.settings.knee
        length = max(1, len(usual.rows) / len(usual))
        counts = self.marked_counts[self.marked_counts > 0]
        marks_a_text = (length / 10, counts.mean().item() if len(counts) else 1)
        knees = [max(highest - math.log(marks), lowest) for marks in marks_a_text]
        classes = len(self.backed)
        self._pooler = ParcusPlus(1, classes)  # the gates of the concepts from labels alone
        for model in (self.model, self._pooler):
            model.sharpness.fill_(self.settings.sharpness)
            model.usual_length.fill_(length)
            model.knee[:classes], model.knee[classes:] = knees

    def _directions(self, x: Tensor) -> Tensor:
        """Centred unit vectors. A placeholder stays zero."""
        return F.normalize(x - self.model.centre.float()) * is_word(x)

    def _telling_words(self) -> Tensor:
        """Each description's direction, mostly from the words that the other descriptions lack."""
        texts = self.evidence.extras.descriptions
        if texts is None or not len(texts.rows):
            return torch.zeros_like(self.model.sentence)
        directions = self._directions(texts.vectors)
        nearest = directions.new_zeros(len(directions), len(texts))
        for place, (start, length) in enumerate(zip(texts.starts, texts.lengths, strict=True)):
            if length:
                own = directions[start : start + length]
                nearest[:, place] = (directions @ own.T).amax(1) * (texts.owners != place)
        commonness = nearest.topk(min(3, len(texts) - 1) or 1).values.mean(1, keepdim=True)
        return sums(texts, directions * (-10 * commonness).exp()).double()

    def _block_moments(self, which: Tensor) -> Iterator[Moments]:
        if not len(which):
            return
        texts = self.evidence.texts
        numbered = replace(texts, ids=torch.arange(len(texts.rows)))  # to find each token's marks
        discounts = self.marked_counts.clamp(min=1) ** -self.settings.length_discount
        for place, block in numbered.select(which).blocks(4096):
            rows = which[place]
            owners, marks = rows[block.owners], self.marks[block.ids]
            directions = self._directions(block.vectors)
            weights = is_word(directions) * self.counted[owners, None]
            plain, marked = (
                weights * ~marks.any(1, keepdim=True),
                weights * marks * discounts[owners],
            )
            members = self.evidence.members[rows] * self.counted[rows, None]
            found = Moments(
                is_word(directions).sum(),
                directions.sum(0),
                directions.T @ directions,
                plain.sum(),
                (plain.float().T @ directions)[0],
                marked.sum(0),
                marked.float().T @ directions,
                members.sum(0),
                members.float().T @ F.normalize(block.sum(directions)),
            )
            yield Moments(*(part.double() for part in found))


def _mean_token(texts: Texts) -> Tensor:
    """Without the placeholders."""
    total, count = torch.zeros(texts.dimensions, dtype=torch.float64), 0
    for _, block in texts.blocks(4096):
        total += block.vectors.sum(0)
        count += int(is_word(block.vectors).sum())
    return total / max(count, 1)


def _spread(prototypes: Tensor, covariance: Tensor) -> Tensor:
    return (prototypes @ covariance * prototypes).sum(1, keepdim=True).clamp(min=1e-18).sqrt()
