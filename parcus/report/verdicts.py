"""The rule by which paired differences become verdicts, and verdicts as Markdown."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from scipy import stats

from parcus.report.names import title
from parcus.report.paper import PAPERS_DATASETS
from parcus.report.statistics import MIN_SPLITS, Interval, one_decimal

HOLDS, FAILS, UNCLEAR = "holds", "doesn't hold", "can't tell"
LEVEL = 0.05  # the false discovery rate, among the paper's claims and among our own questions
SMALLEST_EFFECT = 1.0  # in points. A smaller gain doesn't help, and a smaller loss is a match
PAPER, OURS = "the paper", "our own"

_MARKS = {HOLDS: "✓", FAILS: "✗", UNCLEAR: "?"}
_DATASET_SUFFIX = f"^(?P<what>.*?)(?: on (?P<where>{'|'.join(map(title, PAPERS_DATASETS))}))?$"


class Comparison(NamedTuple):
    sentence: str  # "{gap}" becomes, for example, "2.5 points above", and "{mean}" becomes "2.5"
    interval: Interval

    def __str__(self) -> str:
        interval = self.interval
        if not interval.n:
            return f"Not run: how {self.sentence.format(gap='against', mean='many')}."
        points = one_decimal(abs(interval.mean))
        side = "above" if interval.mean > 0 else "below"
        gap = "level with" if points == "0.0" else f"{points} points {side}"
        spread = f"only {interval.n} of the {MIN_SPLITS} splits that an interval needs"
        if interval.has_bounds:
            sign = "+" if "{gap}" in self.sentence else ""
            low, high = one_decimal(interval.low, sign), one_decimal(interval.high, sign)
            spread = f"{low} to {high}, {interval.n} splits"
        sentence = self.sentence.format(gap=gap, mean=one_decimal(interval.mean))
        return f"{sentence[0].upper()}{sentence[1:]} ({spread})."


class Claim(NamedTuple):
    """The claim that the comparisons have a mean above `bar`: all of them, or `needed` of them."""

    name: str
    section: str  # of the paper. Empty for a question of our own
    comparisons: Sequence[Comparison]
    bar: float = 0.0
    needed: int | None = None

    @property
    def source(self) -> str:
        return PAPER if self.section else OURS

    @property
    def is_run(self) -> bool:
        return all(comparison.interval.has_bounds for comparison in self.comparisons)

    def test(self) -> tuple[str, float]:
        """The verdict that the runs point to, and its two-sided p-value."""
        intervals = [comparison.interval for comparison in self.comparisons]
        needed = self.needed or len(intervals)
        needed_to_refute = len(intervals) - needed + 1
        above = sorted(x.p_above(self.bar) for x in intervals)
        below = sorted(x.p_below(self.bar or SMALLEST_EFFECT) for x in intervals)
        # The partial-conjunction test of Benjamini and Heller, in each direction.
        p_holds = min(1.0, 2 * needed_to_refute * above[needed - 1])
        p_fails = min(1.0, 2 * needed * below[needed_to_refute - 1])
        # A gain can be significant and still too small to matter.
        if p_fails < LEVEL or p_fails <= p_holds:
            return FAILS, p_fails
        return HOLDS, p_holds

    def evidence(self) -> str:
        lines = list(map(str, self.comparisons))
        if self.bar > 0:
            lines.append(f"The claim needs more than {self.bar:g}.")
        elif self.bar < 0:
            points = "1 point" if self.bar == -1 else f"{-self.bar:g} points"
            which = f" in {self.needed} of these" if self.needed else ""
            lines.append(f"The claim allows a gap of {points}{which}.")
        return "\n".join(lines)


def judge(claims: Sequence[Claim]) -> pd.DataFrame:
    """One line per claim. A claim without runs still counts in the correction, with p = 1."""
    table = pd.DataFrame(
        [(x.name, *x.test(), x.evidence(), x.source, x.section, x.is_run) for x in claims],
        columns=["claim", "verdict", "p", "evidence", "source", "section", "is_run"],
    )
    is_significant = table.groupby("source").p.transform(stats.false_discovery_control) < LEVEL
    table["verdict"] = table.verdict.where(is_significant, UNCLEAR)
    table["p"] = table.p.where(table.pop("is_run") | is_significant, math.nan)
    return table


def direction(change: Interval) -> str:
    """What one interval says on its own, without the correction for many tests."""
    if not change.has_bounds:
        return "too few runs"
    if change.p_above(0) < LEVEL / 2:
        return "higher"
    return "lower" if change.p_below(0) < LEVEL / 2 else "no clear difference"


def anchor(claim: str) -> str:
    return "claim-" + re.sub(r"[^a-z0-9]+", "-", claim.lower().replace("'", "")).strip("-")


def marked(verdict: str) -> str:
    return f"{_MARKS[verdict]} {verdict}"


def with_evidence(judged: pd.DataFrame, anchors: bool = False) -> str:
    """Each claim with its verdict, and one line per piece of evidence."""
    entries = []
    for line in judged.to_dict("records"):
        target = f'<a id="{anchor(line["claim"])}"></a>' if anchors else ""
        verdict = f"**{_MARKS[line['verdict']]} {line['verdict'].capitalize()}.**"
        source = f"The paper says so in section {line['section']}."
        if line["source"] == OURS:
            source = "This is our question, not the paper's claim."
        evidence = line["evidence"].replace("\n", "  \n> ")
        entries.append(f"{target}{verdict} {line['claim']}. *{source}*\n> {evidence}")
    return "\n\n".join(entries) or "None."


def with_datasets(judged: pd.DataFrame) -> pd.DataFrame:
    """Splits each claim's name into `what` it says and `where`, if it ends with a dataset."""
    return judged.join(judged.claim.str.extract(_DATASET_SUFFIX).fillna(""))


def bullets(judged: pd.DataFrame, verdict: str, notebook: str = "06_claims.ipynb") -> str:
    """The claims with that verdict, linked to their evidence. A claim's datasets share a line."""
    lines = []
    for what, group in with_datasets(judged[judged.verdict == verdict]).groupby("what", sort=False):
        pairs = zip(group["where"], group.claim, strict=True)
        links = [f"[{where or what}]({notebook}#{anchor(claim)})" for where, claim in pairs]
        lines.append(f"- {what}: {', '.join(links)}" if group["where"].all() else f"- {links[0]}")
    return "\n".join(lines) or "None."


def tally(judged: pd.DataFrame, source: str = PAPER) -> str:
    family = judged[judged.source == source]
    holding, failing, unclear = (int((family.verdict == x).sum()) for x in (HOLDS, FAILS, UNCLEAR))
    subject = "claims of the paper" if source == PAPER else "questions of our own"
    holds = "holds" if holding == 1 else "hold"
    fails = "doesn't" if failing == 1 else "don't"
    not_run = int(family.p.isna().sum())
    lack = "lacks" if not_run == 1 else "lack"
    reason = f" ({not_run} of these {lack} runs)" if not_run else ""
    return (
        f"Of {len(family)} {subject}, **{holding} {holds}**, **{failing} {fails}**, and for "
        f"**{unclear} we can't tell**{reason}."
    )
