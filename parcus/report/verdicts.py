"""Judged claims as Markdown."""

from collections.abc import Iterable

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.report.claims import PAPERS_DATASETS, Claim
from parcus.report.statistics import FAILS, HOLDS, UNCLEAR

_MARKS = {HOLDS: "✓", FAILS: "✗", UNCLEAR: "?"}


def with_evidence(claims: Iterable[Claim]) -> str:
    """Each claim under its verdict, with a line for each piece of evidence."""
    entries = [
        f"**{_MARKS[verdict]} {verdict.capitalize()}.** {claim}.\n> "
        + evidence.replace("; ", "  \n> ")
        for claim, verdict, evidence in claims
    ]
    return "\n\n".join(entries) or "None."


def bullets(claims: pd.DataFrame, verdict: str) -> str:
    """The claims with that verdict in Markdown, a claim's datasets on one line."""
    titles = "|".join(DATASETS[dataset].title for dataset in PAPERS_DATASETS)
    found = claims[claims.verdict == verdict].claim.str.extract(f"^(.*?)(?: on ({titles}))?$")
    lines = [
        f"- {claim}" + f" ({', '.join(where.dropna())})" * int(where.notna().any())
        for claim, where in found.groupby(0, sort=False)[1]
    ]
    return "\n".join(lines) or "None."


def tally(claims: pd.DataFrame) -> str:
    holding, failing = (int((claims.verdict == verdict).sum()) for verdict in (HOLDS, FAILS))
    unclear = claims[claims.verdict == UNCLEAR]
    waiting = int(unclear.evidence.str.contains("not run|too few").sum())
    holds, fails = "holds" if holding == 1 else "hold", "doesn't" if failing == 1 else "don't"
    text = (
        f"Of {len(claims)} claims that we test, **{holding} {holds}**, **{failing} {fails}**, and "
    )
    text += f"for **{len(unclear)} we can't tell**"
    return text + (f" ({waiting} of these lack runs)." if waiting else ".")
