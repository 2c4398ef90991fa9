"""Fits parcus-plus. The concepts have a closed form; only a few weights are optimised."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.models.texts import Texts
from parcus.plus.calibration import balance, best_shift, weigh_terms
from parcus.plus.model import ParcusPlus, sums

WHOLE_TEXT = 0.8  # a highlight on more of a text than this says no more than its label
SHORT_TEXT = 4  # unless the text has at most so many tokens
FOLDS = 8


@dataclass(frozen=True)
class PlusSettings:
    """One set for all data, chosen on validation sets. Other values serve the ablations."""

    shrinkage: float = 5.0  # added to the tokens' covariance, in mean variances
    half_shrinkage_at: int = 1500  # highlighted tokens: more evidence needs less caution
    length_discount: float = 0.75  # each token of an n-token highlight counts n ** -this
    sharpness: float = 1.0  # of the gate; 0 pools to the mean
    knee: tuple[float, float] = (7.0, 2.5)  # max(a - ln(highlighted tokens a text), b)
    side_weight: float = 0.15  # the prior weight of each term that no highlight backs
    sentence_ridge: float = 3.0
    use_highlights: bool = True
    use_sentence: bool = True
    held_out: bool = True  # weigh the terms on texts that the concepts haven't seen


DEFAULTS = PlusSettings()


class _Summary(NamedTuple):
    """All that the closed form needs from each text."""

    labels: Tensor
    weight: Tensor
    marked: Tensor  # the discounted sum of its highlighted directions
    marked_weight: Tensor
    plain: Tensor  # the sum of its other directions
    plain_count: Tensor
    total: Tensor  # the sum of all its directions
    total_count: Tensor
    sentence: Tensor  # its mean vector, at unit length


def fit_plus(
    texts: Texts,
    labels: Tensor,
    validation: tuple[Texts, Tensor] | None = None,
    settings: PlusSettings = DEFAULTS,
    text_weights: Tensor | None = None,
) -> ParcusPlus:
    """`labels` hold every class from 0 up, and `text_weights` have mean 1. Nothing is random."""
    classes = int(labels.max()) + 1
    model = ParcusPlus(texts.dimensions, classes)
    model.sharpness.fill_(settings.sharpness)
    usual_length = max(1, len(texts.rows) / len(texts))
    model.usual_length.fill_(usual_length)
    model.centre.copy_(_mean_token(texts))
    marks = usable_highlights(texts, labels) & settings.use_highlights
    marked_texts = len(texts.owners[marks].unique())
    marks_a_text = marks.sum() / marked_texts if marked_texts else usual_length / 10
    highest_knee, lowest_knee = settings.knee
    model.knee.fill_(max(highest_knee - math.log(marks_a_text), lowest_knee))
    confidence = 1 + int(marks.sum()) / settings.half_shrinkage_at
    settings = replace(settings, shrinkage=settings.shrinkage / confidence)
    counted = torch.ones(len(labels)).double() if text_weights is None else text_weights
    summary = _summarise(model, texts, labels, counted, marks, settings)
    backed = torch.bincount(labels, summary.marked_weight, classes) > 0

    folds, sole = _folds(labels, summary.marked_weight > 0)
    grams = [_gram(model, texts, fold[~sole[fold]]) for fold in folds]
    gram = sum(grams, _gram(model, texts, sole.nonzero()[:, 0]))
    terms = torch.empty(len(texts), classes, 3, dtype=torch.float64)
    for fold, own_gram in zip(folds, grams, strict=True):
        outside_fold = torch.ones_like(sole).index_fill(0, fold, False)
        seen = outside_fold | sole | (not settings.held_out)
        rest = _Summary(*(field[seen] for field in summary))
        _solve(model, rest, gram - own_gram * settings.held_out, backed, settings)
        terms[fold] = _terms(model, texts.select(fold), backed)
    _solve(model, summary, gram, backed, settings)

    if validation:
        terms = torch.cat([terms, _terms(model, validation[0], backed)])
        labels = torch.cat([labels, validation[1]])
        counted = F.pad(counted, (0, len(validation[1])), value=1)
    side = settings.side_weight if backed.any() else 0.3
    weights, bias = weigh_terms(terms, labels, torch.tensor([1, side, side]), counted)
    model.weights.copy_(torch.where(backed, weights[0], weights[1]))
    model.sentence.mul_(weights[2])
    model.bias.copy_(bias)
    if validation:
        model.bias.add_(best_shift(model(validation[0]), validation[1]))
    return model.eval()


def usable_highlights(texts: Texts, labels: Tensor) -> Tensor:
    """Which tokens to learn from: none in a class whose highlights mostly cover whole texts."""
    marks = texts.highlighted > 0
    share = torch.bincount(texts.owners[marks], minlength=len(texts)) / texts.lengths.clamp(min=1)
    whole = share > WHOLE_TEXT
    partial = (share > 0) & ~whole
    votes = torch.bincount(labels, partial.float() - whole.float())
    selective = (votes >= 0)[labels] & (~whole | (texts.lengths <= SHORT_TEXT))
    return marks & selective[texts.owners]


def _mean_token(texts: Texts) -> Tensor:
    """Without the zeroed ones."""
    total, count = torch.zeros(texts.dimensions, dtype=torch.float64), 0
    for _, block in texts.blocks(4096):
        total += block.vectors.sum(0)
        count += int(block.vectors.any(1).sum())
    return total / max(count, 1)


def _summarise(
    model: ParcusPlus,
    texts: Texts,
    labels: Tensor,
    weights: Tensor,
    marks: Tensor,
    settings: PlusSettings,
) -> _Summary:
    pieces = []
    for _, block in replace(texts, highlighted=marks).blocks(4096):
        directions = model.directions(block.vectors)
        is_word = block.vectors.any(1, keepdim=True)
        is_marked = block.highlighted[:, None] & is_word
        marked_count = sums(block, is_marked.float())
        total_count = sums(block, is_word.float())
        marked = block.sum(directions * is_marked)
        total = block.sum(directions)
        discount = marked_count.clamp(min=1) ** -settings.length_discount
        pieces.append(
            {
                "marked": marked * discount,
                "marked_weight": (marked_count * discount)[:, 0],
                "plain": total - marked,
                "plain_count": (total_count - marked_count)[:, 0],
                "total": total,
                "total_count": total_count[:, 0],
                "sentence": F.normalize(block.sum(block.vectors)),
            }
        )
    fields = {name: torch.cat([piece[name] for piece in pieces]).double() for name in pieces[0]}
    return _Summary(labels, weights, **fields)


def _folds(labels: Tensor, highlighted: Tensor) -> tuple[list[Tensor], Tensor]:
    """Stratified folds, and the texts that no fold may remove: their class has no other like it."""
    counts = torch.bincount(labels)
    marked_counts = torch.bincount(labels, highlighted.float())
    sole = (counts == 1)[labels] | (highlighted & (marked_counts == 1)[labels])
    count = int(counts.min().clamp(2, FOLDS))
    order = (2 * labels + highlighted).argsort(stable=True)
    return [order[i::count] for i in range(count)], sole


def _gram(model: ParcusPlus, texts: Texts, which: Tensor) -> Tensor:
    gram = torch.zeros(texts.dimensions, texts.dimensions, dtype=torch.float64)
    if not len(which):
        return gram
    for _, block in texts.select(which).blocks(4096):
        directions = model.directions(block.vectors)
        gram += directions.T @ directions
    return gram


def _solve(
    model: ParcusPlus, seen: _Summary, gram: Tensor, backed: Tensor, settings: PlusSettings
) -> None:
    """Each concept is Fisher's discriminant between a class's highlighted and all plain tokens.

    A class without highlights gets the direction from the other classes' texts to its own.
    """
    members = F.one_hot(seen.labels, len(backed)).double().T * seen.weight
    count = seen.total_count.sum().clamp(min=1)
    mean = seen.total.sum(0) / count
    covariance = gram / count - torch.outer(mean, mean)
    plain_count = (seen.weight * seen.plain_count).sum().clamp(min=1)
    plain = (seen.weight[:, None] * seen.plain).sum(0) / plain_count
    marked = members @ seen.marked / (members @ seen.marked_weight).clamp(min=1e-12)[:, None]
    typical = members @ F.normalize(seen.total) / members.sum(1, keepdim=True)
    contrasts = torch.where(backed[:, None], marked - plain, typical - typical.mean(0))
    prototypes = _ridge(covariance, settings.shrinkage * covariance.diagonal().mean(), contrasts)
    spread = ((prototypes @ covariance) * prototypes).sum(1, keepdim=True).clamp(min=1e-12).sqrt()
    model.prototypes.copy_(prototypes / spread)
    model.resting.copy_(model.prototypes @ plain)

    # The sentence term is a ridge regression on the texts' mean vectors.
    weights = (balance(seen.labels) * seen.weight)[:, None]
    model.sentence_centre.copy_((weights * seen.sentence).mean(0))
    centred = seen.sentence - model.sentence_centre
    scatter = centred.T @ (weights * centred)
    ridge = settings.sentence_ridge * scatter.trace() / len(centred)
    model.sentence.copy_(
        _ridge(scatter, ridge, (members > 0).double() @ (weights * centred)) * settings.use_sentence
    )


def _ridge(matrix: Tensor, added: Tensor, rows: Tensor) -> Tensor:
    return torch.linalg.solve(matrix + added.clamp(min=1e-6) * torch.eye(len(matrix)), rows.T).T


def _terms(model: ParcusPlus, texts: Texts, backed: Tensor) -> Tensor:
    """Texts × classes × (concepts from highlights, concepts from labels, the sentence term)."""
    pieces = []
    for _, block in texts.blocks(4096):
        concept, sentence = (sums(block, term) for term in model.terms(block))
        pieces.append(torch.stack([concept * backed, concept * ~backed, sentence], dim=-1))
    return torch.cat(pieces)
