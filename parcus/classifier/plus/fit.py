"""Fits parcus-plus: each term on all texts, and the terms' weights on texts held out from them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm.auto import tqdm

from parcus.classifier.plus.calibration import best_shift, label_log_prior, weigh_terms
from parcus.classifier.plus.concepts import ConceptFitter, Moments
from parcus.classifier.plus.model import BLOCK_TOKENS, ParcusPlus, sentence_vectors, sums
from parcus.classifier.plus.review import HeldOut, closeness
from parcus.classifier.plus.sentence import fit_sentence
from parcus.classifier.plus.settings import DEFAULTS, PlusSettings
from parcus.classifier.plus.training_set import TrainingSet
from parcus.models.texts import Texts

DESCRIPTION_MATCH = (
    0.35  # a text matches its class's description this well, where the description has 1
)
DESCRIPTIONS_WEIGHT = 4.0  # held-out texts, for all descriptions together, in the terms' weights
FOLDS = 5
WITHOUT_HIGHLIGHTS = (0.0, 0.15, 0.45)  # the prior weights, in units of each term's spread


class Scored(NamedTuple):
    """Some texts under a model whose terms aren't weighed yet."""

    terms: Tensor  # texts × classes × (from highlights, from labels, the sentence term)
    targets: Tensor
    sample_weight: Tensor
    closeness: Tensor
    is_held_out: Tensor


def fit_plus(texts: Texts, labels: Tensor, settings: PlusSettings = DEFAULTS) -> ParcusPlus:
    """From labels and highlights alone, with the classes equally likely."""
    model, _ = fit(TrainingSet.of(texts, labels), settings=settings)
    return model


def fit(
    data: TrainingSet,
    validation: TrainingSet | None = None,
    log_prior: Tensor | None = None,
    settings: PlusSettings = DEFAULTS,
) -> tuple[ParcusPlus, HeldOut]:
    """`log_prior` is added to the logits of equally likely classes. Nothing is random."""
    data = replace(data, sample_weight=data.sample_weight.where(data.texts.lengths > 0, 0))
    fitter = _TermFitter(data, settings)
    model, likelihood = fitter.model, data.likelihood

    parts = list(fitter.cross_validate())
    fitter.fit_all()
    if data.is_described.any():
        parts.append(fitter.score_descriptions())
    if validation:
        parts.append(fitter.score(validation.texts, validation.targets))
    scored = Scored(*map(torch.cat, zip(*parts, strict=True)))

    prior = _prior_weights(fitter.concepts)
    log_shares = torch.zeros_like(model.bias)
    if not likelihood.multilabel:
        log_shares = label_log_prior(data.targets, ~data.is_given_word)
    weights, bias = weigh_terms(
        scored.terms, scored.targets, scored.sample_weight, prior, likelihood, log_shares
    )
    fitter.apply(weights)
    if likelihood.multilabel:
        model.prior.copy_(((scored.targets.sum(0) + 0.5) / (len(scored.targets) + 1)).logit())
    elif validation:
        bias += best_shift(parts[-1].terms @ weights + bias, validation.targets.argmax(1))
        model.prior.copy_((validation.targets.sum(0) + 0.5).log())
    model.bias.copy_(bias)
    if log_prior is not None:
        model.bias += log_prior
        model.prior += log_prior

    held_out = Scored(*(column[scored.is_held_out] for column in scored))
    probabilities = likelihood.probabilities(held_out.terms @ weights + model.bias)
    is_right = (likelihood.decisions(probabilities) == held_out.targets).all(1)
    similarity = held_out.closeness
    if len(similarity) < FOLDS:  # too few to say what is familiar
        similarity = torch.cat([similarity, closeness(data.unlabelled, fitter.class_means)])
    confidence = likelihood.confidence(probabilities)
    true_probabilities = probabilities.where(held_out.targets > 0, -1)
    return model, HeldOut(
        fitter.class_means, similarity, confidence, is_right.double(), true_probabilities
    )


