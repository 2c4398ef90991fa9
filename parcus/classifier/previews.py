"""The short tables that notebook 10 and `parcus fit` show."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from parcus.classifier.evaluation.summary import Evaluation
from parcus.classifier.io.reader import Examples
from parcus.classifier.io.reconcile import FILE, HIGHLIGHTER, Labels, by_text
from parcus.classifier.io.texts import TextRow
from parcus.data.example import Label, spelt_out

if TYPE_CHECKING:  # evaluating an export needs no torch
    from parcus.classifier.estimator import ParcusClassifier
    from parcus.classifier.explanation import Explanation


def suspect_table(
    evaluation: Evaluation, examples: Examples, count: int | None = 5, whole: bool = False
) -> pd.DataFrame:
    file = by_text(examples, examples.rows)
    lines = []
    for suspect in evaluation.suspects[:count]:
        text = suspect.example.text
        rows = _rows(file[text].rows) if text in file else ""
        shown = text if whole else _shortened(text)
        lines.append((rows, shown, spelt_out(suspect.example.label), suspect.guess()))
    return pd.DataFrame(lines, columns=["row", "text", "labelled", "predicted"])


def label_sources(labels: Labels) -> str:
    counts = Counter(labels.sources.values())
    return f"{counts[FILE]:,} labels come from the file, and {counts[HIGHLIGHTER]:,} from answers."


def conflict_table(labels: Labels) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "row": _rows(conflict.rows),
            "text": _shortened(conflict.text),
            "the file says": ", ".join(map(repr, conflict.in_file)),
            "you answered": "" if conflict.answered is None else repr(conflict.answered),
            "outcome": conflict.outcome,
        }
        for conflict in labels.conflicts
    )


def some_explained(classifier: "ParcusClassifier", rows: Sequence[TextRow]) -> list["Explanation"]:
    """Among the first texts, the first two of each predicted class."""
    by_class: dict[Label, list[Explanation]] = {}
    for why in classifier.explain_all([row.text for row in rows if row.text.strip()][:30]):
        by_class.setdefault(spelt_out(why.label), []).append(why)
    return [why for explanations in by_class.values() for why in explanations[:2]][:10]


def preview(table: pd.DataFrame, rows: Sequence[TextRow]) -> pd.DataFrame:
    """The first predictions, without the probabilities."""
    first = [row for row in rows if row.text.strip()][:6]
    shown = pd.DataFrame({"text": [_shortened(row.text) for row in first]})
    for name in ("predicted_class", "deciding_words", "needs_review"):
        ours = [column for column in table if column.replace("new_", "") == name][-1]
        shown[ours] = [spelt_out(table[ours][row.number]) for row in first]
    return shown


def _rows(rows: Sequence[int]) -> str:
    return ", ".join(map(str, rows))


def _shortened(text: str) -> str:
    return text if len(text) <= 300 else f"{text[:300]}…"
