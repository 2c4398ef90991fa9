"""Babble Labble as a recipe. Its training size counts explanations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from parcus._utils.files import shuffled
from parcus.data.benchmark import Benchmark
from parcus.data.example import Example
from parcus.data.explanations import Candidate, CrowdExplanation, as_candidates, crowd_explanations
from parcus.data.spouse import SPOUSE, Couple
from parcus.experiments.recipes.babble.rules import fired_by, label_models, learn_rules
from parcus.experiments.recipes.bags_of_words import TOKEN
from parcus.experiments.trial import Outcome, Recipe, Trial, labels_of
from parcus.training.search import decide, select

SIZES = (10, 30, 60, 150)  # SPOUSE's usual ones, as far as the 195 explanations go
TRAINING_EXPLANATIONS = 41
AROUND = 3  # tokens on the outer side of each name, for the final classifier
THRESHOLDS = tuple(percent / 100 for percent in range(3, 100, 2))
ROUNDS = 4  # label models to choose from
_MADE_UP = (
    CrowdExplanation('"wife" or "knot" is after person2', 1, None),
    CrowdExplanation(
        "'warm' is within 3 words of person2 and 'town' is not in the sentence", 1, None
    ),
    CrowdExplanation('person2 is immediately followed by "the"', 0, None),
    CrowdExplanation('none of the words "wife", "warm" or "knot" is in the sentence', 0, None),
)


@dataclass(frozen=True)
class BabbleLabble(Recipe):
    """Reads the training pool's texts, never its labels. Validation labels make its choices."""

    uses_encoder: ClassVar[bool] = False
    final_classifier: bool = False
    training_only: bool = False  # leaves out the explanations of validation rows
    costs: tuple[float, ...] = (0.03, 0.3)

    def sizes(self, benchmark: Benchmark, asked: Sequence[int] | None) -> Sequence[int]:
        if benchmark.title != SPOUSE.title:
            return []
        if self.training_only:
            return [TRAINING_EXPLANATIONS]
        return [size for size in asked or SIZES if size <= max(SIZES)]

    def run(self, trial: Trial) -> Outcome:
        known = [x for x in crowd_explanations() if x.from_training or not self.training_only]
        drawn = shuffled(len(known), trial.seed)[: len(trial.parts.train)]
        chosen = [known[place] for place in sorted(drawn)]
        parts = trial.benchmark.load()
        return self.teach(trial, chosen, parts.train, parts.validation, parts.test)

    def probe(self, trial: Trial) -> Outcome:
        parts = trial.benchmark.load()
        sets = [
            [Couple(e.text, min(e.label, 1), (), e.text, ("Alex", "Chris")) for e in examples]
            for examples in (parts.train, parts.test, parts.test)
        ]
        two_classes = replace(trial, benchmark=SPOUSE)
        return replace(self, costs=self.costs[-1:]).teach(two_classes, _MADE_UP, *sets)

    def teach(
        self, trial: Trial, explanations: Sequence[CrowdExplanation], *sets: Sequence[Example]
    ) -> Outcome:
        """`sets` are the pool, the validation set and the test set."""
        pool, validation, test = (_candidates(tuple(examples)) for examples in sets)
        explained = {(x.about.text, frozenset(x.about.names)) for x in explanations if x.about}
        kept = [
            i for i, x in enumerate(validation) if (x.text, frozenset(x.names)) not in explained
        ]
        validation, labels = [validation[i] for i in kept], labels_of(sets[1])[kept]

        rules, reached = learn_rules(explanations, pool)
        fired, *held_out = (fired_by(rules, part) for part in (pool, validation, test))
        models = list(islice(label_models(rules, fired, labels.double().mean().item()), ROUNDS))
        logits = [_as_logits([model.log_odds(votes) for model in models]) for votes in held_out]
        best = select(logits[0], labels, "f1", THRESHOLDS)
        chosen: dict[str, float | None] = {"rounds": best.place}
        if self.final_classifier:
            logits = self._classify(pool, models[best.place].log_odds(fired), validation, test)
            best = select(logits[0], labels, "f1", THRESHOLDS)
            chosen["cost"] = self.costs[best.place]
        chosen["threshold"] = best.threshold
        predicted = decide(logits[1][best.place], best.threshold)
        score = trial.score(sets[2], predicted)
        return Outcome(score, best.score, chosen, dict(reached), logits[0], predicted[None])

    def _classify(
        self, pool: Sequence[Candidate], log_odds: NDArray[np.float64], *others: Sequence[Candidate]
    ) -> list[torch.Tensor]:
        """Logistic regressions on the pool's soft labels. For each other set, their logits."""
        counter = CountVectorizer(analyzer=ngrams, binary=True, min_df=2)
        x = counter.fit_transform(pool)
        # A soft label is the same row twice, once as each class, weighted by its probability.
        twice, y = sparse.vstack([x, x]), np.repeat([1, 0], len(pool))
        shares = np.concatenate([expit(log_odds), expit(-log_odds)])
        models = [LogisticRegression(C=c, max_iter=500).fit(twice, y, shares) for c in self.costs]
        features = map(counter.transform, others)
        return [_as_logits([model.decision_function(x) for model in models]) for x in features]


def ngrams(candidate: Candidate) -> list[str]:
    """The lower-case 1- to 3-grams between and around the names, which are masked."""
    text, first, second = candidate.text.lower(), candidate.first, candidate.second
    before, between, after = (
        re.findall(TOKEN, piece)
        for piece in (text[: first[0]], text[first[1] : second[0]], text[second[1] :])
    )
    words = [*before[-AROUND:], "<1>", *between, "<2>", *after[:AROUND]]
    return [" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words) - n + 1)]


def _as_logits(log_odds: Sequence[NDArray[np.float64]]) -> torch.Tensor:
    """Models × rows × the two classes."""
    return torch.tensor(np.stack([np.zeros_like(log_odds), log_odds], axis=-1))


_candidates = lru_cache(maxsize=3)(as_candidates)