class _TermFitter:
    """Sets the terms of its one `model` from any part of the texts, and scores others."""

    def __init__(self, data: TrainingSet, settings: PlusSettings) -> None:
        self.data, self.settings = data, settings
        self.concepts = ConceptFitter(data, settings)
        self.model = self.concepts.model
        self._folds, self._always_trains = _folds(data, self.concepts.highlight_counts > 0)
        # A fold's model is fitted on all the moments but that fold's.
        held_out = [fold[~self._always_trains[fold]] for fold in self._folds]
        self._fold_moments = list(map(self.concepts.moments, held_out))
        is_rest = torch.ones_like(self._always_trains)
        for indices in held_out:
            is_rest[indices] = False
        self._all_moments = sum(self._fold_moments, self.concepts.moments(is_rest.nonzero()[:, 0]))

    def cross_validate(self) -> Iterator[Scored]:
        data = self.data
        folds = tqdm(self._folds, "Fitting", delay=10, leave=False, disable=None)
        for fold, moments in zip(folds, self._fold_moments, strict=True):
            is_held_out = ~self._always_trains[fold]
            if self.settings.held_out:
                sample_weight = data.sample_weight.index_fill(0, fold[is_held_out], 0)
                self._fit(self._all_moments - moments, sample_weight)
            else:
                self.fit_all()
            scored = self.score(data.texts.select(fold), data.targets[fold])
            # A group of similarity-duplicates is one piece of evidence.
            sample_weight = (data.sample_weight / data.groups.bincount()[data.groups])[fold]
            is_held_out &= data.groups[fold] == fold
            yield scored._replace(sample_weight=sample_weight, is_held_out=is_held_out)

    def fit_all(self) -> None:
        self._fit(self._all_moments, self.data.sample_weight)

    def score(self, texts: Texts, targets: Tensor) -> Scored:
        terms, has_highlights = [], self.concepts.has_highlights
        classes = len(has_highlights)
        for _, block in texts.blocks(BLOCK_TOKENS):
            matches, sentence = (sums(block, term) for term in self.model.terms(block))
            from_highlights = torch.zeros_like(sentence)
            from_highlights[:, has_highlights] = matches[:, classes:]
            terms.append(torch.stack([from_highlights, matches[:, :classes], sentence], dim=-1))
        similarity = closeness(sentence_vectors(texts), self.class_means)
        ones = torch.ones_like(similarity)
        return Scored(torch.cat(terms), targets, ones, similarity, is_held_out=ones.bool())

    def score_descriptions(self) -> Scored:
        """Each acts as a text of its class, with a weight that falls as real texts are added.

        A real text would match the description less well than it matches itself.
        """
        described = self.data.is_described.nonzero()[:, 0]
        targets = torch.eye(len(self.data.is_described)).double()[described]
        scored = self.score(self.data.descriptions.select(described), targets)
        usual = scored.terms.mean((0, 1) if self.data.likelihood.multilabel else 0)
        labels = self.data.targets.sum(0)[described]
        return scored._replace(
            terms=DESCRIPTION_MATCH * (scored.terms - usual),
            sample_weight=DESCRIPTIONS_WEIGHT / len(described) / labels.clamp(min=1),
            is_held_out=~scored.is_held_out,
        )

    def apply(self, weights: Tensor) -> None:
        from_highlights, from_labels, sentence = weights
        own_class = torch.eye(len(self.model.bias), dtype=torch.float64)
        blocks = [
            from_labels * own_class,
            from_highlights * own_class[self.concepts.has_highlights],
        ]
        self.model.weights.copy_(torch.cat(blocks))
        self.model.sentence.mul_(sentence)

    def _fit(self, moments: Moments, sample_weight: Tensor) -> None:
        trust = self.data.description_trust(sample_weight)
        description_weight = self.settings.description_weight * trust
        self.concepts.fit(moments, sample_weight, description_weight)
        term = fit_sentence(self.data, sample_weight, description_weight, self.settings)
        self.model.sentence_centre.copy_(term.centre)
        self.model.sentence.copy_(term.directions)
        self.class_means = term.class_means


def _folds(data: TrainingSet, is_highlighted: Tensor) -> tuple[list[Tensor], Tensor]:
    """Stratified folds that keep similarity-duplicates together, and the texts that always train.

    A text always trains if it is its class's only example, or its only highlighted one.
    """

    def is_alone(members: Tensor) -> Tensor:
        in_group = torch.zeros(members.shape).index_add(0, data.groups, members.float()) > 0
        return members & (in_group.sum(0) == 1)

    targets = data.targets.bool()
    always_trains = is_alone(is_highlighted).any(1) | data.is_given_word
    if not data.likelihood.multilabel:
        always_trains |= (is_alone(targets) & ~data.is_described).any(1)
    rarest_class = (targets / targets.sum(0).clamp(min=1)).argmax(1)
    order = (2 * rarest_class + is_highlighted.any(1)).argsort(stable=True)
    order = order[~data.is_given_word[order] & (data.texts.lengths[order] > 0)]
    groups = data.groups[order].tolist()
    fold_of = {group: number % FOLDS for number, group in enumerate(dict.fromkeys(groups))}
    folds = torch.tensor([fold_of[group] for group in groups])
    return [order[folds == fold] for fold in range(min(FOLDS, len(fold_of)))], always_trains


def _prior_weights(concepts: ConceptFitter) -> Tensor:
    """Highlights get their full weight once half the classes have them in half their texts."""
    data, has_highlights = concepts.data, concepts.has_highlights
    texts = data.targets[:, has_highlights].sum().clamp(min=1)
    share_of_texts = ((concepts.highlight_counts > 0).sum() / texts).item()
    share_of_classes = has_highlights.double().mean().item()
    lead = min(1, 2 * share_of_texts) * min(1, 2 * share_of_classes)
    lead *= data.targets.any(0).double().mean().item()  # they say nothing about an unlabelled class
    if data.is_given_word.any():  # the user chose them, so even a few are trusted
        lead = max(lead, 0.5)
    side = concepts.settings.side_weight
    with_highlights, without = torch.tensor([[1, side / 2, side], WITHOUT_HIGHLIGHTS]).double()
    return lead * with_highlights + (1 - lead) * without
