"""Means over splits, their intervals, and the verdicts that follow."""

import math
from collections.abc import Iterable, Sequence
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

    def above(self, bound: float = 0) -> str:
        """The verdict on "the true mean is above `bound`"."""
        return HOLDS if self.low > bound else FAILS if self.high <= bound else UNCLEAR

    def __format__(self, sign: str) -> str:
        if not self.n:
            return "not run"
        if self.n < MIN_SPLITS:
            return f"{self.mean:{sign}.1f} (too few splits for an interval)"
        return f"{self.mean:{sign}.1f} [{self.low:{sign}.1f}, {self.high:{sign}.1f}]"

    def __str__(self) -> str:
        return format(self)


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


def all_hold(verdicts: Sequence[str]) -> str:
    return FAILS if FAILS in verdicts else UNCLEAR if UNCLEAR in verdicts else HOLDS


def most_hold(verdicts: Sequence[str]) -> str:
    half = len(verdicts) / 2
    if verdicts.count(HOLDS) > half:
        return HOLDS
    return FAILS if verdicts.count(FAILS) >= half else UNCLEAR
