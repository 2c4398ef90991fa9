"""Means over splits with their intervals, paired differences, and how a number is rounded."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Self

import numpy as np
import pandas as pd
from scipy import stats

from parcus.experiments.study import Study

HOLDS, FAILS, UNCLEAR = "holds", "doesn't hold", "can't tell"
MIN_SPLITS = 3


def one_decimal(value: float, sign: str = "") -> str:
    """How every score is shown. A tie such as 79.45 rounds up, and zero has no minus sign."""
    exact = Decimal(f"{value:.6f}")  # without the noise of binary fractions
    return f"{exact.quantize(Decimal('0.1'), ROUND_HALF_UP):{sign}z}"


@dataclass(frozen=True)
class Interval:
    """A mean over splits with Student's 95% interval."""

    mean: float
    low: float
    high: float
    n: int

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        x = np.array([value for value in values if not math.isnan(value)])
        mean = float(x.mean()) if len(x) else math.nan
        if len(x) < MIN_SPLITS:
            return cls(mean, math.nan, math.nan, len(x))
        return cls._around(mean, float(x.std(ddof=1)), len(x))

    @classmethod
    def _around(cls, mean: float, deviation: float, n: int) -> Self:
        half = stats.t.ppf(0.975, n - 1) * deviation / math.sqrt(n)
        return cls(mean, mean - half, mean + half, n)

    @property
    def brief(self) -> str:
        return one_decimal(self.mean) if self.n else "not run"

    @property
    def has_bounds(self) -> bool:
        return self.n >= MIN_SPLITS

    @property
    def standard_error(self) -> float:
        return (self.high - self.mean) / stats.t.ppf(0.975, self.n - 1)

    def with_splits(self, n: int) -> Self:
        """The interval that so many splits would give, with the same mean and deviation."""
        return self._around(self.mean, self.standard_error * math.sqrt(self.n), n)

    def p_above(self, bound: float) -> float:
        """The one-sided p-value of "the true mean is above `bound`". 1 with too few splits."""
        if not self.has_bounds:
            return 1.0
        if self.high == self.mean:
            return float(self.mean <= bound)
        return float(stats.t.sf((self.mean - bound) / self.standard_error, self.n - 1))

    def p_below(self, bound: float) -> float:
        return 1 - self.p_above(bound) if self.has_bounds else 1.0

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


def paired_difference(study: Study, first: str, second: str) -> pd.DataFrame:
    """`first` minus `second` on the same training sets, with its 95% interval.

    There is a line for each dataset and size: `mean`, `low`, `high` and the number of `splits`.
    """
    rows = study.but(models=[first, second]).rows()
    lines = []
    for dataset in study.datasets:
        differences = paired(rows, dataset, first, second)
        for size in study.sizes(dataset, first):
            x = Interval.of(at(differences, size))
            lines.append((dataset, size, x.mean, x.low, x.high, x.n))
    columns = ["dataset", "train_size", "mean", "low", "high", "splits"]
    return pd.DataFrame(lines, columns=columns).set_index(columns[:2])
