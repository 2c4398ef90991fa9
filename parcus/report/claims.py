"""The paper's claims and our own questions, each as a test on paired differences between rows.

A group of claims is judged alone. `all_claims` corrects the verdicts for their number.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.experiments.registry import MODELS
from parcus.report.judging import OURS, PAPER, Claim, best_protocol, corrected, judge, protocol_of
from parcus.report.paper import PAPERS_DATASETS, paper_table
from parcus.report.statistics import Interval, at, over_sizes, paired, scores
from parcus.report.tables import as_winners, records
from parcus.report.words import fits

FROZEN_BASELINES = ("linear", "mlp", "nbow", "nbow2", "dan")
MARGIN = 1.0  # "matches", "reaches" and "doesn't help" allow this many points
CLOSE = 3.0  # the paper calls a gap of 2.5 points very close


def _named(rows: pd.DataFrame, model: str) -> str:
    """With its protocol, if that changes what the model computes."""
    is_the_same = MODELS[model].under("cpu") == MODELS[model].under("paper")
    is_ours = model.startswith("parcus")
    return model + ("" if is_the_same and not is_ours else protocol_of(rows, model))


def _leads(rows: pd.DataFrame, dataset: str, first: str, *others: str) -> dict[str, Interval]:
    intervals = {}
    for other in others:
        own = best_protocol(rows[rows.dataset == dataset], first, other)
        interval, sizes = over_sizes(paired(own, dataset, first, other))
        own = own[own.train_size.isin(sizes)]
        usual = tuple(sizes) == DATASETS[dataset].sizes
        where = "all sizes" if usual else "/".join(map(str, sizes))
        name = f"{_named(own, first)} − {_named(own, other)}"
        intervals[name + f" at {where}" * bool(sizes)] = interval
    return intervals


def _each_dataset(rows: pd.DataFrame, claim: str, *models: str, **rule: Any) -> Iterator[Claim]:
    for dataset in PAPERS_DATASETS:
        leads = _leads(rows, dataset, *models)
        yield judge(f"{claim} on {DATASETS[dataset].title}", leads, **rule)


def _at_sizes(rows: pd.DataFrame, dataset: str, sizes: list[int], *models: str) -> pd.DataFrame:
    """Under one protocol for all the sizes, since they are compared with each other."""
    own = rows[(rows.dataset == dataset) & rows.train_size.isin(sizes)]
    return best_protocol(own, *models, each_size=False)


def _untuned_bert(rows: pd.DataFrame) -> str:
    is_untuned = ((rows.model == "bert-finetune") & (rows.protocol == "cpu")).any()
    return "this sets a tuned grid against one untuned BERT" if is_untuned else ""


def against_baselines(rows: pd.DataFrame) -> list[Claim]:
    svm = _leads(rows[rows.train_size <= 20], "movies", "parcus", "svm-rationales")
    ngrams = _leads(rows, "spouse", "linear", "ngram-logreg")
    bert = ("PARCUS beats fine-tuned BERT", "parcus", "bert-finetune")
    return [
        *_each_dataset(rows, "PARCUS beats the frozen baselines", "parcus", *FROZEN_BASELINES),
        *_each_dataset(rows, *bert, caveat=_untuned_bert(rows)),
        *(_lead_shrinks(rows, dataset) for dataset in PAPERS_DATASETS),
        judge("With few reviews, PARCUS beats the SVM that uses rationales", svm),
        judge("A linear model on BERT's vectors beats one on n-grams on SPOUSE", ngrams),
    ]


def _lead_shrinks(rows: pd.DataFrame, dataset: str) -> Claim:
    """The lead is over the frozen baselines' mean."""
    title, (least, *_, most) = DATASETS[dataset].title, DATASETS[dataset].sizes
    own = _at_sizes(rows, dataset, [least, most], "parcus", *FROZEN_BASELINES)
    leads = [paired(own, dataset, "parcus", other) for other in FROZEN_BASELINES]
    change = pd.concat([at(x, least) - at(x, most) for x in leads], axis=1).dropna().mean(axis=1)
    name = f"lead at {least} − lead at {most}{protocol_of(own, 'parcus')}"
    claim = f"PARCUS's lead is largest when data is scarce on {title}"
    return judge(claim, {name: Interval.of(change)})


def on_data_needed(rows: pd.DataFrame) -> list[Claim]:
    def cell(model: str, size: int) -> tuple[str, pd.Series]:
        own = _at_sizes(rows, "spouse", [size], model)
        name = _named(own, model) + f" at {size}" * bool(size)
        return name, at(scores(own, "spouse", model), size)

    def gap(size: int, other: str, other_size: int) -> dict[str, Interval]:
        (name, ours), (other_name, theirs) = cell("parcus", size), cell(other, other_size)
        theirs = theirs if other_size else theirs.mean()  # untrained, so one score for all splits
        return {f"{name} − {other_name}": Interval.of(ours - theirs)}

    baselines = (*FROZEN_BASELINES, "bert-finetune")
    ten = {name: x for model in baselines for name, x in gap(10, model, 300).items()}
    most = len(ten) // 2 + 1
    [quoted] = paper_table().query("model == 'babble-labble'").paper_mean
    name, plain = cell("parcus-no-highlights", 300)
    reach = "60 SPOUSE examples reach the regular expression"
    return [
        judge(
            "10 SPOUSE examples match most baselines' 300",
            ten,
            -MARGIN,
            needed=most,
            caveat=_untuned_bert(rows),
        ),
        judge(reach, gap(60, "regexp", 0), -MARGIN),
        judge(f"{reach} with the same mask", gap(60, "regexp-masked", 0), -MARGIN, source=OURS),
        judge(
            "60 SPOUSE examples match the n-gram model's 3,000",
            gap(60, "ngram-logreg", 3000),
            -MARGIN,
        ),
        judge(
            "300 SPOUSE examples without highlights come close to Babble Labble",
            {f"{name} − the quoted {quoted}": Interval.of(plain - quoted)},
            -CLOSE,
        ),
    ]


