"""From held-out predictions to estimates with 95% intervals."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from parcus.classifier.inputs.labels import LabelFormat

COLUMNS = ["estimate", "low", "high"]
DRAWS = 2000
# The folds' models share their training texts, and so their luck. After Nadeau and Bengio, that
# about doubles the variance of a score: a held-out text is worth half of an independent one.
FOLD_WEIGHT = 0.5

Indicators = NDArray[np.bool_]  # texts × classes
Estimate = tuple[float, float, float]
UNKNOWN: Estimate = (np.nan, 0.0, 1.0)


class Answers(NamedTuple):
    """One row per text, and one column per class of the whole file."""

    probabilities: NDArray[np.float64]
    decisions: Indicators
    needs_review: NDArray[np.bool_]
    vectors: NDArray[np.float64]  # the sentence vectors

    @classmethod
    def blank(cls, texts: int, classes: int, dimensions: int) -> Self:
        probabilities, vectors = np.zeros((texts, classes)), np.zeros((texts, dimensions))
        return cls(probabilities, probabilities.astype(bool), np.ones(texts, bool), vectors)

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: NDArray[Any] | slice) -> Self:
        columns: list[Any] = [column[rows] for column in self]
        return type(self)(*columns)


class Sample(NamedTuple):
    """The labelled texts that were drawn at random, under models that hadn't seen them."""

    truth: Indicators
    probabilities: NDArray[np.float64]
    decisions: Indicators
    needs_review: NDArray[np.bool_]
    weight: float = FOLD_WEIGHT  # of each text, where an independent test text has 1

    @classmethod
    def of(
        cls, truth: Indicators, answers: Answers, rows: NDArray[np.bool_], is_cross_validated: bool
    ) -> Self:
        probabilities, decisions, needs_review, _ = answers.take(rows)
        weight = FOLD_WEIGHT if is_cross_validated else 1
        return cls(truth[rows], probabilities, decisions, needs_review, weight)


def accuracy_and_macro_f1(truth: Indicators, decisions: Indicators) -> tuple[float, float]:
    macro_f1 = _weighted_macro_f1(truth, decisions, np.ones((1, len(truth))))
    return float((truth == decisions).all(1).mean()), float(macro_f1[0])


def differences(truth: Indicators, first: Indicators, second: Indicators) -> pd.DataFrame:
    """The second model's accuracy and macro-F1 minus the first's, on the same texts."""
    gains = (truth == second).all(1).astype(int) - (truth == first).all(1)
    # Bonett and Price's interval for paired proportions adds one made-up win and one loss.
    adjusted = np.r_[gains, 1, -1]
    half_width = stats.norm.ppf(0.975) * adjusted.std() / np.sqrt(len(adjusted))
    low, high = np.clip(adjusted.mean() + np.array([-1, 1]) * half_width, -1, 1)

    weights = np.random.default_rng(0).exponential(size=(DRAWS, len(truth)))  # a Bayesian bootstrap
    weights[0] = 1
    draws = _weighted_macro_f1(truth, second, weights) - _weighted_macro_f1(truth, first, weights)
    lines = [(gains.mean(), low, high), (draws[0], *np.quantile(draws, [0.025, 0.975]))]
    return pd.DataFrame(lines, ["accuracy", "macro_f1"], COLUMNS)


def _weighted_macro_f1(
    truth: Indicators, decisions: Indicators, weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """One score per row of the texts' weights, over the classes that occur or are predicted."""
    is_present = (truth | decisions).any(0)
    if not is_present.any():
        return np.ones(len(weights))
    truth, decisions = truth[:, is_present], decisions[:, is_present]
    twice_hits = 2 * weights @ (truth & decisions)
    return (twice_hits / (twice_hits + weights @ (truth != decisions))).mean(1)


def scores(sample: Sample, format: LabelFormat, is_untested: NDArray[np.bool_]) -> pd.DataFrame:
    truth, decisions, weight = sample.truth, sample.decisions, sample.weight
    lines = {"accuracy": _share((truth == decisions).all(1), weight)}
    lines["macro_f1"] = _macro_f1(truth, decisions, is_untested, weight)
    for column, name in enumerate(format.classes):
        actual, predicted = truth[:, column], decisions[:, column]
        for score, outcomes in (("precision", actual[predicted]), ("recall", predicted[actual])):
            lines[f"{score}_{name}"] = UNKNOWN if is_untested[column] else _share(outcomes, weight)
    return pd.DataFrame(lines.values(), list(lines), COLUMNS)


def counts(
    sample: Sample,
    format: LabelFormat,
    known: NDArray[np.int64],
    predicted: NDArray[np.float64],
    copies: NDArray[np.int64] | None = None,  # the number of rows that have each distinct text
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
    # The copies of a text share its error, so together they are worth fewer independent texts.
    independent = others if copies is None else others**2 / (copies**2).sum()
    half_width = stats.t.ppf(0.975, size) * np.sqrt(variance * (1 / size + 1 / independent))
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
        lines.append((len(of_class), of_class.sum(), *_share(errors, sample.weight)))
    errors = is_wrong[passed].any(1)
    lines.append((len(needs_review), needs_review.sum(), *_share(errors, sample.weight)))
    total = "all"
    while total in format.classes:
        total += " classes"
    return pd.DataFrame(lines, [*format.classes, total], ["texts", "need_review", *COLUMNS])


def _share(outcomes: NDArray[np.bool_], weight: float) -> Estimate:
    """With Clopper and Pearson's interval."""
    if not len(outcomes):
        return UNKNOWN
    yes, no = weight * outcomes.sum(), weight * (~outcomes).sum()
    low = stats.beta.ppf(0.025, yes, no + 1) if yes else 0.0
    high = stats.beta.ppf(0.975, yes + 1, no) if no else 1.0
    return float(outcomes.mean()), low, high


def _macro_f1(
    truth: Indicators, decisions: Indicators, is_untested: NDArray[np.bool_], weight: float
) -> Estimate:
    """With an interval from the Bayesian bootstrap, which reweighs the texts at random."""
    if not len(truth):
        return UNKNOWN
    random = np.random.default_rng(0)
    weights = random.gamma(weight, size=(DRAWS, len(truth)))
    twice_hits, errors = 2 * weights @ (truth & decisions), weights @ (truth != decisions)
    of_untested = random.uniform(size=(DRAWS, 1))
    # After Good and Turing, classes that were seen once suggest others that weren't. Those score 0.
    classes = truth.shape[1] + random.poisson((truth.sum(0) == 1).sum() / 2, DRAWS)

    def bound(made_up_hits: float, quantile: float) -> float:
        f1 = (twice_hits + made_up_hits) / (twice_hits + errors + weight)
        return np.quantile(np.where(is_untested, of_untested, f1).sum(1) / classes, quantile)

    # A class's few texts may show no error, or no hit. So each end gets a made-up one.
    low, high = bound(0, 0.025), bound(weight, 0.975)
    _, estimate = accuracy_and_macro_f1(truth, decisions)
    return estimate, min(low, estimate), max(high, estimate)


def _counts_table(format: LabelFormat, *columns: NDArray[np.number]) -> pd.DataFrame:
    return pd.DataFrame(np.column_stack(columns).astype(float), format.classes, COLUMNS)
