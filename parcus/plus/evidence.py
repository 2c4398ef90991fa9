"""What parcus-plus learns from, and how far it trusts what nobody has checked."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.models.texts import Texts
from parcus.plus.model import sentence_vectors

WHOLE_TEXT = 0.8  # a highlight on more of a text than this says no more than its label
SHORT_TEXT = 4  # unless the text has at most so many tokens
TELLING = 0.8  # a description that sets its texts so many deviations apart is fully trusted
SHIFTED = 0.4  # unlabelled texts count half when they lie so far off, in class distances squared


class Extras(NamedTuple):
    """All that a user may have beside labelled texts."""

    descriptions: Texts | None = None  # a text a class, which may be empty
    unlabelled: Tensor | None = None  # their `sentence_vectors`
    marks: Tensor | None = None  # tokens × classes, where highlights name their class
    is_hint: Tensor | None = None  # which of the texts are only a word that was given for a class
    log_odds: Tensor | None = None  # added to the logits, for the classes' shares in use


@dataclass(frozen=True, eq=False)
class Evidence:
    texts: Texts
    members: Tensor  # texts × classes, 0 or 1
    several: bool  # whether each class is a question of its own
    extras: Extras

    @cached_property
    def sentences(self) -> Tensor:
        return sentence_vectors(self.texts)

    @cached_property
    def unlabelled(self) -> Tensor:
        given = self.extras.unlabelled
        return self.sentences[:0] if given is None else given[given.any(1)].double()

    @cached_property
    def names(self) -> Tensor:
        """The descriptions' sentence vectors. A class without one has zeros."""
        if self.extras.descriptions is None:
            return self.sentences.new_zeros(self.members.shape[1], self.texts.dimensions)
        return sentence_vectors(self.extras.descriptions)

    @cached_property
    def centred_names(self) -> Tensor:
        """Without what they share, which is mostly that they are descriptions."""
        is_given = self.names.any(1, keepdim=True)
        alike = self.names[is_given[:, 0]] if is_given.sum() > 1 else self.sentences
        return F.normalize(self.names - alike.sum(0) / max(len(alike), 1)) * is_given

    @cached_property
    def is_hint(self) -> Tensor:
        given = self.extras.is_hint
        return torch.zeros(len(self.texts), dtype=torch.bool) if given is None else given

    def balanced(self, counted: Tensor) -> Tensor:
        """The texts' weights, changed so that all classes count the same."""
        if self.several or not counted.any():
            return counted
        weights = counted / (self.members @ (counted @ self.members)).clamp(min=1e-12)
        return weights * counted.sum() / weights.sum()

    def usable_marks(self) -> Tensor:
        """Tokens × classes. None in a class whose highlights mostly cover whole texts."""
        texts, marks = self.texts, self.extras.marks
        if marks is None:
            marks = (texts.highlighted > 0)[:, None] & self.members.bool()[texts.owners]
        counts = torch.zeros(self.members.shape).index_add_(0, texts.owners, marks.float())
        share = counts / texts.lengths.clamp(min=1)[:, None]
        whole = (share > WHOLE_TEXT) & ~self.is_hint[:, None]
        partial = (share > 0) & ~whole
        is_selective = partial.sum(0) >= whole.sum(0)
        usable = is_selective & (~whole | (texts.lengths <= SHORT_TEXT)[:, None])
        return marks & (usable | self.is_hint[:, None])[texts.owners]

    def trust_in_names(self, counted: Tensor) -> Tensor:
        """From 0 to 1 for each class: whether its description picks out its labelled texts."""
        members = self.members[counted > 0]
        sizes, others = members.sum(0), (1 - members).sum(0)
        is_testable = (sizes > 0) & (others > 0) & self.names.any(1)
        if not is_testable.any():
            return self.names.any(1).double()
        scores = F.normalize(centred(self.sentences[counted > 0])) @ self.centred_names.T
        scores = centred(scores) / scores.std(0).clamp(min=1e-9)
        gaps = (members * scores).sum(0) * (1 / sizes.clamp(min=1) + 1 / others.clamp(min=1))
        sizes = sizes * is_testable
        # Until the labels speak, a description is taken as telling, and as good as the others.
        usual = ((sizes @ gaps + 2 * TELLING) / (sizes.sum() + 2)).clamp(min=1e-9)
        own = (sizes * gaps / usual + 1) / (sizes + 1)
        return (usual / TELLING).clamp(max=1) ** 2 * own.clamp(0, 1) * self.names.any(1)

    def trust_in_unlabelled(self, counted: Tensor) -> float:
        """From 0 to 1. Another topic, or one class above all, moves their mean off the labelled."""
        members, sentences = self.members[counted > 0], self.sentences[counted > 0]
        sizes = members.sum(0)
        if not len(self.unlabelled) or (sizes > 1).sum() < 2:
            return 1.0
        means = members.T @ sentences / sizes.clamp(min=1)[:, None]
        centre = means[sizes > 0].mean(0)
        noise = (members * torch.cdist(sentences, means) ** 2).sum() / (sizes - 1).relu().sum()
        # Each distance is taken without the part that chance would give it.
        apart = ((means - centre).square().sum(1) - noise / sizes)[sizes > 0].mean()
        by_chance = noise * (1 / sizes[sizes > 0]).mean() / (sizes > 0).sum()
        shift = (self.unlabelled.mean(0) - centre).square().sum() - by_chance
        shift = (shift - noise / len(self.unlabelled)).relu() / apart.maximum(0.03 * noise)
        return 1 / (1 + (shift.nan_to_num().item() / SHIFTED) ** 3)


def centred(rows: Tensor) -> Tensor:
    return rows - rows.mean(0)
