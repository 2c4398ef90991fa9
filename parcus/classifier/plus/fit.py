"""Fits parcus-plus: each term on all texts, and the terms' weights on texts held out from them."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus._utils.progress import ProgressBar
from parcus.classifier.plus.calibration import best_shift, label_log_prior, weigh_terms
from parcus.classifier.plus.model import BLOCK_TOKENS, ParcusPlus, TunedPlus, sentence_vectors, sums
from parcus.classifier.plus.terms import (
    DEFAULTS,
    ConceptFitter,
    Moments,
    PlusSettings,
    SentenceTerm,
    fit_sentence,
)
from parcus.classifier.plus.training_set import TrainingSet
from parcus.classifier.review import HeldOut, closeness
from parcus.models.texts import Texts

FOLDS = 5
DESCRIPTIONS_WEIGHT = 4.0  # in held-out texts, for all together, when the terms are weighed
DESCRIPTION_MATCH = 0.35  # a text matches its class's description this well, out of 1
# The terms' prior weights, in units of their standard deviations: with highlights, and without.
WITH_HIGHLIGHTS, WITHOUT_HIGHLIGHTS = (1.0, 0.075, 0.15), (0.0, 0.15, 0.45)
# A tuned term gets this one, and the others shrink. A larger one would harm rare classes.
TUNED_WEIGHT, FROZEN_SHARE = 0.4, 0.7


class Scored(NamedTuple):
    """Some texts under a model whose terms aren't weighed yet."""

    terms: Tensor  # texts × classes × (from highlights, from labels, sentence, tuned sentence)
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
    tuned_term: SentenceTerm | None = None,
) -> tuple[ParcusPlus, HeldOut]:
    """Nothing is random. `log_prior` is added to the logits of equally likely classes.

    With a `tuned_term`, both sets of texts must have their `tuned_scores`.
    """
    fitter = _TermFitter(data, settings)
    parts = list(fitter.cross_validate())
    fitter.fit_all()
    if data.is_described.any():
        parts.append(fitter.score_descriptions())
    if validation:
        parts.append(fitter.score(validation.texts, validation.targets, validation.tuned_scores))
    scored = Scored(*map(torch.cat, zip(*parts, strict=True)))

    weights, bias = fitter.weigh(scored, is_tuned=tuned_term is not None)
    model = fitter.weighted_model(weights, tuned_term)
    if data.likelihood.multilabel:
        model.prior.copy_(((scored.targets.sum(0) + 0.5) / (len(scored.targets) + 1)).logit())
    elif validation:
        bias += best_shift(parts[-1].terms @ weights + bias, validation.targets.argmax(1))
        model.prior.copy_((validation.targets.sum(0) + 0.5).log())
    model.bias.copy_(bias)
    if log_prior is not None:
        model.bias += log_prior
        model.prior += log_prior

    held_out = Scored(*(column[scored.is_held_out] for column in scored))
    logits = held_out.terms @ weights + model.bias
    return model, _held_out_results(held_out, logits, data, fitter.sentence.class_means)


def _held_out_results(
    held_out: Scored, logits: Tensor, data: TrainingSet, class_means: Tensor
) -> HeldOut:
    probabilities = data.likelihood.probabilities(logits)
    is_right = (data.likelihood.decisions(probabilities) == held_out.targets).all(1)
    similarity = held_out.closeness
    if len(similarity) < FOLDS:  # too few to say what is familiar
        similarity = torch.cat([similarity, closeness(data.unlabelled, class_means)])
    confidence = data.likelihood.confidence(probabilities)
    true_probabilities = probabilities.where(held_out.targets > 0, -1)
    return HeldOut(class_means, similarity, confidence, is_right.double(), true_probabilities)


