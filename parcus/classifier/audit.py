"""How good a classifier is on the texts that it has, and which of them look mislabelled."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold
from tqdm.auto import tqdm

from parcus.classifier import inputs
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.material import gather
from parcus.classifier.targets import Target
from parcus.data.example import Example


@dataclass(frozen=True)
class Audit:
    """Each text's probabilities come from models that never saw it."""

    examples: list[Example]
    classes: list[Any]
    probabilities: NDArray[np.float64]
    without_highlights: NDArray[np.float64]
    metric: ClassVar[str] = "balanced accuracy"

    @property
    def truth(self) -> NDArray[np.int64]:
        return np.array([self.classes.index(example.label) for example in self.examples])

    def scores(self) -> pd.DataFrame:
        """Balanced accuracy in percent, with 95% intervals.

        A mean of classes' hit rates varies at most as one hit rate on `effective` texts would.
        That gets Clopper and Pearson's interval, and the paired difference Bonett and Price's.
        """
        sizes = np.bincount(self.truth)
        shares = 1 / sizes[self.truth] / np.count_nonzero(sizes)
        effective = 1 / float(shares @ shares)
        first, second = (
            p.argmax(1) == self.truth for p in (self.probabilities, self.without_highlights)
        )
        lines = [_rate(shares @ hits, effective) for hits in (first, second)]
        lines.append(_difference(shares @ (first & ~second), shares @ (second & ~first), effective))
        return _in_percent(lines)

    def confusion(self) -> pd.DataFrame:
        """Rows are the given classes, and columns the predicted ones."""
        places = range(len(self.classes))
        counts = confusion_matrix(self.truth, self.probabilities.argmax(1), labels=places)
        return pd.DataFrame(counts, self.classes, self.classes)

    def suspects(self, count: int | None = 5) -> list[tuple[Example, Any, float]]:
        """The texts predicted otherwise than labelled, with that class. The surest come first."""
        best, sureness = self.probabilities.argmax(1), self.probabilities.max(1)
        ranked = (-sureness).argsort(kind="stable")
        return [
            (self.examples[i], self.classes[best[i]], float(sureness[i]))
            for i in ranked[best[ranked] != self.truth[ranked]][:count]
        ]


class AuditOfSeveral(Audit):
    """Where a text has a list of labels."""

    metric = "micro-F1"

    @property
    def truth(self) -> NDArray[Any]:
        return Target("lists", self.classes).members(example.label for example in self.examples)

    def scores(self) -> pd.DataFrame:
        """In percent, with 95% intervals from resampling the texts."""
        count, truth = len(self.examples), self.truth
        resampled = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), 1000)
        weights = np.vstack([np.ones(count), resampled])
        first, second = (
            2
            * weights
            @ (chosen & truth).sum(1)
            / (weights @ (chosen.sum(1) + truth.sum(1))).clip(1)
            for chosen in (self.probabilities > 0.5, self.without_highlights > 0.5)
        )
        figures = (first, second, first - second)
        return _in_percent([(x[0], *np.quantile(x[1:], [0.025, 0.975])) for x in figures])

    def confusion(self) -> pd.DataFrame:
        """For each class, the numbers of texts."""
        truth, chosen = self.truth, self.probabilities > 0.5
        counts = {
            "rightly": truth & chosen,
            "wrongly": chosen & ~truth,
            "not at all": truth & ~chosen,
        }
        return pd.DataFrame({name: x.sum(0) for name, x in counts.items()}, self.classes)

    def suspects(self, count: int | None = 5) -> list[tuple[Example, Any, float]]:
        """By the label that the model is surest should be added or taken away."""
        guesses = Target("lists", self.classes).as_given(self.probabilities > 0.5)
        sureness = np.abs(self.probabilities - self.truth).max(1)
        ranked = (-sureness).argsort(kind="stable")
        wrong = ranked[sureness[ranked] > 0.5][:count]
        return [(self.examples[i], tuple(guesses[i]), float(sureness[i])) for i in wrong]


def _in_percent(lines: Sequence[Sequence[float]]) -> pd.DataFrame:
    names = ["with highlights", "without highlights", "difference"]
    return 100 * pd.DataFrame(lines, names, ["score", "low", "high"])


def _rate(rate: float, texts: float) -> tuple[float, float, float]:
    hits, misses = (round(share * texts, 9) for share in (rate, 1 - rate))
    low = stats.beta.ppf(0.025, hits, misses + 1) if hits else 0
    high = stats.beta.ppf(0.975, hits + 1, misses) if misses else 1
    return rate, low, high


def _difference(gained: float, lost: float, texts: float) -> tuple[float, float, float]:
    gain, loss = ((share * texts + 1) / (texts + 2) for share in (gained, lost))
    half = 1.96 * ((gain + loss - (gain - loss) ** 2) / (texts + 2)) ** 0.5
    return gained - lost, max(-1, gain - loss - half), min(1, gain - loss + half)


def audit(classifier: ParcusClassifier, examples: Sequence[Example], folds: int = 5) -> Audit:
    """Cross-validates with and without the highlights, on the same folds.

    Copies of a text share a fold. Unlabelled examples, and a class with one text, always train.
    """
    examples = inputs.as_examples(examples, None)
    template = clone(classifier).set_params(cache=True, class_prior=None)
    target = gather(template.get_params(), examples, [], None, None).target
    tested, folds_rows = _folds(examples, target, folds)
    variants = [examples]
    if any(example.highlights for example in examples):
        variants.append([Example(example.text, example.label) for example in examples])
    found = np.zeros((len(variants), len(tested), len(target.classes)))
    for rows in tqdm(folds_rows, "Cross-validating", delay=10, leave=False, disable=None):
        texts = [tested[i].text for i in rows]
        held_out = set(texts)
        for own, seen in zip(found, variants, strict=True):
            train = [example for example in seen if example.text not in held_out]
            fitted = clone(template).fit_quietly(train, columns=target.classes * target.several)
            columns = [target.classes.index(label) for label in fitted.classes_.tolist()]
            own[np.ix_(rows, columns)] = fitted.predict_proba(texts)
    kind = AuditOfSeveral if target.several else Audit
    return kind(tested, target.classes, found[0], found[-1])


def can_audit(examples: Sequence[Example]) -> bool:
    return bool(_testable(examples))


def _testable(examples: Sequence[Example]) -> list[Example]:
    first = {x.text: x for x in reversed(examples) if x.label is not None}
    sizes = Counter(example.label for example in first.values())
    is_several = len(first) > 2 and any(isinstance(label, tuple) for label in sizes)
    return [x for x in reversed(first.values()) if is_several or sizes[x.label] > 1]


def _folds(examples: list[Example], target: Target, count: int) -> tuple[list[Example], list[Any]]:
    """The texts to test, and each fold's places among them."""
    tested = _testable(examples)
    if not tested:
        raise ValueError("Cross-validation needs a class with at least two different texts.")
    groups = [0 if target.several else target.classes.index(x.label) for x in tested]
    splitter = StratifiedKFold(min(count, np.bincount(groups).max()), shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        return tested, [rows for _, rows in splitter.split(tested, groups)]
