"""Judged claims as Markdown."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.report.judging import OURS, PAPER, Claim
from parcus.report.paper import PAPERS_DATASETS
from parcus.report.statistics import FAILS, HOLDS, UNCLEAR

_MARKS = {HOLDS: "✓", FAILS: "✗", UNCLEAR: "?"}


def anchor(claim: str) -> str:
    return "claim-" + re.sub(r"[^a-z0-9]+", "-", claim.lower().replace("'", "")).strip("-")


def with_evidence(claims: Iterable[Claim] | pd.DataFrame, anchors: bool = False) -> str:
    """Each claim under its verdict, with a line for each piece of evidence."""
    lines: Any = claims.itertuples() if isinstance(claims, pd.DataFrame) else claims
    entries = []
    for line in lines:
        whose = " *Our question, not the paper's claim.*" * (line.source == OURS)
        evidence = line.evidence.replace("; ", "  \n> ")
        verdict = f"**{_MARKS[line.verdict]} {line.verdict.capitalize()}.**"
        target = f'<a id="{anchor(line.claim)}"></a>' * anchors
        entries.append(f"{target}{verdict} {line.claim}.{whose}\n> {evidence}")
    return "\n\n".join(entries) or "None."


def bullets(claims: pd.DataFrame, verdict: str) -> str:
    """The claims with that verdict, linked to their evidence. A claim's datasets share a line."""
    titles = "|".join(DATASETS[dataset].title for dataset in PAPERS_DATASETS)
    own = claims[claims.verdict == verdict].claim
    found = own.str.extract(f"^(?P<what>.*?)(?: on (?P<where>{titles}))?$")
    found["link"] = [f"(06_claims.ipynb#{anchor(claim)})" for claim in own]
    lines = []
    for what, group in found.groupby("what", sort=False):
        places = [f"[{x.where}]{x.link}" for x in group.dropna().itertuples()]
        lines.append(
            f"- {what}: {', '.join(places)}" if places else f"- [{what}]{group.link.iloc[0]}"
        )
    return "\n".join(lines) or "None."


def tally(claims: pd.DataFrame, source: str = PAPER) -> str:
    own = claims[claims.source == source]
    holding, failing, unclear = (int((own.verdict == x).sum()) for x in (HOLDS, FAILS, UNCLEAR))
    subject = "claims of the paper" if source == PAPER else "questions of our own"
    holds, fails = "holds" if holding == 1 else "hold", "doesn't" if failing == 1 else "don't"
    waiting = int(own.p.isna().sum())
    return (
        f"Of {len(own)} {subject}, **{holding} {holds}**, **{failing} {fails}**, and for "
        f"**{unclear} we can't tell**" + f" ({waiting} of these lack runs)" * bool(waiting) + "."
    )
