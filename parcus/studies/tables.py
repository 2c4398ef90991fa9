"""parcus-plus against its peers and its own ablations, as tables and a figure."""

from collections.abc import Sequence
from itertools import cycle, product

import pandas as pd
from matplotlib.figure import Figure

from parcus.data.registry import DATASETS
from parcus.encoding.names import BERT, DEFAULT_ENCODER, MINILM
from parcus.experiments.study import Study
from parcus.report.names import title
from parcus.report.statistics import Interval, at, one_decimal, paired, scores
from parcus.report.style import GREY, panels
from parcus.report.tables import records
from parcus.studies.plan import few_shot, learning_curves, many_classes
from parcus.studies.registry import ABLATIONS

PLUS = "parcus-plus"
_SCORES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "log_loss": "log loss"}
METHOD_COLUMNS = ["dataset", "train_size", "split", "method", *_SCORES]
INTERVAL_COLUMNS = ["train_size", "habit", "quantity", "truth", "estimate", "low", "high"]
HABIT_COLUMNS = ["habit", "withheld", "promised", "passed", "passed_and_right"]
HABIT_COLUMNS += ["rare_recall", "rare_missed", "rare_allowed"]
SETFIT = ["SetFit", "SetFit, centred head"]
CURVES = [PLUS, "SetFit", "logistic regression"]
WAYS_TO_COUNT = ["evaluate", "tally of predictions", "labels' shares"]
CURVE_NAMES = {
    "parcus": "PARCUS",
    PLUS: "parcus-plus (validation set on SPOUSE only)",
    f"{PLUS}-no-validation": "parcus-plus, no validation set",
    f"{PLUS}-no-highlights": "parcus-plus, no highlights",
    "setfit": "SetFit",
    "sentence-logreg": "logistic regression",
}
PEER_NAMES = CURVE_NAMES | {PLUS: "the frozen model"}
HEADLINE_LEGEND = (
    "Each line compares methods on the same encoder, and averages over the training sets that all "
    "of them were run on. A page that uses more training sets can therefore show another mean. "
    "The first line is the mean accuracy on tweets, hate speech and two kinds of request, with "
    "fine-tuning. In the others our encoder is frozen. "
    "SPOUSE is scored by F1, Tweets (sentiment) and HateXplain (hate speech) by macro-F1, and "
    "MovieReview and Banking77 (77 kinds of request to a bank) by accuracy. SetFit is a widely "
    "used few-shot method that fine-tunes the encoder. Neither it nor the logistic regression on "
    "sentence vectors can use highlights."
)
# A cell, the variant of parcus-plus, what it is given besides the labels, and its peer.
_CONTESTS = [
    ("spouse", 10, BERT, PLUS, "highlights, 2,773 validation labels", "parcus", "PARCUS, the same"),
    ("spouse", 10, BERT, f"{PLUS}-no-validation", "highlights", "parcus", "PARCUS, with the 2,773"),
    ("movies", 10, BERT, PLUS, "highlights", "parcus", "PARCUS, with 10 validation labels"),
    ("tweets", 24, MINILM, PLUS, "highlights", "setfit", "SetFit"),
    ("hatexplain", 24, MINILM, PLUS, "highlights", "setfit", "SetFit"),
    ("banking77", 385, MINILM, PLUS, "nothing", "setfit-20-pairs", "SetFit"),
]


def headline_studies(base: Study) -> list[Study]:
    """The runs behind `headline`, and behind the curves of parcus-plus against PARCUS."""
    wanted = {"sentence-logreg"} | {x for contest in _CONTESTS for x in (contest[3], contest[5])}
    papers = base.but(datasets=["spouse", "movies"], models="parcus", train_sizes=None)
    return [papers, *learning_curves(base)] + [
        study.but(models=sorted(wanted & set(study.models)))
        for study in few_shot(base) + many_classes(base)
        if wanted & set(study.models) and study.encoder in (BERT, MINILM)
    ]


