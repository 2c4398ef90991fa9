"""From held-out predictions to estimates with 95% intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import f1_score

from parcus.classifier.labels import LabelFormat

COLUMNS = ["estimate", "low", "high"]
DRAWS = 2000
# The folds' models share their training texts, and so their luck. After Nadeau and Bengio, that
# about doubles the variance of a score: a held-out text is worth half of an independent one.
WORTH = 0.5

Indicators = NDArray[np.bool_]  # texts × classes
Estimate = tuple[float, float, float]
UNKNOWN: Estimate = (np.nan, 0.0, 1.0)


class Sample(NamedTuple):
    """The labelled texts that were drawn at random, under models that hadn't seen them."""

    truth: Indicators
    probabilities: NDArray[np.float64]
    decisions: Indicators
    needs_review: NDArray[np.bool_]


def accuracy_and_macro_f1(truth: Indicators, decisions: Indicators) -> tuple[float, float]:
    present = np.flatnonzero((truth | decisions).any(0))
    each_f1 = [f1_score(truth[:, column], decisions[:, column]) for column in present]
    return float((truth == decisions).all(1).mean()), float(np.mean(each_f1 or [1]))


def scores(sample: Sample, format: LabelFormat, is_untested: NDArray[np.bool_]) -> pd.DataFrame:
    truth, decisions = sample.truth, sample.decisions
    lines = {"accuracy": _share((truth == decisions).all(1))}
    lines["macro_f1"] = _macro_f1(truth, decisions, is_untested)
    for column, name in enumerate(format.classes):
        actual, predicted = truth[:, column], decisions[:, column]
        lines[f"precision_{name}"] = UNKNOWN if is_untested[column] else _share(actual[predicted])
        lines[f"recall_{name}"] = UNKNOWN if is_untested[column] else _share(predicted[actual])
    return pd.DataFrame(lines.values(), list(lines), COLUMNS)


def counts(
    sample: Sample, format: LabelFormat, known: NDArray[np.int64], predicted: NDArray[np.float64]
) -> pd.DataFrame:
    """The `known` labels, plus the other texts' `predicted` probabilities, corrected.

    This is prediction-powered inference: the correction is the mean error on the sample.
    """
    size, others = len(sample.truth), len(predicted)
    if not others or not size:
        estimate = known + predicted.sum(0)
        return _counts_table(format, estimate, known, known + others)
    errors = sample.truth - sample.probabilities
    # One made-up error each way, as in Bonett and Price, since a small sample may well show none.
    variance = (size * errors.var(0) + 2) / (size + 2)
    half_width = stats.t.ppf(0.975, size) * np.sqrt(variance * (1 / size + 1 / others))
    corrected = predicted.mean(0) + errors.mean(0)
    low, high = ((corrected + side * half_width).clip(0, 1) for side in (-1, 1))
    shares = corrected.clip(0, 1)
    if not format.multilabel:
        shares /= shares.sum()
    return _counts_table(format, *(known + others * x for x in (shares.clip(low, high), low, high)))


def review(
    sample: Sample, format: LabelFormat, decisions: Indicators, needs_review: NDArray[np.bool_]
) -> pd.DataFrame:
    """`decisions` and `needs_review` are those of the unlabelled texts."""
    passed, is_wrong = ~sample.needs_review, sample.truth != sample.decisions
    lines = []
    for column in range(len(format.classes)):
        errors = is_wrong[passed & sample.decisions[:, column], column]
        of_class = needs_review[decisions[:, column]]
        lines.append((len(of_class), of_class.sum(), *_share(errors)))
    lines.append((len(needs_review), needs_review.sum(), *_share(is_wrong[passed].any(1))))
    return pd.DataFrame(lines, [*format.classes, "all"], ["texts", "need_review", *COLUMNS])


def _share(outcomes: NDArray[np.bool_]) -> Estimate:
    """With Clopper and Pearson's interval."""
    if not len(outcomes):
        return UNKNOWN
    yes, no = WORTH * outcomes.sum(), WORTH * (~outcomes).sum()
    low = stats.beta.ppf(0.025, yes, no + 1) if yes else 0.0
    high = stats.beta.ppf(0.975, yes + 1, no) if no else 1.0
    return float(outcomes.mean()), low, high


def _macro_f1(truth: Indicators, decisions: Indicators, is_untested: NDArray[np.bool_]) -> Estimate:
    """With an interval from the Bayesian bootstrap, which reweighs the texts at random."""
    if not len(truth):
        return UNKNOWN
    random = np.random.default_rng(0)
    weights = random.gamma(WORTH, size=(DRAWS, len(truth)))
    twice_hits, errors = 2 * weights @ (truth & decisions), weights @ (truth != decisions)
    of_untested = random.uniform(size=(DRAWS, 1))
    # After Good and Turing, classes that were seen once suggest others that weren't. Those score 0.
    classes = truth.shape[1] + random.poisson((truth.sum(0) == 1).sum() / 2, DRAWS)

    def bound(made_up_hits: float, quantile: float) -> float:
        f1 = (twice_hits + made_up_hits) / (twice_hits + errors + WORTH)
        return np.quantile(np.where(is_untested, of_untested, f1).sum(1) / classes, quantile)

    # A class's few texts may show no error, or no hit. So each end gets a made-up one.
    low, high = bound(0, 0.025), bound(WORTH, 0.975)
    _, estimate = accuracy_and_macro_f1(truth, decisions)
    return estimate, min(low, estimate), max(high, estimate)


def _counts_table(format: LabelFormat, *columns: NDArray[np.number]) -> pd.DataFrame:
    return pd.DataFrame(np.column_stack(columns).astype(float), format.classes, COLUMNS)
