"""The one rule by which paired differences become verdicts, and verdicts as Markdown."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from parcus.report.names import title
from parcus.report.paper import PAPERS_DATASETS
from parcus.report.statistics import FAILS, HOLDS, UNCLEAR, Interval, one_decimal

LEVEL = 0.05  # the false discovery rate, within the paper's claims and within our own
SMALLEST_EFFECT = 1.0  # points. A smaller gain is no help, and a smaller loss is a match
MOST_SPLITS = 1000
PAPER, OURS = "the paper", "our own"

_MARKS = {HOLDS: "✓", FAILS: "✗", UNCLEAR: "?"}


@dataclass(frozen=True)
class Comparison:
    sentence: str  # with "{gap}" for such as "2.5 points above", or "{mean}" for the bare number
    interval: Interval
    handicap: float = 0.0  # what our rival falls short of the paper's, where that is far

    def __str__(self) -> str:
        x = self.interval
        sentence = self.sentence[0].upper() + self.sentence[1:]
        if not x.n:
            return f"Not run: how {self.sentence.format(gap='against', mean='many')}."
        points = one_decimal(abs(x.mean))
        side = "above" if x.mean > 0 else "below"
        gap = "level with" if points == "0.0" else f"{points} points {side}"
        sign = "+" if "{gap}" in sentence else ""
        spread = f"only {x.n} of the 3 splits that an interval needs"
        if x.has_bounds:
            spread = f"{one_decimal(x.low, sign)} to {one_decimal(x.high, sign)}, {x.n} splits"
        text = f"{sentence.format(gap=gap, mean=one_decimal(x.mean))} ({spread})."
        if self.handicap:
            text += (
                f" Our rival is far under the paper's figure for it, so the first "
                f"{one_decimal(self.handicap)} points of a lead don't count."
            )
        return text


class Claim(NamedTuple):
    """That `needed` of the comparisons, or else all, have a mean above the `bar`."""

    name: str
    section: str  # of the paper. Empty for a question of our own
    comparisons: Sequence[Comparison]
    bar: float = 0.0
    needed: int | None = None

    @property
    def is_run(self) -> bool:
        return all(x.interval.has_bounds for x in self.comparisons)

    def test(self) -> tuple[str, float]:
        """The verdict to which the runs lean, and its two-sided p-value."""
        needed = self.needed or len(self.comparisons)
        fatal = len(self.comparisons) - needed + 1  # so many failing comparisons refute it
        fails_under = self.bar or SMALLEST_EFFECT
        above = sorted(x.interval.p_above(self.bar + x.handicap) for x in self.comparisons)
        below = sorted(x.interval.p_below(fails_under) for x in self.comparisons)
        # The partial-conjunction test of Benjamini and Heller, in each direction.
        p_holds = min(1.0, 2 * fatal * above[needed - 1])
        p_fails = min(1.0, 2 * needed * below[fatal - 1])
        # A gain can be both sure and too small to matter.
        if p_fails < LEVEL or p_fails <= p_holds:
            return FAILS, p_fails
        return HOLDS, p_holds

    def splits_needed(self, p: float) -> int | None:
        """To reach that p-value, if means and deviations stay. None beyond `MOST_SPLITS`."""

        def is_settled(splits: int) -> bool:
            grown = [replace(x, interval=x.interval.with_splits(splits)) for x in self.comparisons]
            return self._replace(comparisons=grown).test()[1] <= p

        counts = range(min(x.interval.n for x in self.comparisons) + 1, MOST_SPLITS + 1)
        first = bisect_left(counts, True, key=is_settled)
        return counts[first] if first < len(counts) else None


def judge(claims: Sequence[Claim]) -> pd.DataFrame:
    """A line a claim. One that lacks runs still counts in its family, with a p-value of 1."""
    lines = {}
    for source in (PAPER, OURS):
        family = [claim for claim in claims if (PAPER if claim.section else OURS) == source]
        if not family:
            continue
        leanings, p_values = zip(*(claim.test() for claim in family), strict=True)
        passes = stats.false_discovery_control(p_values) < LEVEL
        passes_holm = _holm(np.array(p_values)) < LEVEL
        next_to_pass = LEVEL * (passes.sum() + 1) / len(family)
        for index, claim in enumerate(family):
            verdict = leanings[index] if passes[index] else UNCLEAR
            evidence = [*map(str, claim.comparisons), _bar(claim)]
            if verdict == UNCLEAR and claim.is_run:
                evidence.append(_outlook(claim.splits_needed(next_to_pass)))
            lines[claim.name] = {
                "claim": claim.name,
                "verdict": verdict,
                "evidence": "\n".join(filter(None, evidence)),
                "source": source,
                "p": p_values[index] if claim.is_run or passes[index] else math.nan,
                "section": claim.section,
                "holm_verdict": leanings[index] if passes_holm[index] else UNCLEAR,
            }
    return pd.DataFrame(lines[claim.name] for claim in claims)


def _holm(p_values: NDArray[np.float64]) -> NDArray[np.float64]:
    order = p_values.argsort(kind="stable")
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted[order.argsort()]


def _bar(claim: Claim) -> str:
    if not claim.bar:
        return ""
    if claim.bar > 0:
        return f"The claim needs more than {claim.bar:g}."
    which = f" in {claim.needed} of these" if claim.needed else ""
    points = "1 point" if claim.bar == -1 else f"{-claim.bar:g} points"
    return f"The claim allows a gap of {points}{which}."


def _outlook(splits: int | None) -> str:
    if splits is None:
        return f"If these means stay, not even {MOST_SPLITS:,} splits would settle it."
    return f"If these means stay, about {splits} splits would settle it."


def anchor(claim: str) -> str:
    return "claim-" + re.sub(r"[^a-z0-9]+", "-", claim.lower().replace("'", "")).strip("-")


def with_evidence(judged: pd.DataFrame, anchors: bool = False) -> str:
    """Each claim under its verdict, with a line for each piece of evidence."""
    entries = []
    for line in judged.to_dict("records"):
        target = f'<a id="{anchor(line["claim"])}"></a>' if anchors else ""
        verdict = f"**{_MARKS[line['verdict']]} {line['verdict'].capitalize()}.**"
        where = f"The paper says so in section {line['section']}."
        if line["source"] == OURS:
            where = "This is our question, not the paper's claim."
        evidence = line["evidence"].replace("\n", "  \n> ")
        entries.append(f"{target}{verdict} {line['claim']}. *{where}*\n> {evidence}")
    return "\n\n".join(entries) or "None."


def bullets(judged: pd.DataFrame, verdict: str) -> str:
    """The claims with that verdict, linked to their evidence. A claim's datasets share a line."""
    titles = "|".join(map(title, PAPERS_DATASETS))
    names = judged[judged.verdict == verdict].claim
    parts = names.str.extract(f"^(?P<what>.*?)(?: on (?P<where>{titles}))?$")
    parts["link"] = [f"(06_claims.ipynb#{anchor(name)})" for name in names]
    lines = []
    for what, group in parts.groupby("what", sort=False):
        links = [f"[{x.where}]{x.link}" for x in group.dropna().itertuples()]
        lines.append(
            f"- {what}: {', '.join(links)}" if links else f"- [{what}]{group.link.iloc[0]}"
        )
    return "\n".join(lines) or "None."


def tally(judged: pd.DataFrame, source: str = PAPER) -> str:
    family = judged[judged.source == source]
    holding, failing, unclear = (int((family.verdict == x).sum()) for x in (HOLDS, FAILS, UNCLEAR))
    subject = "claims of the paper" if source == PAPER else "questions of our own"
    holds = "holds" if holding == 1 else "hold"
    fails = "doesn't" if failing == 1 else "don't"
    not_run = int(family.p.isna().sum())
    lack = "lacks" if not_run == 1 else "lack"
    why = f" ({not_run} of these {lack} runs)" if not_run else ""
    return (
        f"Of {len(family)} {subject}, **{holding} {holds}**, **{failing} {fails}**, and for "
        f"**{unclear} we can't tell**{why}."
    )
