"""How good a classifier is on a file's texts, and how many of them each class has. No torch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parcus._utils.escaping import for_html, html_table
from parcus._utils.files import PathLike, write_atomically
from parcus.classifier.duplicates import duplicate_groups
from parcus.classifier.evaluation import estimates, sampling
from parcus.classifier.evaluation.estimates import Answers
from parcus.classifier.evaluation.suspects import Suspect, find_suspects
from parcus.classifier.inputs.arguments import listed
from parcus.classifier.inputs.labels import LabelFormat
from parcus.classifier.io.writing import write_table
from parcus.data.example import Example, Label

TITLES = {
    "scores": "How good is it?",
    "counts": "How many texts does each class have?",
    "review": "How much must a person check?",
    "learning_curve": "How has the score grown with the labels?",
}
FILES = ["report.html", *(f"{name}.csv" for name in TITLES)]
FEWEST_RANDOM = 10  # labels that are known to be random, if only those can be used
RANDOM_BATCH = "Label a random batch, such as `parcus fit --next FILE --next-random` writes."


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    Scores are shares from 0 to 1. Each `estimate` has the ends of its 95% interval, `low` and
    `high`. An estimate is NaN if it is untested or withheld.

    Attributes
    ----------
    scores : pandas.DataFrame
        `accuracy`, `macro_f1`, and `precision_<class>` and `recall_<class>` for each class.
    counts : pandas.DataFrame
        How many of all the texts each class has.
    review : pandas.DataFrame
        For each predicted class, and in the last line for all of them: the number of unlabelled
        `texts`, how many `need_review`, and the share of errors among the others. If every text has
        a label, the held-out texts are counted.
    learning_curve : pandas.DataFrame
        The scores with a quarter of the labels, with half, and with nearly all.
    untested : list
        The classes with too few labels for a test.
    largest_missed : float
        A class with up to this share of the texts could be absent from the labels by chance.
    suspects : list of Suspect
        The labels that a model which never saw them clearly disagrees with, the clearest first.
    withheld : str
        Why the figures that need a random sample are withheld. Empty if they aren't.
    notes : dict
        A few sentences on each of the four tables.

    Examples
    --------
    >>> evaluation = evaluate(ParcusClassifier(), read_examples(SAMPLE_FILE)[:12])
    >>> evaluation.counts.estimate.to_dict()
    {'negative': 6.0, 'positive': 6.0}
    """

    scores: pd.DataFrame
    counts: pd.DataFrame
    review: pd.DataFrame
    untested: list[Label]
    largest_missed: float
    suspects: list[Suspect]
    withheld: str
    notes: dict[str, str]
    learning_curve: pd.DataFrame = field(default_factory=pd.DataFrame)

    def summary(self) -> str:
        """Say in three lines how good the classifier is, what needs review, and what to do next.

        Returns
        -------
        str

        Examples
        --------
        >>> len(evaluation.summary().splitlines())
        3
        """
        accuracy, total = self.scores.iloc[0], self.review.iloc[-1]
        quality = f"Accuracy: {_interval(accuracy, '.0%', 'untested')}, with its 95% interval."
        if self.withheld:
            quality = f"Accuracy: withheld. {self.withheld}"
        review = f"Review: {total.need_review:,.0f} of {total.texts:,.0f} predictions need it."
        if self.withheld:
            advice = RANDOM_BATCH
        elif self.untested:
            advice = f"Label more texts of {listed(list(map(repr, self.untested)))}."
        elif self.suspects:
            advice = f"Check the suspect labels ({len(self.suspects):,})."
        else:
            advice = "Use the model if this is good enough, or label more texts."
        return f"{quality}\n{review}\nNext: {advice}"

    def tables(self) -> dict[str, pd.DataFrame]:
        """Write out the tables for a reader.

        Returns
        -------
        dict of pandas.DataFrame
            The tables by their attributes' names, with each estimate and its interval as text.

        Examples
        --------
        >>> evaluation.tables()["scores"].score.tolist()
        ['accuracy', 'macro-F1']
        """

        def written(table: pd.DataFrame, form: str) -> list[str]:
            missing = "withheld" if self.withheld else "untested"
            return [_interval(line, form, missing) for line in table[estimates.COLUMNS].values]

        scores, review = written(self.scores, ".0%"), self.review
        columns = {
            "scores": {"score": ["accuracy", "macro-F1"], "estimate (95% interval)": scores[:2]},
            "counts": {
                "class": self.counts.index,
                "texts": written(self.counts, ",.0f"),
                "precision": scores[2::2],
                "recall": scores[3::2],
            },
            "review": {
                "predicted": review.index,
                "texts": review.texts.to_numpy(),
                "need review": review.need_review.to_numpy(),
                "errors in the rest": written(review, ".0%"),
            },
        }
        tables = {name: pd.DataFrame(table) for name, table in columns.items()}
        if "learning_curve" in self.notes:
            curve = self.learning_curve.map("{:.0%}".format).reset_index()
            tables["learning_curve"] = curve.rename(columns={"macro_f1": "macro-F1"})
        return tables

    def save(self, folder: PathLike) -> None:
        """Write `report.html`, and each table as a CSV file. They contain none of the texts.

        Parameters
        ----------
        folder : str or path
            An earlier evaluation in it is replaced.

        Examples
        --------
        >>> evaluation.save("evaluation")
        """
        parts = [f"<p>{for_html(line)}</p>" for line in self.summary().splitlines()]
        for name, table in self.tables().items():
            parts += [f"<h2>{TITLES[name]}</h2>", f"<p>{for_html(self.notes[name])}</p>"]
            parts.append(html_table(table.columns, table.to_numpy()))
            numbers = getattr(self, name).round(4)
            first_column = numbers.index.name or table.columns[0]
            write_table(numbers.reset_index(names=first_column), Path(folder, f"{name}.csv"))
        style = "body { font-family: sans-serif; max-width: 50em } td, th { padding-right: 2em }"
        head = (
            f'<!doctype html><meta charset="utf-8"><title>Evaluation</title><style>{style}</style>'
        )
        page = "\n".join([head, "<h1>Evaluation</h1>", *parts])
        write_atomically(Path(folder, FILES[0]), page.encode("utf-8", "replace"))

    def details(self) -> str:
        sections = [
            f"{self.notes[name]}\n{table.to_string(index=False)}"
            if len(table)
            else self.notes[name]
            for name, table in self.tables().items()
        ]
        return "\n\n".join(sections)

    def __repr__(self) -> str:
        return f"{self.summary()}\n\n{self.details()}"


