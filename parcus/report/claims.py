"""The paper's claims and our own questions, each as paired differences between rows."""

from collections.abc import Iterator, Sequence

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import Study, rows_of
from parcus.report.agreement import handicap
from parcus.report.names import IN_SENTENCE, title
from parcus.report.paper import PAPERS_DATASETS, paper_table
from parcus.report.statistics import MIN_SPLITS, Interval, at, paired, scores
from parcus.report.tables import as_winners, records
from parcus.report.verdicts import SMALLEST_EFFECT, Claim, Comparison, judge
from parcus.report.words import fits

FROZEN_BASELINES = ("linear", "mlp", "nbow", "nbow2", "dan")
SPLITS = 10
MATCH = -SMALLEST_EFFECT  # the bar for "matches", "reaches" and "doesn't help"
CLOSE = -3.0  # the paper calls a gap of 2.5 points very close
RESULTS, ABLATIONS, HEATMAP, WORDS, NO_SECTION = "4.2", "4.3", "4.4", "4.5", ""


def studies(base: Study) -> list[Study]:
    """The runs behind all the claims, with `base`'s splits, seed, protocol, encoder and folder."""
    table = base.but(datasets=PAPERS_DATASETS, models=list(TABLE_3), train_sizes=None)
    heatmap = table.but(datasets="spouse", models="a-versus-n", train_sizes=60)
    return [table, heatmap, heatmap.but(models="prototype-words", splits=min(base.splits, 5))]


def lead(rows: pd.DataFrame, dataset: str, first: str, second: str) -> Comparison:
    """Sizes within a split share examples, so they are averaged first: one value a split."""
    differences = paired(rows, dataset, first, second)
    differences = differences.loc[:, differences.count() >= MIN_SPLITS].dropna()
    sizes = [int(size) for size in differences.columns]
    sentence = f"{IN_SENTENCE[first]} scores {{gap}} {IN_SENTENCE[second]}"
    if tuple(sizes) == DATASETS[dataset].sizes:
        sentence += ", averaged over all sizes"
    elif sizes:
        sentence += f", with {_listed(sizes)} examples"
    interval = Interval.of(differences.mean(axis=1))
    return Comparison(sentence, interval, handicap(rows, dataset, second, sizes))


def _listed(sizes: Sequence[int]) -> str:
    *others, last = map(str, sizes)
    return f"{', '.join(others)} and {last}" if others else last


def _on_each_dataset(
    rows: pd.DataFrame, name: str, section: str, first: str, *others: str, bar: float = 0
) -> Iterator[Claim]:
    for dataset in PAPERS_DATASETS:
        leads = [lead(rows, dataset, first, other) for other in others]
        yield Claim(f"{name} on {title(dataset)}", section, leads, bar)


def against_baselines(rows: pd.DataFrame) -> Iterator[Claim]:
    name = "PARCUS beats the frozen baselines"
    yield from _on_each_dataset(rows, name, RESULTS, "parcus", *FROZEN_BASELINES)
    name = "PARCUS beats fine-tuned BERT"
    yield from _on_each_dataset(rows, name, RESULTS, "parcus", "bert-finetune")

    for dataset in PAPERS_DATASETS:
        least, *_, most = DATASETS[dataset].sizes
        leads = [paired(rows, dataset, "parcus", other) for other in FROZEN_BASELINES]
        changes = pd.concat([at(x, least) - at(x, most) for x in leads], axis=1).dropna()
        sentence = f"its mean lead with {least} examples stands {{gap}} its lead with {most}"
        comparison = Comparison(sentence, Interval.of(changes.mean(axis=1)))
        name = f"PARCUS's lead is largest when data is scarce on {title(dataset)}"
        yield Claim(name, RESULTS, [comparison])

    svm = lead(rows[rows.train_size <= 20], "movies", "parcus", "svm-rationales")
    yield Claim("With few reviews, PARCUS beats the SVM that uses rationales", RESULTS, [svm])
    ngrams = lead(rows, "spouse", "linear", "ngram-logreg")
    name = "A linear model on BERT's vectors beats one on n-grams on SPOUSE"
    yield Claim(name, RESULTS, [ngrams])


def on_data_needed(rows: pd.DataFrame) -> Iterator[Claim]:
    def cell(model: str, size: int) -> pd.Series:
        return at(scores(rows, "spouse", model), size)

    def gap(size: int, rival: str, rival_size: int) -> Comparison:
        sentence = f"PARCUS with {size} examples scores {{gap}} {IN_SENTENCE[rival]}"
        if not rival_size:  # untrained, so one score for all splits
            return Comparison(sentence, Interval.of(cell("parcus", size) - cell(rival, 0).mean()))
        return Comparison(
            f"{sentence} with {rival_size:,}",
            Interval.of(cell("parcus", size) - cell(rival, rival_size)),
            handicap(rows, "spouse", rival, [rival_size]),
        )

    gaps = [gap(10, rival, 300) for rival in (*FROZEN_BASELINES, "bert-finetune")]
    most = len(gaps) // 2 + 1
    yield Claim("10 SPOUSE examples match most baselines' 300", RESULTS, gaps, MATCH, most)

    name = "60 SPOUSE examples reach the regular expression"
    yield Claim(name, RESULTS, [gap(60, "regexp", 0)], MATCH)
    yield Claim(f"{name} with the same mask", NO_SECTION, [gap(60, "regexp-masked", 0)], MATCH)
    name = "60 SPOUSE examples match the n-gram model's 3,000"
    yield Claim(name, RESULTS, [gap(60, "ngram-logreg", 3000)], MATCH)

    [quoted] = paper_table().query("model == 'babble-labble'").paper_mean
    sentence = f"PARCUS without highlights scores {{gap}} the {quoted} that the paper quotes"
    comparison = Comparison(sentence, Interval.of(cell("parcus-no-highlights", 300) - quoted))
    name = "300 SPOUSE examples without highlights come close to Babble Labble"
    yield Claim(name, RESULTS, [comparison], CLOSE)


