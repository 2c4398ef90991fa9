"""The sentence term: a direction for each class among the texts' mean vectors."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.classifier.plus.optimising import refine, whitener
from parcus.classifier.plus.settings import PlusSettings
from parcus.classifier.plus.training_set import TrainingSet

# In `refine`: the logits per unit of this term, and the prior's standard deviation.
SENTENCE_SCALE, SENTENCE_DEVIATION = 8.0, 0.4
ROUNDS = 6  # of pseudo-labelling: after this many, the labels hardly change
PSEUDO_LABEL_SCALE = 20.0  # logits for each unit of cosine
EVENNESS_POWER = 4  # so that a pool of 60:40 keeps 40% of its weight, and one of 90:10 none


class SentenceTerm(NamedTuple):
    centre: Tensor
    directions: Tensor
    class_means: Tensor  # at unit length: what is familiar


def fit_sentence(
    data: TrainingSet, sample_weight: Tensor, description_weight: Tensor, settings: PlusSettings
) -> SentenceTerm:
    """A class starts at the mean of its texts, its description and its pseudo-labelled texts."""
    targets = data.targets * sample_weight[:, None]
    balanced = data.likelihood.balanced(data.targets, sample_weight)
    # In the centre, the descriptions and the pseudo-labels count as those of one class do.
    described = description_weight / data.is_described.sum().clamp(min=1)
    total = balanced @ data.sentences + described @ data.description_vectors
    count = (balanced.sum() + described.sum()).clamp(min=1e-9)
    centre = total / count
    white = _whitener(data, centre, sample_weight, settings)
    descriptions = description_weight[:, None] * F.normalize(data.description_directions @ white)

    def whitened(sentences: Tensor) -> Tensor:
        return F.normalize((sentences - centre) @ white)

    unlabelled = data.unlabelled
    capacity = settings.unlabelled_weight * (targets.sum(0) + description_weight)
    pseudo_labels = unlabelled.new_zeros(len(unlabelled), len(capacity))
    for _ in range(ROUNDS if len(unlabelled) else 0):
        candidates = whitened(unlabelled)
        directions = (
            targets.T @ whitened(data.sentences) + descriptions + pseudo_labels.T @ candidates
        )
        pseudo_labels = _pseudo_labels(candidates @ F.normalize(directions).T, capacity)
        weights = pseudo_labels.mean(1)
        centre = (total + weights @ unlabelled) / (count + weights.sum())
    start = F.normalize(
        targets.T @ whitened(data.sentences) + descriptions + pseudo_labels.T @ whitened(unlabelled)
    )

    x = F.normalize(data.sentences - centre) @ white
    directions = refine(
        lambda rows: SENTENCE_SCALE * x @ rows.T,
        start,
        SENTENCE_DEVIATION,
        data,
        sample_weight,
        settings.steps,
    )
    if not settings.use_sentence:
        directions = torch.zeros_like(directions)
    class_totals = targets.T @ data.sentences + pseudo_labels.T @ unlabelled
    class_totals += description_weight[:, None] * data.description_vectors / 2
    return SentenceTerm(centre, directions @ white.T, F.normalize(class_totals))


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


def _whitener(
    data: TrainingSet, centre: Tensor, sample_weight: Tensor, settings: PlusSettings
) -> Tensor:
    """From how the texts vary within their classes."""
    x, targets = F.normalize(data.sentences - centre), data.targets * sample_weight[:, None]
    class_means = targets.T @ x / targets.sum(0).clamp(min=1e-9)[:, None]
    expected = data.targets @ class_means / data.targets.sum(1, keepdim=True).clamp(min=1)
    balanced = data.likelihood.balanced(data.targets, sample_weight)
    residuals = (x - expected) * balanced.sqrt()[:, None]
    texts = max(1, int((sample_weight > 0).sum()))
    shrinkage = settings.shrinkage + settings.sentence_ridge / texts
    white = whitener(residuals.T @ residuals / texts, shrinkage)
    return white / white.square().sum(1).mean().sqrt()
