"""The paper's claims and our own questions, each as paired differences between rows."""

from collections.abc import Iterator, Sequence

import pandas as pd

from parcus.data.registry import DATASETS
from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import Study, rows_of
from parcus.report.agreement import as_released
from parcus.report.names import IN_SENTENCE, title
from parcus.report.paper import PAPERS_DATASETS, paper_table
from parcus.report.statistics import MIN_SPLITS, Interval, by_split, cell, interval, paired
from parcus.report.tables import sweep_cells
from parcus.report.verdicts import PAPER, SMALLEST_EFFECT, Claim, Comparison, judge, marked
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
    """The sizes within a split share examples, so they are averaged into one value per split."""
    counts = paired(rows, dataset, first, second).count()
    sizes = [int(size) for size in counts.index if counts[size] >= MIN_SPLITS]
    sentence = f"{IN_SENTENCE[first]} scores {{gap}} {IN_SENTENCE[second]}"
    if not sizes:
        return Comparison(sentence, Interval.of([]))
    is_complete = tuple(sizes) == DATASETS[dataset].sizes
    sentence += ", averaged over all sizes" if is_complete else f", with {_listed(sizes)} examples"
    gaps = [_gap(rows, dataset, first, second, size) for size in sizes]
    return Comparison(sentence, interval(_mean(gaps)))


def above_figure(scores: pd.DataFrame, figure: float) -> Interval:
    """Against a published score. It comes from the same test set, so only the splits vary."""
    return Interval.of(scores[0] - figure)


def _gap(rows: pd.DataFrame, dataset: str, first: str, second: str, size: int) -> pd.DataFrame:
    return cell(rows, dataset, first, size) - cell(rows, dataset, second, size)


def _mean(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return sum(tables[1:], tables[0]) / len(tables)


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
        smallest, *_, largest = DATASETS[dataset].sizes
        early, late = (
            _mean([_gap(rows, dataset, "parcus", other, size) for other in FROZEN_BASELINES])
            for size in (smallest, largest)
        )
        sentence = f"its mean lead with {smallest} examples is {{gap}} its lead with {largest}"
        name = f"PARCUS's lead is largest when data is scarce on {title(dataset)}"
        yield Claim(name, RESULTS, [Comparison(sentence, interval(early - late))])

    svm = lead(rows[rows.train_size <= 20], "movies", "parcus", "svm-rationales")
    yield Claim("With few reviews, PARCUS beats the SVM that uses rationales", RESULTS, [svm])
    ngrams = lead(rows, "spouse", "linear", "ngram-logreg")
    name = "A linear model on BERT's vectors beats one on n-grams on SPOUSE"
    yield Claim(name, RESULTS, [ngrams])


def on_data_needed(rows: pd.DataFrame) -> Iterator[Claim]:
    def gap(size: int, rival: str, rival_size: int) -> Comparison:
        ours, theirs = cell(rows, "spouse", "parcus", size), cell(rows, "spouse", rival, rival_size)
        sentence = f"PARCUS with {size} examples scores {{gap}} {IN_SENTENCE[rival]}"
        if not rival_size:  # an untrained rival has the same score in every split
            return Comparison(sentence, interval(ours - theirs.mean()))
        return Comparison(f"{sentence} with {rival_size:,}", interval(ours - theirs))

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
    ours = cell(rows, "spouse", "parcus-no-highlights", 300)
    comparison = Comparison(sentence, above_figure(ours, quoted))
    name = "300 SPOUSE examples without highlights come close to Babble Labble"
    yield Claim(name, RESULTS, [comparison], CLOSE)


def on_highlights(rows: pd.DataFrame) -> Iterator[Claim]:
    for dataset in PAPERS_DATASETS:
        smallest, *_, largest = DATASETS[dataset].sizes
        early = _gap(rows, dataset, "parcus", "parcus-no-highlights", smallest)
        late = _gap(rows, dataset, "parcus", "parcus-no-highlights", largest)
        comparisons = {
            "Highlights help when data is scarce": Comparison(
                f"PARCUS scores {{gap}} PARCUS without highlights, with {smallest} examples",
                interval(early),
            ),
            "The gain from highlights fades with more data": Comparison(
                f"the gain with {smallest} examples is {{gap}} the gain with {largest}",
                interval(early - late),
            ),
            "At the largest size, highlights hurt": Comparison(
                f"PARCUS without highlights scores {{gap}} PARCUS, with {largest} examples",
                interval(-late),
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
    """The paper searches N of 5 and 10, and a up to 100. Larger values are our own questions."""
    cells = sweep_cells(rows[rows.model == "a-versus-n"], "a", "prototypes")

    def region(a_values: Sequence[int], prototypes: Sequence[int]) -> pd.DataFrame:
        return by_split(cells[cells.a.isin(a_values) & cells.prototypes.isin(prototypes)])

    for a, section in ((100, HEATMAP), (1000, NO_SECTION)):
        gap = interval(region([a], [5, 10]) - region([a], [1]))
        comparison = Comparison("5 or 10 prototypes score {gap} one", gap)
        yield Claim(f"At a = {a:,}, one prototype is too few", section, [comparison])
    for prototypes, section in (((5, 10), HEATMAP), ((20, 50), NO_SECTION)):
        gap = interval(region([100, 1000], prototypes) - region([2, 5], prototypes))
        comparison = Comparison("an a of 100 or 1,000 scores {gap} an a of 2 or 5", gap)
        name = f"With {prototypes[0]} or {prototypes[1]} prototypes, a larger a helps"
        yield Claim(name, section, [comparison])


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
    new = count("new_marriage_words", "our top ten are the paper's and never highlighted")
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


def changed_by_scoring(rows: pd.DataFrame, judged: pd.DataFrame) -> pd.DataFrame:
    """The paper's claims whose verdict would differ with the released code's scoring."""
    released = all_claims(as_released(rows))
    table = pd.DataFrame(
        {
            "Claim": judged.claim,
            "Our verdict": judged.verdict.map(marked),
            "With the released code's scoring": released.verdict.map(marked),
        }
    )
    return table[(judged.source == PAPER) & (judged.verdict != released.verdict)]


def to_csv(judged: pd.DataFrame) -> str:
    columns = ["claim", "verdict", "evidence", "source", "p", "group", "section"]
    table = judged.assign(evidence=judged.evidence.str.replace("\n", " "))[columns]
    return table.to_csv(index=False, lineterminator="\n", float_format="%.2g")
