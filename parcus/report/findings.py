"""The sentences that state our results. Each is computed from the rows that it is given."""

import pandas as pd

from parcus.report import agreement, claims, verdicts
from parcus.report.names import title
from parcus.report.paper import paper_table
from parcus.report.statistics import MIN_SPLITS, cell, interval, one_decimal
from parcus.report.verdicts import FAILS, HOLDS, UNCLEAR, direction

MAIN_CLAIMS = (
    "PARCUS beats the frozen baselines",
    "Highlights help when data is scarce",
    "Averaging the tokens hurts",
    "The logical features help",
    "60 SPOUSE examples match the n-gram model's 3,000",
    "The top words on SPOUSE are about marriage",
)
SIDE_BY_SIDE_LEGEND = (
    "Test scores in percent (F1 on SPOUSE, accuracy on MovieReview): the mean ± the standard "
    "deviation over the training sets. ✓ marks a mean within one of the paper's standard "
    "deviations. Each run also chooses its settings on a validation set: 2,773 labels on SPOUSE, "
    "and as many as it trains on for MovieReview. ‡ Reconstructed from our copy of the paper."
)


def agreeing_cells(rows: pd.DataFrame) -> str:
    cells = agreement.distances(rows)
    if cells.empty:
        return "No cell that the paper reports was run with these parameters."

    def count(part: pd.DataFrame) -> str:
        return f"{part.agrees.sum()} of {len(part)}"

    by_dataset = cells.groupby("dataset", sort=False)
    parts = [f"{count(part)} on {title(str(dataset))}" for dataset, part in by_dataset]
    text = (
        f"**{count(cells)} cells** of Table 3 are within one of the paper's standard deviations "
        f"({', '.join(parts)})."
    )
    if len(own := cells[cells.model == "parcus"]):
        text += f" For PARCUS itself, {count(own)} are."
    if short := int((cells.splits < claims.SPLITS).sum()):
        text += f" Of the {len(cells)}, we ran {short} on fewer than the paper's ten training sets."
    if missing := paper_table().paper_std.count() - len(cells):
        text += f" The paper has {missing} more, which are not run here."
    return text


def scoring(rows: pd.DataFrame) -> str:
    """How much of the gap to the paper comes from the way that PARCUS is scored."""
    runs = rows[rows.model == "parcus"]
    stated, released = (
        agreement.distances(x).groupby("dataset", sort=False).gap.mean()
        for x in (runs, agreement.as_released(runs))
    )
    if stated.empty:
        return ""
    changes = [
        f"from {one_decimal(stated[name], '+')} to {one_decimal(released[name], '+')} points on "
        f"{title(name)}"
        for name in stated.index
    ]
    return (
        "The paper describes a mean of three retrainings, which is what we report. Its released "
        "code retrains the baselines, but reports PARCUS's **best run of 48** on validation. "
        "Scored that way, our PARCUS's mean difference from the paper goes "
        f"{', and '.join(changes)}."
    )


def word_models(rows: pd.DataFrame) -> str:
    """PARCUS on MovieReview against the two older models that have no word embeddings."""
    models = ("svm-rationales", "loglinear-rationales")
    leads = [claims.lead(rows, "movies", model, "parcus") for model in models]
    conclusions = {
        frozenset({"higher"}): "beat PARCUS",
        frozenset({"lower"}): "are behind PARCUS",
        frozenset({"no clear difference"}): "can't be told apart from PARCUS",
        frozenset({"higher", "no clear difference"}): "are not behind PARCUS",
    }
    outcomes = frozenset(direction(lead.interval) for lead in leads)
    conclusion = conclusions.get(outcomes, "compare with PARCUS as follows")
    evidence = " ".join(map(str, leads))
    return f"On MovieReview, word models from 2007 and 2008 {conclusion}. {evidence}"


def fine_tuning(rows: pd.DataFrame, size: int = 300) -> str:
    lead = claims.lead(rows[rows.train_size == size], "spouse", "bert-finetune", "parcus")
    conclusions = {
        "higher": "overtakes PARCUS",
        "lower": "is still behind PARCUS",
        "no clear difference": "can't be told apart from PARCUS",
        "too few runs": "has too few runs for a comparison",
    }
    conclusion = conclusions[direction(lead.interval)]
    return f"With {size} SPOUSE examples, fine-tuned BERT {conclusion}. {lead}"


def sampling_noise(rows: pd.DataFrame, size: int = 60) -> str:
    """How much a score would move with another test set of the same size."""
    scores = cell(rows, "spouse", "parcus", size)
    if len(scores) < MIN_SPLITS:
        return ""
    error = (scores.drop(columns=0).mean() ** 2).sum() ** 0.5
    return (
        f"With {size} SPOUSE examples, PARCUS's mean F1 has a standard error of "
        f"{one_decimal(error)} points from the sampling of the test set alone. Its 95% interval "
        f"over both training and test sets is {interval(scores)}."
    )


def main_claims(judged: pd.DataFrame) -> str:
    wording = {HOLDS: "holds", FAILS: "doesn't hold", UNCLEAR: "is undecided"}
    by_dataset = verdicts.with_datasets(judged)
    sentences = []
    for what in MAIN_CLAIMS:
        outcomes = []
        for verdict, group in by_dataset[by_dataset.what == what].groupby("verdict", sort=False):
            where = " and ".join(group["where"])
            outcomes.append(
                f"{wording[str(verdict)]} on {where}" if where else wording[str(verdict)]
            )
        sentences.append(f"“{what}” {', and '.join(outcomes)}.")
    return " ".join(sentences)


def abstract(rows: pd.DataFrame, judged: pd.DataFrame) -> str:
    points = [
        agreeing_cells(rows),
        scoring(rows),
        f"{verdicts.tally(judged)} {main_claims(judged)}",
        word_models(rows),
        fine_tuning(rows),
    ]
    return "\n".join(f"- {point}" for point in points if point)
