"""Means over splits with their intervals, paired differences, and how a number is rounded."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from parcus.experiments.decisions import unpack_decisions
from parcus.experiments.study import Study

MIN_SPLITS = 3


def one_decimal(value: float, sign: str = "") -> str:
    """How every score is shown. A tie such as 79.45 rounds up, and zero has no minus sign."""
    exact = Decimal(f"{value:.6f}")  # without the noise of binary fractions
    return f"{exact.quantize(Decimal('0.1'), ROUND_HALF_UP):{sign}z}"


@dataclass(frozen=True)
class Interval:
    """A mean over splits, with its 95% confidence interval.

    Attributes
    ----------
    mean : float
        The mean of the splits' values.
    low, high : float
        The ends of the interval. They are NaN with fewer than three splits.
    n : int
        The number of splits.

    Examples
    --------
    >>> print(Interval.of([38.0, 41.0, 39.5, 40.5]))
    39.8 [37.6, 41.9]
    """

    mean: float
    low: float
    high: float
    n: int
    standard_error: float = field(default=math.nan, repr=False)
    degrees_of_freedom: float = field(default=math.nan, repr=False)

    @classmethod
    def of(cls, values: Iterable[float], test_variance: float = 0.0) -> Self:
        """Compute Student's interval.

        Parameters
        ----------
        values : iterable of float
            One value per split. NaNs are left out.
        test_variance : float, default=0.0
            The variance that the sampling of the test set adds to the mean.

        Returns
        -------
        Interval

        Examples
        --------
        >>> print(Interval.of([1.0, 2.0]))
        1.5 (too few splits for an interval)
        """
        known = np.array([value for value in values if not math.isnan(value)])
        n = len(known)
        mean = float(known.mean()) if n else math.nan
        if n < MIN_SPLITS:
            return cls(mean, math.nan, math.nan, n)
        split_variance = float(known.round(9).var(ddof=1)) / n
        variance = split_variance + test_variance
        # Welch and Satterthwaite's approximation. The test set's variance is taken as known.
        degrees = (n - 1) * (variance / split_variance) ** 2 if split_variance else math.inf
        half_width = float(stats.t.ppf(0.975, degrees)) * math.sqrt(variance)
        return cls(mean, mean - half_width, mean + half_width, n, math.sqrt(variance), degrees)

    @property
    def brief(self) -> str:
        return one_decimal(self.mean) if self.n else "not run"

    @property
    def has_bounds(self) -> bool:
        return self.n >= MIN_SPLITS

    def p_above(self, bound: float) -> float:
        """The one-sided p-value of "the true mean is above `bound`"."""
        return self._p_value(self.mean - bound)

    def p_below(self, bound: float) -> float:
        """The one-sided p-value of "the true mean is below `bound`"."""
        return self._p_value(bound - self.mean)

    def _p_value(self, margin: float) -> float:
        if not self.has_bounds:
            return 1.0
        if self.standard_error < 1e-9:  # equal values allow no t-test, so this is a sign test
            return 0.5**self.n if margin > 1e-9 else 1.0
        return float(stats.t.sf(margin / self.standard_error, self.degrees_of_freedom))

    def __format__(self, sign: str) -> str:
        if not self.n:
            return "not run"
        if not self.has_bounds:
            return f"{one_decimal(self.mean, sign)} (too few splits for an interval)"
        mean, low, high = (one_decimal(x, sign) for x in (self.mean, self.low, self.high))
        return f"{mean} [{low}, {high}]"

    def __str__(self) -> str:
        return format(self)


def bounds(values: Iterable[float]) -> tuple[float, float]:
    """The 95% interval, as seaborn's `errorbar` takes it."""
    interval = Interval.of(values)
    return interval.low, interval.high


def signed(differences: Iterable[float]) -> str:
    """Their mean, and its 95% interval."""
    return f"{Interval.of(differences):+}"


