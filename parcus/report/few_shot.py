"""parcus-plus against its peers and its own ablations."""

from collections.abc import Sequence

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.encoding.names import DEFAULT_ENCODER
from parcus.experiments.registry import PLUS_ABLATIONS
from parcus.experiments.run import BERT, MINILM
from parcus.report.statistics import Interval, at, paired, scores
from parcus.report.tables import records

PLUS = "parcus-plus"
POSTS = [(dataset, size) for dataset in ("tweets", "hatexplain") for size in (24, 96)]


def cell(rows: pd.DataFrame, dataset: str, model: str, size: int, encoder: str) -> Interval:
    return Interval.of(at(scores(rows[rows.encoder == encoder], dataset, model), size))


def lead(rows: pd.DataFrame, dataset: str, size: int, encoder: str, *models: str) -> Interval:
    return Interval.of(at(paired(rows[rows.encoder == encoder], dataset, *models), size))


def name(dataset: str, size: int) -> str:
    benchmark = DATASETS[dataset]
    if benchmark.has_several_labels:  # its size counts folds
        return benchmark.title
    return f"{benchmark.title} {size}"


def short(encoder: str) -> str:
    return "BERT" if encoder == BERT else encoder.rpartition("/")[2]


def leads(rows: pd.DataFrame, model: str, peers: Sequence[str]) -> pd.DataFrame:
    """`model`'s paired lead over each peer, on the same encoder."""
    lines = []
    for dataset, size in POSTS:
        line = {"examples": name(dataset, size), "validation set": "none"}
        line[model] = cell(rows, dataset, model, size, MINILM).brief
        for peer in peers:
            line[f"lead over {peer}"] = f"{lead(rows, dataset, size, MINILM, model, peer):+}"
        lines.append(line)
    return pd.DataFrame(lines)


# Copies of the notebooks from release 0.1 call these two.
def tally(rows: pd.DataFrame) -> str:
    ahead = [lead(rows, *case, MINILM, PLUS, "setfit").mean > 0 for case in POSTS]
    return f"Without a validation set, it leads SetFit in {sum(ahead)} of {len(ahead)} settings"


def all_goals(rows: pd.DataFrame) -> list[pd.DataFrame]:
    without_highlights = leads(rows, f"{PLUS}-no-highlights", ["sentence-logreg"])
    return [leads(rows, PLUS, []), leads(rows, PLUS, ["setfit"]), without_highlights]


def ablations(rows: pd.DataFrame) -> pd.DataFrame:
    """The paired change without each ingredient. A star: its 95% interval excludes zero."""
    cases = [("movies", 10, BERT), ("spouse", 10, BERT)]
    cases += [("tweets", 24, MINILM), ("hatexplain", 24, MINILM)]

    def heading(dataset: str, size: int) -> str:
        return f"{name(dataset, size)}, {'with' if dataset == 'spouse' else 'no'} validation set"

    def change(x: Interval) -> str:
        return f"{round(x.mean, 1) + 0:+.1f}{' *' * int(x.low * x.high > 0)}" if x.n else "not run"

    return pd.DataFrame(
        {"": model.removeprefix(f"{PLUS}-").replace("-", " ")}
        | {heading(*case[:2]): change(lead(rows, *case, model, PLUS)) for case in cases}
        for model in PLUS_ABLATIONS
    )


def encoders(rows: pd.DataFrame, model: str = f"{PLUS}-development") -> pd.DataFrame:
    """Validation scores, best mean first."""
    own = rows[rows.model == model].astype({"validation": float})
    own = own.assign(case=list(map(name, own.dataset, own.train_size)))
    table = own.pivot_table("validation", own.encoder.map(short), "case")
    return table.assign(mean=table.mean(axis=1)).sort_values("mean")[::-1].round(1).reset_index()


def reliability(rows: pd.DataFrame) -> pd.DataFrame:
    """Confidence and accuracy by bin, pooled over splits, at each dataset's smallest size."""
    own = rows[(rows.model == PLUS) & (rows.encoder == DEFAULT_ENCODER)]
    bins = records(
        own[own.train_size == own.groupby("dataset").train_size.transform("min")], "bins"
    )
    if bins.empty:
        return bins
    totals = bins.groupby(["dataset", "train_size", "bin"]).sum(numeric_only=True).reset_index()
    return totals.assign(
        case=list(map(name, totals.dataset, totals.train_size)),
        confidence=100 * totals.confidence / totals.texts,
        accuracy=100 * totals.right / totals.texts,
    )


def calibration(bins: pd.DataFrame) -> pd.DataFrame:
    if bins.empty:
        return bins
    columns = {"mean confidence": bins.confidence, "accuracy": bins.accuracy}
    columns["calibration error"] = (bins.confidence - bins.accuracy).abs()
    weights = bins.texts / bins.groupby("case").texts.transform("sum")
    means = pd.DataFrame(columns).mul(weights, axis=0).groupby(bins.case.rename("examples")).sum()
    return means.round(1).reset_index().assign(**{"validation set": "none"})


def agreement(rows: pd.DataFrame) -> pd.DataFrame:
    own = rows[(rows.dataset == "movies") & rows.model.isin([PLUS, f"{PLUS}-no-highlights"])]
    titles = {"top_ten": "top ten", "average_precision": "average precision", "chance": "chance"}
    return pd.DataFrame(
        {"model": model, "encoder": short(encoder), "examples": size}
        | {"validation set": "none"}
        | records(group, "agreement")[list(titles)].mean().round(1).rename(titles).to_dict()
        for (model, encoder, size), group in own.groupby(["model", "encoder", "train_size"])
        if size in (10, 200)
    )


def orders(rows: pd.DataFrame) -> pd.DataFrame:
    """Validation macro-F1 as the answers come, in each order."""
    curves = [records(rows[rows.model == f"order-{x}"], "curve") for x in ("random", "uncertain")]
    if any(curve.empty for curve in curves):
        return pd.DataFrame()
    both = curves[0].merge(curves[1], on=["split", "answers"]).query("answers > 10")
    groups = [*both.groupby("answers"), ("mean", both.groupby("split").mean(numeric_only=True))]
    return pd.DataFrame(
        {"answers": answers, "random": f"{x.score_x.mean():.1f}"}
        | {"uncertain": f"{x.score_y.mean():.1f}"}
        | {"difference": f"{Interval.of(x.score_y - x.score_x):+}"}
        for answers, x in groups
    )
