"""The filters that keep at most one rule per explanation, and the model that weighs their votes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit

from parcus.data.explanations import Candidate, CrowdExplanation
from parcus.experiments.recipes.babble.forms import Form
from parcus.experiments.recipes.babble.grammar import parse

Fired = NDArray[np.bool_]  # candidates × rules
FIRST_RECALL = 0.25  # the share of the positives that a rule is first taken to find
PRIOR_VOTES = 10  # the first guess at a rule's precision counts as this many votes


class Rule(NamedTuple):
    """Votes for its label where its condition holds, and otherwise abstains."""

    condition: Form
    label: int

    def fires(self, candidates: Sequence[Candidate]) -> NDArray[np.bool_]:
        return np.fromiter(map(self.condition.compile(), candidates), bool, len(candidates))


def learn_rules(
    explanations: Sequence[CrowdExplanation], pool: Sequence[Candidate]
) -> tuple[list[Rule], Counter[str]]:
    """The rules, and the number of explanations that passed each filter."""
    rules: list[Rule] = []
    reached: Counter[str] = Counter()
    seen_rules, seen_votes = set(), set()
    for explanation in explanations:
        readings = [Rule(condition, explanation.label) for condition in parse(explanation)]
        reached["parsed"] += bool(readings)
        if explanation.about:
            readings = [rule for rule in readings if rule.fires([explanation.about])]
        reached["true_of_example"] += bool(readings)
        coverage = {}
        for rule in readings:
            if rule in seen_rules:
                continue
            seen_rules.add(rule)
            fired = rule.fires(pool)
            if fired.any() and not fired.all() and fired.tobytes() not in seen_votes:
                seen_votes.add(fired.tobytes())
                coverage[rule] = fired.sum()
        if coverage:
            rules.append(min(coverage, key=coverage.__getitem__))  # the most specific
    reached["rules"] = len(rules)
    return rules, reached


def fired_by(rules: Sequence[Rule], candidates: Sequence[Candidate]) -> Fired:
    table = np.zeros((len(candidates), len(rules)), bool)
    for column, rule in enumerate(rules):
        table[:, column] = rule.fires(candidates)
    return table


class LabelModel(NamedTuple):
    weights: NDArray[np.float64]
    bias: float

    def log_odds(self, fired: Fired) -> NDArray[np.float64]:
        return fired @ self.weights + self.bias


def label_models(rules: Sequence[Rule], fired: Fired, share: float) -> Iterator[LabelModel]:
    """Naive Bayes with the class hidden, after each round of EM on the unlabelled pool.

    `share` is how common the positive class is. A rule's precision is how common that class is
    where the rule fires. Rules overlap, which misleads EM in the end, so the caller picks a round.
    """
    is_positive = np.array([rule.label for rule in rules], bool)
    # A rule that fires on half of the pool can't be mostly right about a rare class.
    affordable = np.clip(share * FIRST_RECALL / fired.mean(0), 1.2 * share, max(0.5, 1.2 * share))
    first_guess = precisions = np.where(is_positive, affordable, share / 4)
    while True:
        weights = logit(precisions) - logit(share)
        weights[(weights > 0) != is_positive] = 0  # a rule may be ignored, but not reversed
        model = LabelModel(weights, _bias_for(fired @ weights, share))
        yield model
        positives = expit(model.log_odds(fired)) @ fired
        precisions = (positives + PRIOR_VOTES * first_guess) / (fired.sum(0) + PRIOR_VOTES)


def _bias_for(scores: NDArray[np.float64], share: float) -> float:
    limit = np.abs(scores).max() + 20
    return brentq(lambda bias: expit(scores + bias).mean() - share, -limit, limit)