def scores(rows: pd.DataFrame, dataset: str, model: str) -> pd.DataFrame:
    """Splits × training sizes. Mixing protocols, seeds or encoders is an error."""
    runs = rows[(rows.dataset == dataset) & (rows.model == model)]
    return runs.pivot(index="split", columns="train_size", values="score")


def at(table: pd.DataFrame, size: int) -> pd.Series:
    """One size's column of `scores`, empty if it wasn't run."""
    return table.reindex(columns=[size])[size].astype(float)


def paired(rows: pd.DataFrame, dataset: str, first: str, second: str) -> pd.DataFrame:
    """`first` minus `second` on the same training sets: splits × sizes."""
    return scores(rows, dataset, first) - scores(rows, dataset, second)


def by_split(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs' mean score per split in column 0, then one column per test text.

    A text's column holds the change in the score when that text is left out (the jackknife).
    Such tables can be added and subtracted, and `interval` summarises the result.
    Only runs that stored their decisions, as those on SPOUSE do, have the texts' columns.
    """
    lines = []
    for score, stored in zip(runs.score, runs.decisions, strict=True):
        changes = np.empty(0)
        if isinstance(stored, dict):
            changes = _jackknife(stored["count"], stored["labels"], *stored["reported"])
        lines.append(np.r_[score, changes])
    width = min(map(len, lines), default=1)
    table = np.array([line[:width] for line in lines]).reshape(-1, width)
    return pd.DataFrame(table, runs.split.to_numpy()).groupby(level=0).mean()


def cell(rows: pd.DataFrame, dataset: str, model: str, size: int) -> pd.DataFrame:
    """`by_split` for one cell of Table 3."""
    is_in_cell = (rows.dataset == dataset) & (rows.model == model) & (rows.train_size == size)
    return by_split(rows[is_in_cell])


def interval(table: pd.DataFrame) -> Interval:
    """The mean of a `by_split` table. Its interval covers the splits and the test set."""
    table = table.dropna(subset=[0])
    changes = table.drop(columns=0).mean()
    return Interval.of(table[0], test_variance=float((changes**2).sum()))


def difference(rows: pd.DataFrame, dataset: str, first: str, second: str, size: int) -> Interval:
    """`first` minus `second` on the same training sets."""
    return interval(cell(rows, dataset, first, size) - cell(rows, dataset, second, size))


@lru_cache(maxsize=4096)
def _jackknife(count: int, labels: str, *decisions: str) -> NDArray[np.float64]:
    truth = unpack_decisions(labels, count).astype(float)
    predicted = np.array([unpack_decisions(one, count) for one in decisions], float)
    # F1 is the ratio of these two sums over the texts.
    numerators, denominators = 2 * truth * predicted, truth + predicted
    without_each = [x.sum(1, keepdims=True) - x for x in (numerators, denominators)]
    f1 = 100 * (without_each[0] / without_each[1].clip(min=1)).mean(0)
    return f1 - f1.mean()


def paired_difference(study: Study, first: str, second: str) -> pd.DataFrame:
    """Compare two models on the same training sets.

    Parameters
    ----------
    study : Study
        Names the datasets, sizes and splits. Its own models are ignored.
    first, second : str
        The models' names in `MODELS`.

    Returns
    -------
    pandas.DataFrame
        One line per dataset and size: the `mean` of `first` minus `second`, the ends of its 95%
        interval (`low`, `high`) and the number of `splits`. On SPOUSE the interval also covers
        the sampling of the test set.

    Examples
    --------
    >>> study = Study("spouse", "parcus", train_sizes=60)
    >>> paired_difference(study, "parcus", "nbow").columns.tolist()
    ['mean', 'low', 'high', 'splits']
    """
    rows = study.but(models=[first, second]).rows()
    lines = []
    for dataset in study.datasets:
        for size in study.sizes(dataset, first):
            gap = difference(rows, dataset, first, second, size)
            lines.append((dataset, size, gap.mean, gap.low, gap.high, gap.n))
    columns = ["dataset", "train_size", "mean", "low", "high", "splits"]
    return pd.DataFrame(lines, columns=columns).set_index(columns[:2])
