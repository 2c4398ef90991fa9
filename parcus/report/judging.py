"""From paired differences to verdicts: which rows count, and how sure a verdict must be."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from parcus.report.statistics import FAILS, HOLDS, UNCLEAR, Interval

LEVEL = 0.05  # the chance of any false verdict in a family of claims
PAPER, OURS = "the paper", "our own"


class Claim(NamedTuple):
    claim: str
    verdict: str
    evidence: str
    source: str = PAPER
    p: float = math.nan  # two-sided, before the correction; NaN where runs are lacking


def judge(
    claim: str,
    parts: Mapping[str, Interval],
    bound: float = 0,
    needed: int | None = None,
    source: str = PAPER,
    caveat: str = "",
) -> Claim:
    """The claim, taken alone, that `needed` of the parts (or all) have a mean above `bound`."""
    needed = needed or len(parts)
    fatal = len(parts) - needed + 1  # so many failing parts refute it
    above = sorted(x.p_above(bound) for x in parts.values())
    below = sorted(x.p_below(bound) for x in parts.values())
    # The partial-conjunction test of Benjamini and Heller, in each direction.
    p_holds, p_fails = fatal * above[needed - 1], needed * below[fatal - 1]
    p = min(1.0, 2 * min(p_holds, p_fails))
    verdict = UNCLEAR if p >= LEVEL else HOLDS if p_holds < p_fails else FAILS
    if verdict == UNCLEAR and not all(x.has_bounds for x in parts.values()):
        p = math.nan
    lines = [f"{name}: {x:+}" + f", {x.n} splits" * (x.n > 0) for name, x in parts.items()]
    if any(x.n for x in parts.values()):
        lines += [f"the bar is {bound:+g}"] * bool(bound) + [caveat] * bool(caveat)
    return Claim(claim, verdict, "; ".join(lines), source, p)


def corrected(claims: Iterable[Claim]) -> list[Claim]:
    """Holm's correction, within the paper's claims and within our own."""
    claims = list(claims)
    standing = set()
    for source in (PAPER, OURS):
        family = [claim for claim in claims if claim.source == source and not math.isnan(claim.p)]
        for rank, claim in enumerate(sorted(family, key=lambda claim: claim.p)):
            if claim.p * (len(family) - rank) >= LEVEL:
                break
            standing.add(claim.claim)
    return [claim if claim.claim in standing else _withdrawn(claim) for claim in claims]


def _withdrawn(claim: Claim) -> Claim:
    if claim.verdict == UNCLEAR:
        return claim
    return claim._replace(verdict=UNCLEAR, evidence=f"{claim.evidence}; alone, it {claim.verdict}")


def best_protocol(rows: pd.DataFrame, *models: str, each_size: bool = True) -> pd.DataFrame:
    """The models' rows, under `paper` wherever that has as many splits as `cpu`.

    The variants of PARCUS change protocol only together, lest the epochs pass for a variant's
    effect. Without `each_size`, so do the sizes.
    """
    own = rows[rows.model.isin(models)]
    if own.protocol.nunique() < 2:
        return own
    cell = ["dataset", "model", "train_size"]
    lead = own.assign(lead=own.protocol.map({"paper": 1, "cpu": -1})).groupby(cell).lead
    is_complete = lead.transform("sum") >= 0
    family = own.model.mask(own.model.str.startswith("parcus"), "parcus")
    together = [own.dataset, family, *[own.train_size] * each_size]
    takes_paper = is_complete.groupby([key.to_numpy() for key in together]).transform("all")
    has_cpu = lead.transform("min") < 0
    return own[(own.protocol == "paper") == (takes_paper | ~has_cpu)]


def protocol_of(rows: pd.DataFrame, model: str) -> str:
    """Such as " (`paper`)", or " (`paper` at 10/20, `cpu` at 50)"."""
    sizes = rows[rows.model == model].groupby("protocol").train_size.unique()[::-1]
    if len(sizes) < 2:
        return "".join(f" (`{protocol}`)" for protocol in sizes.index)
    parts = [f"`{name}` at {'/'.join(map(str, sorted(own)))}" for name, own in sizes.items()]
    return f" ({', '.join(parts)})"