def on_highlights(rows: pd.DataFrame) -> Iterator[Claim]:
    for dataset in PAPERS_DATASETS:
        least, *_, most = DATASETS[dataset].sizes
        gains = paired(rows, dataset, "parcus", "parcus-no-highlights")
        comparisons = {
            "Highlights help when data is scarce": Comparison(
                f"PARCUS scores {{gap}} PARCUS without highlights, with {least} examples",
                Interval.of(at(gains, least)),
            ),
            "The gain from highlights fades with more data": Comparison(
                f"the gain with {least} examples stands {{gap}} the gain with {most}",
                Interval.of(at(gains, least) - at(gains, most)),
            ),
            "At the largest size, highlights hurt": Comparison(
                f"PARCUS without highlights scores {{gap}} PARCUS, with {most} examples",
                Interval.of(-at(gains, most)),
            ),
        }
        for name, comparison in comparisons.items():
            yield Claim(f"{name} on {title(dataset)}", ABLATIONS, [comparison])
    name = "Boosting doesn't help an MLP"
    yield from _on_each_dataset(rows, name, ABLATIONS, "mlp", "mlp-highlights", bar=MATCH)


def on_ablations(rows: pd.DataFrame) -> Iterator[Claim]:
    contests = {
        "Prototypes alone beat the frozen baselines": ("parcus-no-highlights", *FROZEN_BASELINES),
        "The logical features help": ("parcus", "parcus-no-logic"),
        "The opposite matches help": ("parcus-no-logic", "parcus-phi"),
        "Averaging the tokens hurts": ("parcus", "parcus-avg"),
        "K-means prototypes hurt": ("parcus", "parcus-kmeans"),
        "Bilinear similarity hurts": ("parcus", "parcus-bilinear"),
    }
    for name, models in contests.items():
        yield from _on_each_dataset(rows, name, ABLATIONS, *models)


def on_a_and_n(rows: pd.DataFrame) -> Iterator[Claim]:
    cells = records(rows, "cells").reindex(columns=["split", "a", "prototypes", "score"])

    def gap(first: pd.Series, second: pd.Series) -> Interval:
        """Between two regions of the grid."""
        means = [cells[region].groupby("split").score.mean() for region in (first, second)]
        return Interval.of(means[0] - means[1])

    one, many = cells.prototypes == 1, cells.prototypes >= 5
    # The paper's "large a" is at most the 100 that it searches. Going further is our question.
    for a, section in ((100, HEATMAP), (1000, NO_SECTION)):
        interval = gap(many & (cells.a == a), one & (cells.a == a))
        comparison = Comparison("five or more prototypes score {gap} one", interval)
        yield Claim(f"At a = {a:,}, one prototype is too few", section, [comparison])
    sentence = "an a of 100 or more scores {gap} one of 5 or less, with five or more prototypes"
    comparison = Comparison(sentence, gap(many & (cells.a >= 100), many & (cells.a <= 5)))
    yield Claim("With enough prototypes, a larger a helps", HEATMAP, [comparison])


def on_words(rows: pd.DataFrame) -> Iterator[Claim]:
    """A list is about marriage if more than half of it is in the paper's."""
    lists = rows[(rows.dataset == "spouse") & (rows.model == "prototype-words")]
    splits = fits(lists).drop(columns=["dataset", "top"]).groupby("split").mean()

    def count(column: str, what: str) -> list[Comparison]:
        return [Comparison(f"{{mean}} of {what}", Interval.of(splits[column]))]

    top = count("in_figure_3", "our top ten words are in the paper's Figure 3")
    yield Claim("The top words on SPOUSE are about marriage", WORDS, top, bar=5)
    nearest = count("in_section_4_5", "its ten nearest words are in the paper's list")
    yield Claim("A prototype, or its opposite, lies among such words", WORDS, nearest, bar=5)
    new = count("apt_and_never_highlighted", "our top ten are the paper's and never highlighted")
    yield Claim("Some top words about marriage were never highlighted", WORDS, new, bar=1)


GROUPS = (against_baselines, on_data_needed, on_highlights, on_ablations, on_a_and_n, on_words)


def all_claims(rows: pd.DataFrame) -> pd.DataFrame:
    """The verdicts on the rows of `studies`. A page that shows some takes them from here."""
    grouped = [(group.__name__, claim) for group in GROUPS for claim in group(rows)]
    groups, claims = zip(*grouped, strict=True)
    return judge(claims).assign(group=groups)


def of_group(base: Study, group: str) -> pd.DataFrame:
    """Some of the verdicts. Each depends on all the claims, so this reads all their stored rows."""
    judged = all_claims(rows_of(studies(base.but(train=False, splits=SPLITS)), warn=False))
    return judged[judged.group == group]


def changed_by_winners(rows: pd.DataFrame) -> pd.DataFrame:
    """The verdicts that differ without retraining."""
    ours, theirs = all_claims(rows), all_claims(as_winners(rows))
    theirs["evidence"] += "\nWith retraining, the verdict is “" + ours.verdict + "”."
    return theirs[ours.verdict != theirs.verdict]


def to_csv(judged: pd.DataFrame) -> str:
    columns = ["claim", "verdict", "evidence", "source", "p", "group", "section", "holm_verdict"]
    table = judged.assign(evidence=judged.evidence.str.replace("\n", " "))[columns]
    return table.to_csv(index=False, lineterminator="\n", float_format="%.2g")
