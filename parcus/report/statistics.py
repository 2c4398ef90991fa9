"""Means over splits, their intervals, and the verdicts that follow."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import stats

HOLDS, FAILS, UNCLEAR = "holds", "doesn't hold", "can't tell"
MIN_SPLITS = 3


@dataclass(frozen=True)
class Interval:
    """A mean over splits with Student's 95% interval. The test set is taken as fixed."""

    mean: float
    low: float
    high: float
    n: int

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        x = np.array([value for value in values if not math.isnan(value)])
        mean = float(x.mean()) if len(x) else math.nan
        half = stats.t.ppf(0.975, len(x) - 1) * stats.sem(x) if len(x) >= MIN_SPLITS else math.nan
        return cls(mean, mean - half, mean + half, len(x))

    @property
    def brief(self) -> str:
        return f"{self.mean:.1f}" if self.n else "not run"

    @property
    def has_bounds(self) -> bool:
        return self.n >= MIN_SPLITS

    def p_above(self, bound: float) -> float:
        """The one-sided p-value of "the true mean is above `bound`". 1 with too few splits."""
        if not self.has_bounds:
            return 1.0
        error = (self.high - self.mean) / stats.t.ppf(0.975, self.n - 1)
        if not error:
            return float(self.mean <= bound)
        return float(stats.t.sf((self.mean - bound) / error, self.n - 1))

    def p_below(self, bound: float) -> float:
        return 1 - self.p_above(bound) if self.has_bounds else 1.0

    def above(self, bound: float = 0) -> str:
        """The verdict on "the true mean is above `bound`"."""
        return HOLDS if self.low > bound else FAILS if self.high <= bound else UNCLEAR

    def __format__(self, sign: str) -> str:
        if not self.n:
            return "not run"
        if not self.has_bounds:
            return f"{self.mean:{sign}.1f} (too few splits for an interval)"
        return f"{self.mean:{sign}.1f} [{self.low:{sign}.1f}, {self.high:{sign}.1f}]"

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
    own = rows[(rows.dataset == dataset) & (rows.model == model)]
    return own.pivot(index="split", columns="train_size", values="score")


def at(table: pd.DataFrame, size: int) -> pd.Series:
    """One size's column of `scores`, empty if it wasn't run."""
    return table.reindex(columns=[size])[size].astype(float)


def paired(rows: pd.DataFrame, dataset: str, first: str, second: str) -> pd.DataFrame:
    """`first` minus `second` on the same training sets: splits × sizes."""
    return scores(rows, dataset, first) - scores(rows, dataset, second)


def over_sizes(differences: pd.DataFrame) -> tuple[Interval, list[int]]:
    """Sizes within a split share examples, so they are averaged first: one value a split."""
    usable = differences.loc[:, differences.count() >= MIN_SPLITS].dropna()
    return Interval.of(usable.mean(axis=1)), [int(size) for size in usable.columns]
