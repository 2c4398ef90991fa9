"""How good a classifier is on the texts that it has, and which of them look mislabelled."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold
from tqdm.auto import tqdm

from parcus.classifier import inputs
from parcus.classifier.estimator import ParcusClassifier
from parcus.data.example import Example

RESAMPLES = 2000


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
        """Balanced accuracy in percent. The 95% intervals come from reweighting the texts.

        Each class also gets half a hit and half a miss (Jeffreys' prior), so that a perfect score
        on a few texts isn't taken for a certain one.
        """
        truth, random = self.truth, np.random.default_rng(0)
        hits = np.stack(
            [p.argmax(1) == truth for p in (self.probabilities, self.without_highlights)]
        )
        kinds = 2 * hits[0] + hits[1]  # both miss, the second hits, the first hits, both hit
        scored = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, -1, 1, 0]]).T
        counts = [np.bincount(kinds[truth == c], minlength=4) for c in np.unique(truth)]
        score = 100 * np.mean([own / own.sum() @ scored for own in counts], axis=0)
        draws = np.mean(
            [random.dirichlet(own + 0.25, RESAMPLES) @ scored for own in counts], axis=0
        )
        low, high = np.percentile(100 * draws, [2.5, 97.5], axis=0)
        columns = {"score": score, "low": np.minimum(low, score), "high": np.maximum(high, score)}
        return pd.DataFrame(columns, ["with highlights", "without highlights", "difference"])

    def confusion(self) -> pd.DataFrame:
        """Rows are the given classes, and columns the predicted ones."""
        places = range(len(self.classes))
        counts = confusion_matrix(self.truth, self.probabilities.argmax(1), labels=places)
        return pd.DataFrame(counts, self.classes, self.classes)

    def suspects(self, count: int = 5) -> list[tuple[Example, Any, float]]:
        """The texts predicted otherwise than labelled: with that class, and its probability."""
        best, truth = self.probabilities.argmax(1), self.truth
        ranked = self.probabilities[range(len(truth)), truth].argsort(kind="stable")
        return [
            (self.examples[i], self.classes[best[i]], float(self.probabilities[i].max()))
            for i in ranked[best[ranked] != truth[ranked]][:count]
        ]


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
        warnings.filterwarnings("ignore", "Only one example|The least populated class")
        splits = list(splitter.split(tested, [classes.index(e.label) for e in tested]))
        for _, rows in tqdm(splits, "Cross-validating", delay=10, leave=False):
            texts = [tested[i].text for i in rows]
            held_out = set(texts)
            train = [example for example in examples if example.text not in held_out]
            for i, seen in enumerate((train, [replace(e, highlights=()) for e in train])):
                fitted = clone(template).fit(seen)
                columns = [classes.index(label) for label in fitted.classes_.tolist()]
                found[i][np.ix_(rows, columns)] = fitted.predict_proba(texts)
    return Audit(tested, classes, *found)