def on_highlights(rows: pd.DataFrame) -> list[Claim]:
    claims = [claim for dataset in PAPERS_DATASETS for claim in _highlights_by_size(rows, dataset)]
    mlp = _each_dataset(
        rows, "Boosting doesn't help an MLP", "mlp", "mlp-highlights", bound=-MARGIN
    )
    return [*claims, *mlp]


def _highlights_by_size(rows: pd.DataFrame, dataset: str) -> Iterator[Claim]:
    title, (least, *_, most) = DATASETS[dataset].title, DATASETS[dataset].sizes
    models = ("parcus", "parcus-no-highlights")
    tests = [  # each claim's weights on the gains at these sizes
        ("Highlights help when data is scarce", f"gain at {least}", {least: 1}),
        (
            "The gain from highlights fades with more data",
            f"gain at {least} − gain at {most}",
            {least: 1, most: -1},
        ),
        ("At the largest size, highlights hurt", f"loss at {most}", {most: -1}),
    ]
    for claim, name, weights in tests:
        own = _at_sizes(rows, dataset, list(weights), *models)
        gains = paired(own, dataset, *models).reindex(columns=list(weights)).astype(float)
        contrast = Interval.of(gains @ pd.Series(weights))
        yield judge(f"{claim} on {title}", {name + protocol_of(own, "parcus"): contrast})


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


def _region_gap(rows: pd.DataFrame, name: str, first: str, second: str) -> dict[str, Interval]:
    """The paired difference between two regions of the a-versus-N grid."""
    own = best_protocol(rows, "a-versus-n")
    cells = records(own, "cells").reindex(columns=["split", "a", "prototypes", "score"])
    a, b = (cells.query(region).groupby("split").score.mean() for region in (first, second))
    return {name + protocol_of(own, "a-versus-n"): Interval.of(a - b)}


def one_prototype(rows: pd.DataFrame) -> list[Claim]:
    """The paper's "large a" is at most the 100 that it searches. Going further is our question."""
    claims = []
    for a, source in ((100, PAPER), (1000, OURS)):
        regions = [f"a == {a} and prototypes {n}" for n in (">= 5", "== 1")]
        gap = _region_gap(rows, "N ≥ 5 − N = 1", *regions)
        claims.append(judge(f"At a = {a:,}, one prototype is too few", gap, source=source))
    return claims


def on_a_and_n(rows: pd.DataFrame) -> list[Claim]:
    """Section 4.4."""
    regions = [f"a {which} and prototypes >= 5" for which in (">= 100", "<= 5")]
    gap = _region_gap(rows, "a ≥ 100 − a ≤ 5, at N ≥ 5", *regions)
    return [*one_prototype(rows), judge("With enough prototypes, a larger a helps", gap)]


def on_words(rows: pd.DataFrame) -> list[Claim]:
    """Section 4.5. A list is about marriage if more than half of it is in the paper's."""
    own = best_protocol(rows[rows.dataset == "spouse"], "prototype-words")
    splits = fits(own).drop(columns=["dataset", "top"]).groupby("split").mean()
    tests = [
        ("The top words on SPOUSE are about marriage", "in_figure_3", "in Figure 3", 5),
        ("A prototype, or its opposite, lies among such words", "in_section_4_5", "in 4.5", 5),
        (
            "Some top words about marriage were never highlighted",
            "apt_and_never_highlighted",
            "in the paper's lists and never highlighted",
            1,
        ),
    ]
    return [
        judge(claim, {f"of ten words, {name}": Interval.of(splits[column])}, bound)
        for claim, column, name, bound in tests
    ]


GROUPS = (against_baselines, on_data_needed, on_highlights, on_ablations, on_a_and_n, on_words)


def _verdicts(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reset_index(drop=True)
    found = [(group.__name__, claim) for group in GROUPS for claim in group(rows)]
    names, claims = zip(*found, strict=True)
    return pd.DataFrame(corrected(claims)).assign(group=names, alone=[x.verdict for x in claims])


def all_claims(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of both protocols may come together. Where `cpu` alone would differ, it says so."""
    judged = _verdicts(rows)
    under_cpu = _verdicts(rows[rows.protocol == "cpu"])
    turns = (judged.verdict != under_cpu.verdict) & under_cpu.p.notna()
    judged.loc[turns, "evidence"] += "; the verdict under `cpu`: " + under_cpu.verdict[turns]
    turns_alone = (judged.alone != under_cpu.alone) & under_cpu.p.notna() & ~turns
    judged.loc[turns_alone, "evidence"] += (
        "; alone and under `cpu`: " + under_cpu.alone[turns_alone]
    )
    return judged.drop(columns="alone")


def changed_by_winners(rows: pd.DataFrame) -> list[Claim]:
    """The verdicts that differ without retraining."""
    ours, theirs = _verdicts(rows), _verdicts(as_winners(rows))
    changed = theirs.assign(evidence=theirs.evidence + "; when retrained: " + ours.verdict)
    lines = changed[ours.verdict != theirs.verdict][list(Claim._fields)]
    return [Claim(*line) for line in lines.to_numpy()]


def to_csv(judged: pd.DataFrame) -> str:
    return judged.to_csv(index=False, lineterminator="\n", float_format="%.2g")