class _TermFitter:
    """Sets the terms of its one `model` from any part of the texts, and scores others."""

    def __init__(self, data: TrainingSet, settings: PlusSettings) -> None:
        self.data, self.settings = data, settings
        self.concepts = ConceptFitter(data, settings)
        self.model = self.concepts.model
        self._folds, self._always_trains = data.folds(FOLDS, self.concepts.highlight_counts > 0)
        # A fold's model is fitted on all the moments but that fold's.
        held_out = [fold[~self._always_trains[fold]] for fold in self._folds]
        self._fold_moments = list(map(self.concepts.moments, held_out))
        is_rest = torch.ones_like(self._always_trains)
        for indices in held_out:
            is_rest[indices] = False
        rest = self.concepts.moments(is_rest.nonzero()[:, 0]) + self.concepts.description_moments()
        self._all_moments = sum(self._fold_moments, rest)

    def cross_validate(self) -> Iterator[Scored]:
        data = self.data
        folds = ProgressBar("Fitting", "fold", len(self._folds)).over(self._folds)
        for fold, moments in zip(folds, self._fold_moments, strict=True):
            is_held_out = ~self._always_trains[fold]
            if self.settings.held_out:
                sample_weight = data.sample_weight.index_fill(0, fold[is_held_out], 0)
                self._fit(self._all_moments - moments, sample_weight)
            else:
                self.fit_all()
            scored = self.score(
                data.texts.select(fold), data.targets[fold], data.tuned_scores[fold]
            )
            # A group of near-duplicates is one piece of evidence.
            sample_weight = (data.sample_weight / data.groups.bincount()[data.groups])[fold]
            is_held_out &= data.groups[fold] == fold
            yield scored._replace(sample_weight=sample_weight, is_held_out=is_held_out)

    def fit_all(self) -> None:
        self._fit(self._all_moments, self.data.sample_weight)

    def score(self, texts: Texts, targets: Tensor, tuned_scores: Tensor) -> Scored:
        terms, has_highlights = [], self.concepts.has_highlights
        classes = len(has_highlights)
        for _, block in texts.blocks(BLOCK_TOKENS):
            matches, sentence = (sums(block, term) for term in self.model.terms(block))
            from_highlights = torch.zeros_like(sentence)
            from_highlights[:, has_highlights] = matches[:, classes:]
            terms.append(torch.stack([from_highlights, matches[:, :classes], sentence], dim=-1))
        similarity = closeness(sentence_vectors(texts), self.sentence.class_means)
        ones = torch.ones_like(similarity)
        all_terms = torch.cat([torch.cat(terms), tuned_scores[:, :, None]], dim=-1)
        return Scored(all_terms, targets, ones, similarity, is_held_out=ones.bool())

    def score_descriptions(self) -> Scored:
        """Each acts as a text of its class, with a weight that falls as real texts are added.

        A real text would match the description less well than it matches itself.
        """
        described = self.data.is_described.nonzero()[:, 0]
        targets = torch.eye(len(self.data.is_described)).double()[described]
        scored = self.score(
            self.data.descriptions.select(described), targets, torch.zeros_like(targets)
        )
        stand_ins = F.normalize(self.data.description_stand_ins[described])
        scored.terms[:, :, 2] = self.sentence.scores(stand_ins)
        usual = scored.terms.mean((0, 1) if self.data.likelihood.multilabel else 0)
        labels = self.data.targets.sum(0)[described]
        return scored._replace(
            terms=DESCRIPTION_MATCH * (scored.terms - usual),
            sample_weight=DESCRIPTIONS_WEIGHT / len(described) / labels.clamp(min=1),
            is_held_out=~scored.is_held_out,
        )

    def weigh(self, scored: Scored, is_tuned: bool) -> tuple[Tensor, Tensor]:
        data = self.data
        with_highlights, without = torch.tensor([WITH_HIGHLIGHTS, WITHOUT_HIGHLIGHTS]).double()
        trust = self._highlight_trust()
        prior = trust * with_highlights + (1 - trust) * without
        frozen_share, tuned_weight = (FROZEN_SHARE, TUNED_WEIGHT) if is_tuned else (1, 0)
        prior = F.pad(frozen_share * prior, (0, 1), value=tuned_weight)
        log_shares = torch.zeros_like(self.model.bias)
        if not data.likelihood.multilabel:
            log_shares = label_log_prior(data.targets, ~data.is_given_word)
        return weigh_terms(
            scored.terms, scored.targets, scored.sample_weight, prior, data.likelihood, log_shares
        )

    def weighted_model(self, weights: Tensor, tuned_term: SentenceTerm | None) -> ParcusPlus:
        from_highlights, from_labels, sentence, tuned = weights
        own_class = torch.eye(len(self.model.bias), dtype=torch.float64)
        blocks = [
            from_labels * own_class,
            from_highlights * own_class[self.concepts.has_highlights],
        ]
        state = self.model.state_dict()
        state |= {"weights": torch.cat(blocks), "sentence": sentence * self.model.sentence}
        if not tuned_term:
            return ParcusPlus.from_state(state)
        state |= {"tuned_centre": tuned_term.centre}
        return TunedPlus.from_state(state | {"tuned_sentence": tuned * tuned_term.directions})

    def _fit(self, moments: Moments, sample_weight: Tensor) -> None:
        self.concepts.fit(moments, sample_weight)
        self.sentence = fit_sentence(self.data, sample_weight, self.settings)
        self.model.sentence_centre.copy_(self.sentence.centre)
        self.model.sentence.copy_(self.sentence.directions)

    def _highlight_trust(self) -> float:
        """From 0 to 1. Highlights get their full weight once half the texts have them."""
        data = self.data
        highlighted_texts = (self.concepts.highlight_counts > 0).any(1).sum().item()
        trust = min(1, 2 * highlighted_texts / max(len(data.texts), 1))
        trust *= data.targets.any(0).double().mean().item()  # they ignore a class without labels
        return max(trust, 0.5) if data.is_given_word.any() else trust  # the user chose those words