class File(NamedTuple):
    """A file's examples, sorted out for an evaluation."""

    labelled: list[Example]  # each text once. A text with two labels is tested by its first
    unlabelled: list[str]  # each text once
    groups: NDArray[np.int64]  # for each labelled text, the first of its near-duplicates
    unlabelled_groups: NDArray[np.int64]  # likewise
    repeats: Counter[str]  # the number of rows that have each text
    rows: dict[str, int]  # each text's first position

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "File":
        labelled: dict[str, Example] = {}
        rows: dict[str, int] = {}
        for row, example in enumerate(examples):
            if example.label is not None and example.text not in labelled:
                labelled[example.text], rows[example.text] = example, row
            rows.setdefault(example.text, row)
        unlabelled = [text for text in rows if text not in labelled and text.strip()]
        repeats = Counter(example.text for example in examples)
        with_labels = list(labelled.values())
        groups = duplicate_groups(with_labels), duplicate_groups(list(map(Example, unlabelled)))
        return cls(with_labels, unlabelled, *groups, repeats, rows)


def summarise(
    file: File,
    format: LabelFormat,
    held_out: Answers,  # for the labelled texts, from models that hadn't seen them
    others: Answers,  # for the unlabelled texts, from the same models
    final: Answers,  # for the unlabelled texts, from the model that will be used
    is_right_in_order: NDArray[np.bool_] | None = None,  # see `CrossValidation`, which passes it
) -> tuple[Evaluation, NDArray[np.bool_]]:
    """Also returns which of the labelled texts were scored."""
    truth = format.indicators(example.label for example in file.labelled)
    is_cross_validated = is_right_in_order is not None
    is_right = (
        (truth == held_out.decisions).all(1) if is_right_in_order is None else is_right_in_order
    )
    is_scored, doubt = _random_sample(file, truth, is_right, held_out, others)
    sample = estimates.Sample.of(truth, held_out, is_scored, is_cross_validated)
    is_untested = ~sample.truth.any(0) | (is_cross_validated & (truth.sum(0) < 2))
    untested = [name for name, x in zip(format.classes, is_untested, strict=True) if x]
    largest_missed = 1 - 0.05 ** (1 / len(sample.truth)) if len(sample.truth) else 1.0

    repeats = np.array([file.repeats[text] for text in file.unlabelled], int)
    known = np.array([file.repeats[example.text] for example in file.labelled]) @ truth
    copies = np.bincount(file.unlabelled_groups, repeats).astype(int)
    predicted = others.probabilities.repeat(repeats, axis=0)
    scores = estimates.scores(sample, format, is_untested)
    counts = estimates.counts(sample, format, known, predicted, copies)
    decisions, needs_review = (x.repeat(repeats, 0) for x in (final.decisions, final.needs_review))
    if not file.unlabelled:
        decisions, needs_review = held_out.decisions, held_out.needs_review
    review = estimates.review(sample, format, decisions, needs_review)
    notes = {
        "scores": _scores_note(file, is_scored, untested, largest_missed),
        "counts": "Each class's texts in the whole file: the labels, plus the predictions for the "
        "other texts, corrected by the errors on held-out texts.",
        "review": f"The {'unlabelled' if file.unlabelled else 'held-out'} texts by their predicted "
        "class. The share of errors in those that pass is estimated from the held-out texts.",
    }
    withheld = ""
    if doubt:
        withheld = f"The labelled texts don't look drawn at random: {doubt.reason}."
        is_valid = scores.index.str.startswith("recall_") & (not doubt.is_within_classes)
        scores.loc[~is_valid] = review[estimates.COLUMNS] = estimates.UNKNOWN
        if file.unlabelled:
            counts = counts.assign(estimate=np.nan, low=known, high=known + repeats.sum())
        notes["scores"] = notes["counts"] = f"{withheld} {RANDOM_BATCH}"
    suspects = find_suspects(file.labelled, truth, held_out, format, is_cross_validated)
    evaluation = Evaluation(
        scores, counts, review, untested, largest_missed, suspects, withheld, notes
    )
    return evaluation, is_scored