def headline(rows: pd.DataFrame) -> pd.DataFrame:
    at_100 = on_setfits_splits(method_lines(rows)).query("train_size == 100")
    plus, setfit, logistic = (Interval.of(at_100[x]).brief for x in CURVES)
    others = f"{setfit} (SetFit); {logistic} (logistic regression)"
    task = f"Four tasks, 100 random labels, {short(DEFAULT_ENCODER)}"
    lines = [(task, len(at_100), "nothing", plus, others)]
    for dataset, size, encoder, model, given, peer, peer_name in _CONTESTS:
        ours, theirs, regression = (
            at(scores(rows[rows.encoder == encoder], dataset, x), size).dropna()
            for x in (model, peer, "sentence-logreg")
        )
        others = f"{Interval.of(theirs).brief} ({peer_name})"
        if len(regression):
            others += (
                f"; {Interval.of(regression.reindex(theirs.index)).brief} (logistic regression)"
            )
        task, plus = f"{name(dataset, size)}, {short(encoder)}", ours.reindex(theirs.index)
        lines.append((task, len(theirs), given, Interval.of(plus).brief, others))
    headings = ["Task, training texts", "Training sets", "Given besides the labels", PLUS]
    return pd.DataFrame(lines, columns=[*headings, "Compared with"])


def _paired_lead(
    rows: pd.DataFrame, dataset: str, size: int, encoder: str, *models: str
) -> Interval:
    return Interval.of(at(paired(rows[rows.encoder == encoder], dataset, *models), size))


def name(dataset: str, size: int) -> str:
    benchmark = DATASETS[dataset]
    if benchmark.is_multilabel:  # its size counts folds
        return benchmark.title
    return f"{benchmark.title} {size}"


def short(encoder: str) -> str:
    return {BERT: "BERT", MINILM: "MiniLM"}.get(encoder, encoder.rpartition("/")[2])


def leads(
    rows: pd.DataFrame,
    model: str,
    peers: Sequence[str],
    encoder: str = MINILM,
    sizes: Sequence[int] = (24, 96),
) -> pd.DataFrame:
    """`model`'s paired lead over each peer, on the same encoder."""
    lines = []
    for dataset, size in product(("tweets", "hatexplain"), sizes):
        line = {"examples": name(dataset, size)}
        for peer in peers:
            lead = _paired_lead(rows, dataset, size, encoder, model, peer)
            line[f"lead over {PEER_NAMES[peer]}"] = f"{lead:+}"
        lines.append(line)
    return pd.DataFrame(lines)


def ablations(rows: pd.DataFrame) -> pd.DataFrame:
    """The paired change without each ingredient. A star: its 95% interval excludes zero."""
    cases = [("movies", 10, BERT), ("spouse", 10, BERT)]
    cases += [("tweets", 24, MINILM), ("hatexplain", 24, MINILM)]

    def heading(dataset: str, size: int) -> str:
        return f"{name(dataset, size)}, {'with' if dataset == 'spouse' else 'no'} validation set"

    def change(x: Interval) -> str:
        if not x.n:
            return "not run"
        return one_decimal(x.mean, "+") + (" *" if x.low * x.high > 0 else "")

    return pd.DataFrame(
        {"": model.removeprefix(f"{PLUS}-").replace("-", " ")}
        | {heading(*case[:2]): change(_paired_lead(rows, *case, model, PLUS)) for case in cases}
        for model in ABLATIONS
    )


def encoders(rows: pd.DataFrame, model: str = f"{PLUS}-development") -> pd.DataFrame:
    """Validation scores, best mean first."""
    runs = rows[rows.model == model].astype({"validation": float})
    runs = runs.assign(case=list(map(name, runs.dataset, runs.train_size)))
    table = runs.pivot_table("validation", runs.encoder.map(short), "case")
    return table.assign(mean=table.mean(axis=1)).sort_values("mean", ascending=False)


def reliability(rows: pd.DataFrame) -> pd.DataFrame:
    """Confidence and accuracy by bin, pooled over splits, at each dataset's smallest size."""
    runs = rows[(rows.model == PLUS) & (rows.encoder == DEFAULT_ENCODER)]
    is_smallest = runs.train_size == runs.groupby("dataset").train_size.transform("min")
    bins = records(runs[is_smallest], "bins")
    if bins.empty:
        return bins
    totals = bins.groupby(["dataset", "train_size", "bin"]).sum(numeric_only=True).reset_index()
    return totals.assign(
        case=list(map(name, totals.dataset, totals.train_size)),
        confidence=100 * totals.confidence / totals.texts,
        accuracy=100 * totals.right / totals.texts,
    )


