"""Fits parcus-plus: each term on all texts, and the terms' weights on texts held out from them."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from parcus.models.texts import Texts
from parcus.plus.calibration import best_shift, weigh_terms
from parcus.plus.concepts import Concepts
from parcus.plus.evidence import Evidence, Extras
from parcus.plus.folds import Learner, Test
from parcus.plus.learning import probabilities
from parcus.plus.model import ParcusPlus
from parcus.plus.review import Record, closeness, confidence, decisions
from parcus.plus.settings import DEFAULTS as DEFAULTS
from parcus.plus.settings import PlusSettings as PlusSettings

# The weights of the terms: from highlights, from labels, and the sentence term.
WITHOUT_HIGHLIGHTS = (0.0, 0.15, 0.45)  # the prior, in units of each term's spread
UNTESTED = (0.6, 0.3, 10.0)  # where too few labels test them
UNTESTED_SEVERAL, UNTESTED_BIAS = (0.6, 1.0, 10.0), -7.0
FEWEST = 8  # held-out texts. Fewer only spoil what the descriptions say

Labelled = tuple[Texts, Tensor]


class Fitted(NamedTuple):
    model: ParcusPlus
    record: Record


def fit_plus(
    texts: Texts,
    labels: Tensor,
    validation: Labelled | None = None,
    settings: PlusSettings = DEFAULTS,
    text_weights: Tensor | None = None,
) -> ParcusPlus:
    """From labels and highlights alone."""
    return fit_with(Extras(), texts, labels, validation, settings, text_weights).model


@torch.enable_grad()
def fit_with(
    extras: Extras,
    texts: Texts,
    labels: Tensor,
    validation: Labelled | None = None,
    settings: PlusSettings = DEFAULTS,
    text_weights: Tensor | None = None,
) -> Fitted:
    """`labels` are class numbers or, for several a text, texts × classes. Nothing is random."""
    several = labels.dim() == 2
    described = len(extras.descriptions) if extras.descriptions else 0
    classes = labels.shape[1] if several else described or int(labels.max()) + 1
    evidence = Evidence(texts, _members(labels, classes), several, extras)
    counted = torch.ones(len(labels)).double() if text_weights is None else text_weights
    learner = Learner(evidence, counted * (texts.lengths > 0), settings)
    tests = list(learner.cross_validate())
    learner.learn_all()
    if validation:
        tests.append(learner.test(validation[0], _members(validation[1], classes)))
    if extras.log_odds is not None:
        learner.model.bias.copy_(extras.log_odds)
        learner.model.prior.copy_(extras.log_odds)
    is_too_few = evidence.names.any() and sum(len(test.terms) for test in tests) < FEWEST
    if not tests or is_too_few:
        return Fitted(learner.model, _untested(learner, tests))
    return Fitted(learner.model, _calibrate(learner, tests, bool(validation)))


def _calibrate(learner: Learner, tests: list[Test], last_is_validation: bool) -> Record:
    model, several = learner.model, learner.evidence.several
    test = Test(*map(torch.cat, zip(*tests, strict=True)))
    balanced = replace(learner.evidence, members=test.members).balanced(test.counted)
    prior = _prior_weights(learner.concepts)
    weights, bias = weigh_terms(test.terms, test.members, balanced, prior, several)
    learner.weigh(weights)
    if several:
        model.prior += ((test.members.sum(0) + 0.5) / (len(test.members) + 1)).logit()
    elif last_is_validation:
        bias += best_shift(tests[-1].terms @ weights + bias, tests[-1].members.argmax(1))
        model.prior += (tests[-1].members.sum(0) + 0.5).log()
    model.bias += bias
    chances = probabilities(test.terms @ weights + model.bias, several)
    right = (decisions(chances, several) == test.members).all(1).double()
    found = (test.closeness, confidence(chances, several), right)
    return Record(learner.means, *(own[test.is_fair] for own in found))


def _untested(learner: Learner, tests: list[Test]) -> Record:
    several = learner.evidence.several
    learner.weigh(torch.tensor(UNTESTED_SEVERAL if several else UNTESTED).double())
    learner.model.bias += UNTESTED_BIAS * several
    learner.model.prior += UNTESTED_BIAS * several
    near = [test.closeness[test.is_fair] for test in tests]
    near.append(closeness(learner.evidence.unlabelled, learner.means))
    nothing = torch.empty(0).double()
    return Record(learner.means, torch.cat(near), nothing, nothing)


def _members(labels: Tensor, classes: int) -> Tensor:
    return (labels if labels.dim() == 2 else labels[:, None] == torch.arange(classes)).double()


def _prior_weights(concepts: Concepts) -> Tensor:
    """The highlights lead as far as their classes' texts have them."""
    evidence, backed = concepts.evidence, concepts.backed
    marked = (concepts.marked_counts > 0).sum() / evidence.members[:, backed].sum().clamp(min=1)
    lead = min(1, 2 * marked.item()) * min(1, 2 * backed.double().mean().item())
    lead = max(lead, 0.5 * evidence.is_hint.any().item())
    side = concepts.settings.side_weight
    with_highlights, without = torch.tensor([[1, side / 2, side], WITHOUT_HIGHLIGHTS]).double()
    return lead * with_highlights + (1 - lead) * without