def _random_sample(
    file: File,
    truth: NDArray[np.bool_],
    is_right: NDArray[np.bool_],
    held_out: Answers,
    others: Answers,
) -> tuple[NDArray[np.bool_], sampling.Doubt | None]:
    """Which labelled texts can be scored, and any reason to doubt that they are a random sample."""

    def for_sampling(texts: list[str], answers: Answers) -> sampling.Texts:
        rows = np.array([file.rows[text] for text in texts], int)
        return sampling.Texts(rows, answers.probabilities, answers.vectors)

    is_first = file.groups == np.arange(len(truth))  # a near-duplicate is no further test
    is_scored = is_first & [example.is_sampled for example in file.labelled]
    is_random = is_scored & [example.is_random for example in file.labelled]
    if (is_random == is_scored).all():
        return is_scored, None
    labelled = for_sampling([example.text for example in file.labelled], held_out)
    unlabelled = for_sampling(file.unlabelled, others)
    unlabelled = unlabelled.take(file.unlabelled_groups == np.arange(len(file.unlabelled)))
    doubt = sampling.doubt(
        labelled.take(is_scored), truth[is_scored], is_right[is_scored], unlabelled
    )
    if doubt and is_random.sum() >= FEWEST_RANDOM:
        return is_random, None
    return is_scored, doubt


def _scores_note(
    file: File, is_scored: NDArray[np.bool_], untested: list[Label], largest_missed: float
) -> str:
    note = f"Tested on {is_scored.sum():,} labelled texts, each by a model that hadn't seen it."
    duplicates = len(file.groups) - len(set(file.groups))
    if picked := (~is_scored).sum() - duplicates:
        note += f" Texts that were picked, not drawn at random ({picked:,}), aren't scored."
    if duplicates:
        note += f" Near-duplicates ({duplicates:,}) are scored once."
    if untested:
        note += f" These classes have too few labels for a test: {listed([*map(repr, untested)])}."
    return f"{note} A class with up to {largest_missed:.1%} of the texts could have been missed."


def _interval(line: Iterable[float], form: str, missing: str) -> str:
    estimate, low, high = line
    return missing if np.isnan(estimate) else f"{estimate:{form}} ({low:{form}} to {high:{form}})"