def reliability_diagram(bins: pd.DataFrame, least: int = 30) -> Figure | None:
    """Accuracy against confidence, for the bins with `least` texts or more."""
    if bins.empty:
        return None
    figure, [ax] = panels()
    ax.plot([30, 100], [30, 100], "--", color=GREY, linewidth=1)
    for (case, line), marker in zip(bins[bins.texts >= least].groupby("case"), cycle("osD^v")):
        ax.plot(line.confidence, line.accuracy, marker=marker, markersize=5, label=case)
    ax.set(xlabel="confidence (%)", ylabel="test accuracy (%)")
    ax.legend()
    return figure


def calibration(bins: pd.DataFrame) -> pd.DataFrame:
    if bins.empty:
        return bins
    columns = {"mean confidence": bins.confidence, "accuracy": bins.accuracy}
    columns["calibration error"] = (bins.confidence - bins.accuracy).abs()
    weights = bins.texts / bins.groupby("case").texts.transform("sum")
    return pd.DataFrame(columns).mul(weights, axis=0).groupby(bins.case.rename("examples")).sum()


def overlap_table(rows: pd.DataFrame) -> pd.DataFrame:
    """How well the explanations rank the words that people highlighted in the test reviews."""
    runs = rows[(rows.dataset == "movies") & rows.model.isin([PLUS, f"{PLUS}-no-highlights"])]
    titles = {"top_ten": "top ten", "average_precision": "average precision", "chance": "chance"}
    means = {
        (model, short(str(encoder)), size): records(group, "agreement")[list(titles)].mean()
        for (model, encoder, size), group in runs.groupby(["model", "encoder", "train_size"])
        if size in (10, 200)
    }
    if not means:
        return pd.DataFrame()
    return (
        pd.DataFrame(means).T.rename(columns=titles).rename_axis(["model", "encoder", "examples"])
    )


def method_lines(rows: pd.DataFrame) -> pd.DataFrame:
    """One line per method, pool, size and split of the runs on random labels."""
    return records(rows, "methods").reindex(columns=METHOD_COLUMNS)


def on_setfits_splits(methods: pd.DataFrame, score: str = "accuracy") -> pd.DataFrame:
    """Training sets × methods, for the training sets that SetFit ran on."""
    table = methods.pivot_table(score, ["train_size", "dataset", "split"], "method")
    return table.reindex(columns=[PLUS, "frozen", *SETFIT, "logistic regression"]).dropna()


def unequal_means(methods: pd.DataFrame) -> pd.DataFrame:
    """From the lines of `against-regression`: each method's means, by the number of labels."""
    methods = methods[~methods.method.isin(SETFIT)]  # which didn't run on every pool
    means = methods.groupby(["train_size", "method"], sort=False)[list(_SCORES)].mean()
    means = means.sort_index(level="train_size", sort_remaining=False).reset_index()
    return pd.DataFrame(
        {
            "labels": means.train_size,
            "method": means.method,
            "accuracy": means.accuracy.map(one_decimal),
            "macro-F1": means.macro_f1.map(one_decimal),
            "log loss": means.log_loss.map("{:.2f}".format),
        }
    )


def lead_over_regression(methods: pd.DataFrame) -> pd.DataFrame:
    """In accuracy: pools × numbers of labels."""
    pools = methods.dataset.map(title).rename("pool")
    means = methods.groupby(["method", pools, "train_size"]).accuracy.mean()
    return (means[PLUS] - means["logistic regression"]).unstack() if len(means) else pd.DataFrame()


def orders(lines: pd.DataFrame) -> pd.DataFrame:
    """Each order's validation scores on each pool, and their means."""
    pools = lines.dataset.map(title).rename("pool")
    order = lines.model.map(lambda model: model.removeprefix("order-"))
    table = lines.groupby([pools, order])[["accuracy", "macro_f1"]].mean().unstack()
    table.columns = [f"{_SCORES[score]}, {order}" for score, order in table.columns]
    return pd.concat([table, table.mean().to_frame("mean").T]).rename_axis("pool").dropna()
