"""How good a classifier is on the texts that it has, and which of them look mislabelled."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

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
from parcus.data.example import Example


@dataclass(frozen=True)
class Audit:
    """Each text's probabilities come from models that never saw it."""

    examples: list[Example]
    classes: list[Any]
    probabilities: NDArray[np.float64]
    without_highlights: NDArray[np.float64]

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
        names = ["with highlights", "without highlights", "difference"]
        return 100 * pd.DataFrame(lines, names, ["score", "low", "high"])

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

    Copies of a text share a fold. A class with one text always trains, and isn't scored.
    """
    examples = inputs.as_examples(examples, None)
    classes = inputs.classes_of(examples)
    first = {example.text: example for example in reversed(examples)}
    sizes = Counter(example.label for example in first.values())
    tested = [example for example in reversed(first.values()) if sizes[example.label] > 1]
    if not tested:
        raise ValueError("Cross-validation needs a class with at least two different texts.")
    splitter = StratifiedKFold(min(folds, max(sizes.values())), shuffle=True, random_state=0)
    template = clone(classifier).set_params(cache=True, class_prior=None)
    found = np.zeros((2, len(tested), len(classes)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(splitter.split(tested, [classes.index(e.label) for e in tested]))
        for _, rows in tqdm(splits, "Cross-validating", delay=10, leave=False):
            texts = [tested[i].text for i in rows]
            held_out = set(texts)
            train = [example for example in examples if example.text not in held_out]
            for i, seen in enumerate((train, [replace(e, highlights=()) for e in train])):
                fitted = clone(template).fit_quietly(seen)
                columns = [classes.index(label) for label in fitted.classes_.tolist()]
                found[i][np.ix_(rows, columns)] = fitted.predict_proba(texts)
    return Audit(tested, classes, *found)
