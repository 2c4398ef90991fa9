"""The paper's claims, each as a test on paired differences between run rows."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.report.paper import PAPERS_DATASETS, paper_table
from parcus.report.statistics import (
    Interval,
    all_hold,
    at,
    most_hold,
    over_sizes,
    paired,
    scores,
)
from parcus.report.tables import as_winners, records
from parcus.report.words import fits

FROZEN_BASELINES = ("linear", "mlp", "nbow", "nbow2", "dan")
MARGIN = 1.0  # "matches" and "doesn't help" allow this many points
CLOSE = 3.0  # the paper calls a gap of 2.5 points very close


class Claim(NamedTuple):
    claim: str
    verdict: str
    evidence: str


def _judge(
    claim: str,
    intervals: dict[str, Interval],
    bound: float = 0,
    combine: Callable[[Sequence[str]], str] = all_hold,
) -> Claim:
    verdict = combine([interval.above(bound) for interval in intervals.values()])
    parts = [f"{name}: {x:+}" + f", {x.n} splits" * (x.n > 0) for name, x in intervals.items()]
    return Claim(claim, verdict, "; ".join(parts))


def _leads(rows: pd.DataFrame, dataset: str, first: str, *others: str) -> dict[str, Interval]:
    intervals = {}
    for other in others:
        interval, sizes = over_sizes(paired(rows, dataset, first, other))
        usual = tuple(sizes) == DATASETS[dataset].sizes
        where = "all sizes" if usual else "/".join(map(str, sizes))
        intervals[f"{first} − {other}" + f" at {where}" * bool(sizes)] = interval
    return intervals


def _each_dataset(
    rows: pd.DataFrame, claim: str, *models: str, bound: float = 0
) -> Iterator[Claim]:
    for dataset in PAPERS_DATASETS:
        yield _judge(f"{claim} on {DATASETS[dataset].title}", _leads(rows, dataset, *models), bound)


def against_baselines(rows: pd.DataFrame) -> list[Claim]:
    svm = _leads(rows[rows.train_size <= 20], "movies", "parcus", "svm-rationales")
    ngrams = _leads(rows, "spouse", "linear", "ngram-logreg")
    return [
        *_each_dataset(rows, "PARCUS beats the frozen baselines", "parcus", *FROZEN_BASELINES),
        *_each_dataset(rows, "PARCUS beats fine-tuned BERT", "parcus", "bert-finetune"),
        *(_lead_shrinks(rows, dataset) for dataset in PAPERS_DATASETS),
        _judge("With few reviews, PARCUS beats the SVM that uses rationales", svm),
        _judge("A linear model on BERT's vectors beats one on n-grams on SPOUSE", ngrams),
    ]


def _lead_shrinks(rows: pd.DataFrame, dataset: str) -> Claim:
    """The lead is over the frozen baselines' mean."""
    title, (least, *_, most) = DATASETS[dataset].title, DATASETS[dataset].sizes
    leads = [paired(rows, dataset, "parcus", other) for other in FROZEN_BASELINES]
    change = pd.concat([at(x, least) - at(x, most) for x in leads], axis=1).dropna().mean(axis=1)
    evidence = {f"lead at {least} − lead at {most}": Interval.of(change)}
    return _judge(f"PARCUS's lead is largest when data is scarce on {title}", evidence)


def on_data_needed(rows: pd.DataFrame) -> list[Claim]:
    def gap(size: int, other: str, other_size: int) -> dict[str, Interval]:
        ours, theirs = at(scores(rows, "spouse", "parcus"), size), scores(rows, "spouse", other)
        if not other_size:
            return {f"parcus at {size} − {other}": Interval.of(ours - at(theirs, 0).mean())}
        name = f"parcus at {size} − {other} at {other_size}"
        return {name: Interval.of(ours - at(theirs, other_size))}

    baselines = (*FROZEN_BASELINES, "bert-finetune")
    [quoted] = paper_table().query("model == 'babble-labble'").paper_mean
    plain = Interval.of(at(scores(rows, "spouse", "parcus-no-highlights"), 300) - quoted)
    ten = {name: x for model in baselines for name, x in gap(10, model, 300).items()}
    return [
        _judge("10 SPOUSE examples match most baselines' 300", ten, -MARGIN, most_hold),
        _judge("60 SPOUSE examples reach the regular expression", gap(60, "regexp", 0), -MARGIN),
        _judge(
            "60 SPOUSE examples reach the regular expression with the same sentence mask",
            gap(60, "regexp-masked", 0),
            -MARGIN,
        ),
        _judge(
            "60 SPOUSE examples match the n-gram model's 3,000",
            gap(60, "ngram-logreg", 3000),
            -MARGIN,
        ),
        _judge(
            "300 SPOUSE examples without highlights come close to Babble Labble",
            {f"parcus-no-highlights at 300 − the quoted {quoted}": plain},
            -CLOSE,
        ),
    ]


