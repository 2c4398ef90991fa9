"""Learns the terms from any part of the texts, and tries them on the rest."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm.auto import tqdm

from parcus.models.texts import Texts
from parcus.plus.concepts import Concepts, Moments
from parcus.plus.evidence import Evidence
from parcus.plus.model import sentence_vectors, sums
from parcus.plus.review import closeness
from parcus.plus.sentence import fit_sentence
from parcus.plus.settings import PlusSettings

FOLDS = 5


class Test(NamedTuple):
    """How some texts fared."""

    terms: Tensor  # texts × classes × (from highlights, from labels, the sentence term)
    closeness: Tensor
    members: Tensor
    counted: Tensor
    is_fair: Tensor  # whether the model hadn't seen the text


class Learner:
    """Each `learn` sets the one `model` anew. Its terms aren't weighed yet."""

    def __init__(self, evidence: Evidence, counted: Tensor, settings: PlusSettings) -> None:
        self.evidence, self.counted, self.settings = evidence, counted, settings
        self.concepts = Concepts(evidence, counted, settings)
        self.model = self.concepts.model.eval()
        self.model.rescales.fill_(1)
        self._folds, self._sole = _folds(evidence, self.concepts.marked_counts > 0)
        self._parts = [self.concepts.moments(fold[~self._sole[fold]]) for fold in self._folds]
        never_left_out = torch.ones_like(self._sole)
        for fold in self._folds:
            never_left_out[fold] = self._sole[fold]
        self._everything = sum(self._parts, self.concepts.moments(never_left_out.nonzero()[:, 0]))

    def cross_validate(self) -> Iterator[Test]:
        folds = tqdm(self._folds, "Fitting", delay=10, leave=False, disable=None)
        for fold, part in zip(folds, self._parts, strict=True):
            is_fair = ~self._sole[fold]
            if self.settings.held_out:
                self._learn(self._everything - part, self.counted.index_fill(0, fold[is_fair], 0))
            else:
                self.learn_all()
            test = self.test(self.evidence.texts.select(fold), self.evidence.members[fold])
            yield test._replace(counted=self.counted[fold], is_fair=is_fair)

    def learn_all(self) -> None:
        self._learn(self._everything, self.counted)

    def test(self, texts: Texts, members: Tensor) -> Test:
        near = closeness(sentence_vectors(texts), self.means)
        ones = torch.ones_like(near)
        return Test(self.terms(texts), near, members, ones, ones > 0)

    def terms(self, texts: Texts) -> Tensor:
        found, backed = [], self.concepts.backed
        for _, block in texts.blocks(4096):
            matches, sentence = (sums(block, term) for term in self.model.terms(block))
            highlighted = torch.zeros_like(sentence)
            highlighted[:, backed] = matches[:, len(backed) :]
            found.append(torch.stack([highlighted, matches[:, : len(backed)], sentence], dim=-1))
        return torch.cat(found)

    def weigh(self, weights: Tensor) -> None:
        own_class = torch.eye(len(self.model.bias), dtype=torch.float64)
        highlighted, labelled, sentence = weights
        both = [labelled * own_class, highlighted * own_class[self.concepts.backed]]
        self.model.weights.copy_(torch.cat(both))
        self.model.sentence.mul_(sentence)

    def _learn(self, seen: Moments, counted: Tensor) -> None:
        trust = self.evidence.trust_in_names(counted)
        self.concepts.solve(seen, counted, trust)
        sentence = fit_sentence(self.evidence, counted, trust, self.settings)
        self.model.sentence_centre.copy_(sentence.centre)
        self.model.sentence.copy_(sentence.directions)
        self.means = sentence.means


def _folds(evidence: Evidence, is_marked: Tensor) -> tuple[list[Tensor], Tensor]:
    """Stratified folds, and the texts that no fold may remove: their class has no other like it."""
    members = evidence.members.bool()
    is_alone = members & (members.sum(0) == 1) & ~evidence.names.any(1) & (not evidence.several)
    sole = (is_alone | (is_marked & (is_marked.sum(0) == 1))).any(1) | evidence.is_hint
    rarest = (members / members.sum(0).clamp(min=1)).argmax(1)
    order = (2 * rarest + is_marked.any(1)).argsort(stable=True)
    order = order[~evidence.is_hint[order] & (evidence.texts.lengths[order] > 0)]
    return [order[i::FOLDS] for i in range(min(FOLDS, len(order)))] * (len(order) > 1), sole
