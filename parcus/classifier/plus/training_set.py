"""What parcus-plus learns from, as tensors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.classifier.likelihood import Likelihood, likelihood_for
from parcus.classifier.plus.model import sentence_vectors
from parcus.models.texts import Texts

WHOLE_TEXT = 0.8  # a highlight on more of a text than this says no more than its label
# A description is judged by the unlabelled texts that match it best. Their number is this
# fraction of the texts per class, so that even a rare class is likely to have that many.
BEST_MATCHES = 0.1
TRUSTED_GAP = 0.8  # standard deviations by which a fully trusted description separates its texts


@dataclass(frozen=True, eq=False)
class TrainingSet:
    texts: Texts
    targets: Tensor  # texts × classes, 0 or 1
    likelihood: Likelihood
    sample_weight: Tensor  # within a text's class
    highlights: Tensor  # tokens × classes
    is_given_word: Tensor  # such a "text" is one word that a user gave for a class
    descriptions: Texts  # one text per class, without tokens where there is none
    unlabelled: Tensor  # their `sentence_vectors`
    groups: Tensor  # for each text, the index of the first of its near-duplicates
    tuned_scores: Tensor  # texts × classes, from fine-tuned layers that didn't see the text, or 0

    @classmethod
    def of(cls, texts: Texts, labels: Tensor, classes: int | None = None) -> Self:
        """From labels and highlights alone. `labels` are class numbers, or texts × classes."""
        multilabel = labels.dim() == 2
        targets = labels if multilabel else F.one_hot(labels, classes or -1)
        no_tokens = texts.table.new_zeros(0, texts.dimensions)
        return cls(
            texts=texts,
            targets=targets.double(),
            likelihood=likelihood_for(multilabel),
            sample_weight=torch.ones(len(texts)).double(),
            highlights=(texts.highlighted > 0)[:, None] & targets.bool()[texts.text_index],
            is_given_word=torch.zeros(len(texts), dtype=torch.bool),
            descriptions=Texts.pack([no_tokens] * targets.shape[1]),
            unlabelled=no_tokens.double(),
            groups=torch.arange(len(texts)),
            tuned_scores=torch.zeros(targets.shape).double(),
        )

    def __post_init__(self) -> None:
        # Nothing can be learned from a text without tokens.
        sample_weight = self.sample_weight.where(self.texts.lengths > 0, 0)
        object.__setattr__(self, "sample_weight", sample_weight)

    @cached_property
    def sentences(self) -> Tensor:
        return sentence_vectors(self.texts)

    @cached_property
    def is_described(self) -> Tensor:
        return self.descriptions.lengths > 0

    @cached_property
    def description_vectors(self) -> Tensor:
        return sentence_vectors(self.descriptions)

    @cached_property
    def description_directions(self) -> Tensor:
        """Without what they share, which is mostly that they are descriptions."""
        has_others = self.is_described.sum() > 1
        alike = self.description_vectors[self.is_described] if has_others else self.sentences
        directions = F.normalize(self.description_vectors - alike.sum(0) / max(len(alike), 1))
        return directions.where(self.is_described[:, None], 0)

    @cached_property
    def description_stand_ins(self) -> Tensor:
        """For each description, the mean of the unlabelled texts that match it best.

        Descriptions are written unlike the texts, so they would put the centre in the wrong place.
        So would the mean of all unlabelled texts, if most of them have one class.
        """
        count = round(BEST_MATCHES * len(self.unlabelled) / len(self.descriptions))
        if not count:
            return self.description_vectors
        matches = self.description_directions @ self.unlabelled.T
        return self.unlabelled[matches.topk(count).indices].mean(1)

    def folds(
        self, count: int, is_highlighted: Tensor | None = None
    ) -> tuple[list[Tensor], Tensor]:
        """Stratified folds that keep near-duplicates together, and the texts that always train.

        A text always trains if it is its class's only example, or its only highlighted one.
        """

        def is_alone(members: Tensor) -> Tensor:
            in_group = torch.zeros(members.shape).index_add(0, self.groups, members.float()) > 0
            return members & (in_group.sum(0) == 1)

        targets = self.targets.bool()
        if is_highlighted is None:
            is_highlighted = torch.zeros_like(targets)
        always_trains = is_alone(is_highlighted).any(1) | self.is_given_word
        if not self.likelihood.multilabel:
            always_trains |= (is_alone(targets) & ~self.is_described).any(1)
        rarest_class = (targets / targets.sum(0).clamp(min=1)).argmax(1)
        order = (2 * rarest_class + is_highlighted.any(1)).argsort(stable=True)
        order = order[~self.is_given_word[order] & (self.texts.lengths[order] > 0)]
        groups = self.groups[order].tolist()
        fold_of = {group: number % count for number, group in enumerate(dict.fromkeys(groups))}
        folds = torch.tensor([fold_of[group] for group in groups])
        return [order[folds == fold] for fold in range(min(count, len(fold_of)))], always_trains

    def usable_highlights(self) -> Tensor:
        """Tokens × classes. None in a class whose highlights mostly cover whole texts."""
        texts, is_given_word = self.texts, self.is_given_word[:, None]
        counts = torch.zeros(self.targets.shape).index_add_(
            0, texts.text_index, self.highlights.float()
        )
        share = counts / texts.lengths.clamp(min=1)[:, None]
        is_whole = (share > WHOLE_TEXT) & ~is_given_word
        is_partial = (share > 0) & ~is_whole
        is_selective = is_partial.sum(0) >= is_whole.sum(0)
        is_usable = is_selective & ~is_whole
        return self.highlights & (is_usable | is_given_word)[texts.text_index]

    def description_trust(self, sample_weight: Tensor) -> Tensor:
        """From 0 to 1 for each class: how well its description picks out its labelled texts."""
        targets, sentences = self.targets[sample_weight > 0], self.sentences[sample_weight > 0]
        inside, outside = targets.sum(0), (1 - targets).sum(0)
        is_testable = (inside > 0) & (outside > 0) & self.is_described
        if not is_testable.any():
            return self.is_described.double()
        scores = F.normalize(sentences - sentences.mean(0)) @ self.description_directions.T
        scores = (scores - scores.mean(0)) / scores.std(0).clamp(min=1e-9)
        gaps = (targets * scores).sum(0) * (1 / inside.clamp(min=1) + 1 / outside.clamp(min=1))
        sizes = inside.where(is_testable, 0)
        # Without labels, a description is assumed to be informative, like all the others.
        usual_gap = ((sizes @ gaps + 2 * TRUSTED_GAP) / (sizes.sum() + 2)).clamp(min=1e-9)
        relative_gaps = (sizes * gaps / usual_gap + 1) / (sizes + 1)
        trust = (usual_gap / TRUSTED_GAP).clamp(max=1) ** 2 * relative_gaps.clamp(0, 1)
        return trust.where(self.is_described, 0)