def on_highlights(rows: pd.DataFrame) -> list[Claim]:
    claims = []
    for dataset in PAPERS_DATASETS:
        title, (least, *_, most) = DATASETS[dataset].title, DATASETS[dataset].sizes
        gains = paired(rows, dataset, "parcus", "parcus-no-highlights")
        early = {f"gain from highlights at {least}": Interval.of(at(gains, least))}
        fading = {
            f"gain at {least} − gain at {most}": Interval.of(at(gains, least) - at(gains, most))
        }
        claims.append(_judge(f"Highlights help when data is scarce on {title}", early))
        claims.append(_judge(f"The gain from highlights fades with more data on {title}", fading))
        late = {f"loss from highlights at {most}": Interval.of(-at(gains, most))}
        claims.append(_judge(f"At the largest size, highlights hurt on {title}", late))
    mlp = _each_dataset(
        rows, "Boosting doesn't help an MLP", "mlp", "mlp-highlights", bound=-MARGIN
    )
    return [*claims, *mlp]


def on_ablations(rows: pd.DataFrame) -> list[Claim]:
    alone = ("parcus-no-highlights", *FROZEN_BASELINES)
    return [
        *_each_dataset(rows, "Prototypes alone beat the frozen baselines", *alone),
        *_each_dataset(rows, "The logical features help", "parcus", "parcus-no-logic"),
        *_each_dataset(rows, "The opposite matches help", "parcus-no-logic", "parcus-phi"),
        *_each_dataset(rows, "Averaging the tokens hurts", "parcus", "parcus-avg"),
        *_each_dataset(rows, "K-means prototypes hurt", "parcus", "parcus-kmeans"),
        *_each_dataset(rows, "Bilinear similarity hurts", "parcus", "parcus-bilinear"),
    ]


def _region_gap(rows: pd.DataFrame, first: str, second: str) -> Interval:
    """The paired difference between two regions of the a-versus-N grid."""
    cells = records(rows[rows.model == "a-versus-n"], "cells")
    cells = cells.reindex(columns=["split", "a", "prototypes", "score"])
    a, b = (cells.query(region).groupby("split").score.mean() for region in (first, second))
    return Interval.of(a - b)


def one_prototype(rows: pd.DataFrame) -> list[Claim]:
    regions = {a: [f"a == {a} and prototypes {n}" for n in (">= 5", "== 1")] for a in (100, 1000)}
    return [
        _judge(f"At a = {a:,}, one prototype is too few", {"N ≥ 5 − N = 1": _region_gap(rows, *x)})
        for a, x in regions.items()
    ]


def on_a_and_n(rows: pd.DataFrame) -> list[Claim]:
    """Section 4.4."""
    gap = partial(_region_gap, rows)
    strict = "a >= 100 and prototypes >= 5"
    return [
        _judge(
            "At large a, one prototype is too few",
            {"N ≥ 5 − N = 1, at a ≥ 100": gap(strict, "a >= 100 and prototypes == 1")},
        ),
        _judge(
            "With enough prototypes, a larger a helps",
            {"a ≥ 100 − a ≤ 5, at N ≥ 5": gap(strict, "a <= 5 and prototypes >= 5")},
        ),
    ]


def on_words(rows: pd.DataFrame) -> list[Claim]:
    """Section 4.5. The first two ask for more than half of the paper's ten words."""
    own = rows[(rows.model == "prototype-words") & (rows.dataset == "spouse")]
    splits = fits(own).drop(columns=["dataset", "top"]).groupby("split").mean()
    tests = [
        ("The top words on SPOUSE are about marriage", "in_figure_3", "shared with Figure 3", 5),
        (
            "A prototype, or its opposite, lies among such words",
            "in_section_4_5",
            "shared with 4.5",
            5,
        ),
        ("Some top words were never highlighted", "never_highlighted", "never highlighted", 0),
    ]
    claims = []
    for claim, column, name, bound in tests:
        x = Interval.of(splits[column])
        evidence = f"of ten words, {name}: {x}" + f", {x.n} splits" * (x.n > 0)
        claims.append(Claim(claim, x.above(bound), evidence))
    return claims


def all_claims(rows: pd.DataFrame) -> pd.DataFrame:
    if rows.protocol.nunique() > 1:
        raise ValueError("Claims compare rows of one protocol, but these rows mix several.")
    groups = (against_baselines, on_data_needed, on_highlights, on_ablations, on_a_and_n, on_words)
    return pd.DataFrame([claim for group in groups for claim in group(rows)])


def changed_by_winners(rows: pd.DataFrame) -> list[Claim]:
    """The verdicts that differ without retraining."""
    ours, theirs = all_claims(rows), all_claims(as_winners(rows))
    changed = theirs.assign(evidence=theirs.evidence + "; when retrained: " + ours.verdict)
    return [Claim(*line) for line in changed[ours.verdict != theirs.verdict].to_numpy()]
