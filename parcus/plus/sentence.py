"""The sentence term: a direction for each class among the texts' mean vectors."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.plus.evidence import Evidence
from parcus.plus.learning import refine, whitener
from parcus.plus.settings import PlusSettings

SCALE = 8.0  # logits for each unit of cosine, while refining
SPREAD = 0.4  # how far a direction may move meanwhile
ROUNDS = 3  # of guessing the unlabelled texts' classes
SURENESS = 20.0  # of those guesses: logits for each unit of cosine
SKILLED = 0.3  # of the way from chance to perfect: from there on, guesses are fully trusted
STRANGE = 0.1  # an unlabelled text is left out if it is less familiar than this share of labelled


class Sentence(NamedTuple):
    centre: Tensor
    directions: Tensor
    means: Tensor  # of each class's texts, at unit length: what is familiar


def fit_sentence(
    evidence: Evidence, counted: Tensor, trust: Tensor, settings: PlusSettings
) -> Sentence:
    """A class starts at the mean of its texts, its description and the texts guessed to be its."""
    weights = evidence.balanced(counted)
    members, sentences = evidence.members * counted[:, None], evidence.sentences
    sizes = members.sum(0)
    unlabelled, belief = _usable(evidence, members)
    belief *= evidence.trust_in_unlabelled(counted) * bool(len(unlabelled))
    centre = _centre(evidence, weights, unlabelled, belief)
    labelled = F.normalize(sentences - centre)

    class_means = members.T @ labelled / sizes.clamp(min=1e-9)[:, None]
    own_mean = evidence.members @ class_means / evidence.members.sum(1, keepdim=True).clamp(min=1)
    residuals = (labelled - own_mean) * weights.sqrt()[:, None]
    texts = max(1, int((counted > 0).sum()))
    covariance = residuals.T @ residuals / texts
    white = whitener(covariance, settings.shrinkage + settings.sentence_ridge / texts)
    white = white / white.square().sum(1).mean().sqrt()
    labelled = labelled @ white

    named = settings.description_weight * trust[:, None]
    known = members.T @ F.normalize(labelled) + named * F.normalize(evidence.centred_names @ white)
    start, totals = F.normalize(known), members.T @ sentences + named * evidence.names / 2
    if belief:
        others = F.normalize((unlabelled - centre) @ white)
        room = settings.unlabelled_weight * (sizes + named[:, 0])
        for _ in range(ROUNDS):
            guesses = (SURENESS * others @ start.T).softmax(1)
            guesses = belief * guesses * (room / guesses.sum(0).clamp(min=1e-9)).clamp(max=1)
            start = F.normalize(known + guesses.T @ others)
        totals = totals + guesses.T @ unlabelled

    labels = (evidence.members, weights, evidence.several)
    rows = refine(lambda rows: SCALE * labelled @ rows.T, start, SPREAD, *labels, settings.steps)
    return Sentence(centre, rows @ white.T * settings.use_sentence, F.normalize(totals))


def _centre(evidence: Evidence, weights: Tensor, unlabelled: Tensor, belief: float) -> Tensor:
    total = weights.sum()
    if not total:
        return (unlabelled if len(unlabelled) > 1 else evidence.names).mean(0)
    others = belief * min(len(unlabelled), 3 * total.item())
    their_mean = unlabelled.sum(0) / max(len(unlabelled), 1)
    return (weights @ evidence.sentences + others * their_mean) / (total + others)


def _usable(evidence: Evidence, members: Tensor) -> tuple[Tensor, float]:
    """The unlabelled texts that lie about as near a class as the labelled texts do.

    With them comes a trust from 0 to 1: guesses that hardly beat chance would only mislead.
    """
    unlabelled, sentences = evidence.unlabelled, evidence.sentences
    sizes = (members > 0).sum(0)
    is_seen = (members[:, sizes > 1] > 0).any(1)
    if not len(unlabelled) or not is_seen.any() or (sizes == 0).any():
        return unlabelled, 1.0
    totals = members.T @ sentences
    # Each labelled text's cosine with each class's mean, as if it were no part of that.
    products = sentences @ totals.T
    lengths = (totals.square().sum(1) - 2 * members * products + members**2).clamp(min=1e-9).sqrt()
    closeness, guessed = ((products - members) / lengths)[is_seen].max(1)
    hits = (members[is_seen].gather(1, guessed[:, None]) > 0).double().mean().item()
    chance = (members[is_seen] > 0).double().mean().item()
    skill = (hits - chance) / max(1 - chance, 1e-9)
    is_near = (unlabelled @ F.normalize(totals).T).amax(1) >= torch.quantile(closeness, STRANGE)
    return unlabelled[is_near], min(1, max(0, skill) / SKILLED) ** 2
