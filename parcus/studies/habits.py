"""The evaluation, on files that were labelled in the ways that people really label."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from parcus._utils.files import shuffled
from parcus.classifier import workflow
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.goal import Goal
from parcus.data.benchmark import Parts
from parcus.data.example import Example
from parcus.experiments.trial import Outcome, Trial, labels_of, texts_of
from parcus.studies.datasets.unequal import weights_as_in_pool
from parcus.studies.unequal import Coverage, interval_line

ROWS, LABELS = 400, 60  # of an ordinary file
RARE_SHARE, LABELS_WITH_RARE_CLASS = 0.026, 150
VALIDATION_TEXTS = 1000
ACCURACY = 0.8  # to ask of `needs_review`. With 60 labels it could seldom promise its default


class File(NamedTuple):
    rows: list[Example]  # with their true labels
    labelled: Sequence[int]  # the rows whose labels the user gives
    rare_class: int | None = None

    def as_given(self) -> list[Example]:
        labelled = set(self.labelled)
        return [x if row in labelled else Example(x.text) for row, x in enumerate(self.rows)]


# A habit makes a file from shuffled texts. It may fit the classifier, as a user would.
Habit = Callable[[list[Example], ParcusClassifier], File]


def at_random(pool: list[Example], _: ParcusClassifier) -> File:
    return File(pool[:ROWS], range(LABELS))


def forwarded(pool: list[Example], _: ParcusClassifier) -> File:
    rows = [
        replace(example, text=text)
        for number, example in enumerate(pool[: ROWS // 2])
        for text in (example.text, f"Fwd: ticket {4000 + number}: {example.text}")
    ]
    return File(rows, range(2 * LABELS))


def first_of_sorted(pool: list[Example], _: ParcusClassifier) -> File:
    """Sorted by something that goes with the class, as a department or a date may."""
    is_early = labels_of(pool[:ROWS]).numpy() == _second_class(pool)
    keys = np.random.default_rng(0).uniform(size=len(is_early)) ** np.where(is_early, 4, 1)
    return File([pool[row] for row in np.argsort(keys)], range(LABELS))


def per_class(count: int) -> Habit:
    def habit(pool: list[Example], _: ParcusClassifier) -> File:
        rows_of_class: dict[int, list[int]] = {}
        for row, example in enumerate(pool[:ROWS]):
            rows_of_class.setdefault(example.label, []).append(row)
        return File(pool[:ROWS], [row for rows in rows_of_class.values() for row in rows[:count]])

    return habit


def repeating(pool: list[Example], _: ParcusClassifier) -> File:
    """By Zipf's law: the commonest text has 100 rows, the next 50, and so on."""
    rows = [x for rank, x in enumerate(pool[:ROWS], 1) for _ in range(max(1, 100 // rank))]
    return File([rows[index] for index in shuffled(len(rows))], range(LABELS))


def corrected(is_marked: bool) -> Habit:
    def habit(pool: list[Example], classifier: ParcusClassifier) -> File:
        file = at_random(pool, classifier)
        others = file.rows[LABELS:]
        predicted = classifier.fit(file.as_given()).predict(texts_of(others))
        wrong = [x for x, label in zip(others, predicted, strict=True) if x.label != label][:20]
        rows = file.rows[:LABELS] + [replace(x, is_sampled=not is_marked) for x in wrong]
        return File(rows + [x for x in others if x not in wrong], range(len(rows)))

    return habit


def with_rare_class(pool: list[Example], _: ParcusClassifier) -> File:
    """One class against all the others, which are merged."""
    rare = _second_class(pool)
    rows = [replace(x, label=0) for x in pool if x.label != rare]
    rows += [replace(x, label=1) for x in pool if x.label == rare][: round(RARE_SHARE * len(rows))]
    rows = [rows[index] for index in shuffled(len(rows))]
    first_rare = next(row for row, example in enumerate(rows) if example.label == 1)
    return File(rows, range(max(LABELS_WITH_RARE_CLASS, first_rare + 1)), rare_class=1)


def with_new_class(pool: list[Example], _: ParcusClassifier) -> File:
    """No random label has the class. The user adds ten that were picked, and marks them so."""
    new = _second_class(pool)
    known = [example for example in pool if example.label != new][:ROWS]
    of_new = [example for example in pool if example.label == new][:20]
    picked = [replace(example, is_sampled=False) for example in of_new[:10]]
    rows = known[:LABELS] + picked + known[LABELS:] + of_new[10:]
    return File(rows, range(LABELS + len(picked)), rare_class=new)


def _second_class(pool: list[Example]) -> int:
    """The second most common one."""
    return Counter(example.label for example in pool).most_common(2)[1][0]


HABITS: dict[str, Habit] = {
    "at random": at_random,
    "each text also forwarded": forwarded,
    "the first rows of a sorted file": first_of_sorted,
    "ten per class": per_class(10),
    "two per class": per_class(2),
    "texts that repeat": repeating,
    "added corrections": corrected(is_marked=False),
    "added corrections, marked": corrected(is_marked=True),
    "a new class, marked": with_new_class,
    "a class with 2.6% of the texts": with_rare_class,
}


@dataclass(frozen=True)
class Habits(Coverage):
    """Each habit's evaluation against the truth: the file's hidden labels, and validation texts."""

    def run(self, trial: Trial) -> Outcome:
        everything = trial.benchmark.load().train
        pool = [everything[index] for index in shuffled(len(everything), trial.seed)]
        classifier = ParcusClassifier(
            trial.encoder_name, fine_tune=False, device=trial.device, cache="memory"
        )
        details: dict[str, list[dict[str, Any]]] = {"intervals": [], "habits": []}
        for name, habit in HABITS.items():
            intervals, summary = _check(habit(pool, classifier), classifier, pool, trial.parts)
            details["intervals"] += [{"habit": name} | line for line in intervals]
            details["habits"].append({"habit": name} | summary)
        return Outcome(details=details)


def _check(
    file: File, classifier: ParcusClassifier, pool: list[Example], parts: Parts
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    examples, goal = file.as_given(), Goal(ACCURACY)
    model = classifier.fit(examples).model_
    evaluation = workflow.evaluate(classifier, examples, goal, with_curve=False)
    assert evaluation is not None

    # The validation texts get the file's classes, which may be merged, and its classes' shares.
    in_file = {example.text: example.label for example in file.rows}
    renamed = {x.label: in_file[x.text] for x in pool if x.text in in_file}
    new = [parts.validation[index] for index in shuffled(len(parts.validation))[:VALIDATION_TEXTS]]
    new = [replace(x, label=renamed[x.label]) for x in new if x.label in renamed]
    distinct = [Example(text, label) for text, label in in_file.items()]
    weights, truth = np.array(weights_as_in_pool(new, distinct)), labels_of(new).numpy()
    predictions = model.predict(texts_of(new), model.vectoriser(classifier.device, "memory"), goal)
    is_right = classifier.classes_[predictions.probabilities.argmax(1).numpy()] == truth
    passes = ~predictions.needs_review.numpy()

    accuracy = 100 * np.average(is_right, weights=weights)
    intervals = [interval_line("accuracy", accuracy, 100 * evaluation.scores.values[0])]
    counts = Counter(example.label for example in file.rows)
    for label, line in zip(evaluation.counts.index, evaluation.counts.values, strict=True):
        share = 100 / len(file.rows)
        intervals.append(interval_line("counts", share * counts[label], share * line))

    rule = model.review_rule(goal)
    summary: dict[str, Any] = {
        "withheld": bool(evaluation.withheld),
        "promised": rule.thresholds.is_promised and not evaluation.withheld,
        "passed": round(100 * np.average(passes, weights=weights), 2),
        "passed_and_right": round(100 * np.average(passes & is_right, weights=weights), 2),
        "suspect": round(100 * len(evaluation.suspects) / len(file.labelled), 2),
    }
    if file.rare_class is not None:
        is_rare = truth == file.rare_class
        summary["rare_recall"] = round(100 * is_right[is_rare].mean(), 2)
        summary["rare_missed"] = round(100 * (passes & ~is_right)[is_rare].mean(), 2)
        column = model.format.classes.index(file.rare_class)
        shown = [min(x.shown, x.wanted) for x in rule.watches if x.column == column]
        summary["rare_allowed"] = round(100 * (1 - shown[0]), 2) if shown else None
    return intervals, summary
