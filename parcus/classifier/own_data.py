"""The steps that notebook 10 and `parcus fit` share, and the tables that they show."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from parcus._utils.escaping import for_spreadsheet
from parcus._utils.parameters import as_descriptions, as_mapping, as_names
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.evaluation.summary import Evaluation
from parcus.classifier.explanation import Explanation
from parcus.classifier.highlighting.order import next_texts
from parcus.classifier.inputs import checked_inputs
from parcus.classifier.io.reader import Examples
from parcus.classifier.io.reconcile import FILE, HIGHLIGHTER, Labels, by_text
from parcus.classifier.io.tables import DRAWN, UNCERTAIN
from parcus.classifier.io.texts import TextRow
from parcus.classifier.io.writing import kind_of, write_table
from parcus.classifier.predictions import unlike
from parcus.classifier.tensors import Cache
from parcus.data.example import Example, Label, in_prose, in_words, spelt_out


def classifier_for(
    *,
    descriptions: object = None,
    words: object = None,
    ignore: str | list[str] | None = None,
    class_prior: object = None,
    classes: Sequence[Label] | None = None,
    cache: Cache = "memory",
    **others: Any,
) -> ParcusClassifier:
    """From parameters that may come as text. It keeps vectors in memory, for the evaluation."""
    prior = "uniform" if class_prior == "uniform" else as_mapping("class_prior", class_prior)
    return ParcusClassifier(
        descriptions=descriptions_for(descriptions, classes),
        words=as_mapping("words", words),
        ignore=as_names(ignore),
        class_prior=prior,  # type: ignore[arg-type]
        cache=cache,
        **others,
    )


def descriptions_for(
    descriptions: object, classes: Sequence[Label] | None
) -> str | dict[Label, str] | None:
    """Classes that are named count even before they have a labelled text."""
    given = as_descriptions(descriptions)
    if given == "labels" and classes:
        return {name: in_words(name) for name in classes if in_words(name)} or None
    return given


def evidence(classifier: ParcusClassifier, examples: Sequence[Example]) -> str:
    """Says all that the classifier learns from."""
    inputs = checked_inputs(classifier.get_params(), list(examples))
    kind = "names" if classifier.descriptions == "labels" else "descriptions"
    counts = {
        "labelled texts": len(inputs.examples),
        "of them with highlights": sum(bool(x.highlights) for x in inputs.examples),
        "unlabelled texts": len(inputs.unlabelled),
        f"classes' {kind}": sum(bool(text.strip()) for text in inputs.descriptions.values()),
        "given words": sum(map(len, inputs.words.values())),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    return f"It learns from: {', '.join(parts)}."


def suspect_table(
    evaluation: Evaluation, examples: Examples, count: int | None = 5, whole: bool = False
) -> pd.DataFrame:
    file = by_text(examples, examples.rows)
    lines = [
        (
            _rows(file[example.text].rows) if example.text in file else "",
            example.text if whole else _shortened(example.text),
            spelt_out(example.label),
            f"{in_prose(predicted)} ({probability:.0%})",
        )
        for example, predicted, probability in evaluation.suspects[:count]
    ]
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


def some_explained(classifier: ParcusClassifier, rows: Sequence[TextRow]) -> list[Explanation]:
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


def write_labelled_copy(
    examples: Examples,
    labelled: Mapping[str, Example],
    path: Path,
    to_label: Mapping[str, str] | None = None,
) -> None:
    """The file with the labels and highlights that count. A tool's export becomes a plain table.

    The texts `to_label` come first, each with how it was drawn.
    """
    to_label, is_table = to_label or {}, bool(examples.columns)
    records = {row: dict(record) for row, record in examples.records.items() if is_table}
    taken = {name for record in records.values() for name in record}
    roles = ("text", "label", "highlights")
    names = [examples.columns.get(role) or unlike([role], taken)[0] for role in roles]
    priority = {text: place for place, text in enumerate(to_label)}
    order = dict.fromkeys([*records, *examples.rows], len(priority))
    for row, example in zip(examples.rows, examples, strict=True):
        example = labelled.get(example.text, example)
        label = list(example.label) if isinstance(example.label, tuple) else example.label
        values = (example.text, label, _highlights_cell(example, kind_of(path)))
        record = records.setdefault(row, {})
        record.update(zip(names, values, strict=True))
        if example.text in to_label:
            record[DRAWN], order[row] = to_label[example.text], priority[example.text]
        elif example.label is None and record.get(DRAWN):  # offered last time, and passed over
            record[DRAWN] = None
        elif not example.is_sampled:
            record[DRAWN] = UNCERTAIN
    lines = [records[row] for row in sorted(order, key=order.__getitem__)]
    write_table(pd.DataFrame(lines, dtype=object), path)


def write_next(classifier: ParcusClassifier, examples: Examples, path: Path, count: int) -> int:
    """The file again, with the texts to label next on top. Returns their number."""
    labelled = {example.text for example in examples if example.label is not None}
    waiting = list(dict.fromkeys(x.text for x in examples if x.text not in labelled))
    to_label = next_texts(classifier, waiting, count)
    write_labelled_copy(examples, {}, path, to_label)
    return len(to_label)


def _highlights_cell(example: Example, kind: str) -> list[list[object]] | None:
    shift = len(str(for_spreadsheet(example.text))) - len(example.text) if kind == "csv" else 0
    spans: list[list[object]] = [
        [start + shift, end + shift] if name is None else [start + shift, end + shift, str(name)]
        for (start, end), name in example.marks
    ]
    return spans if kind == "jsonl" else spans or None


def _rows(rows: Sequence[int]) -> str:
    return ", ".join(map(str, rows))


def _shortened(text: str) -> str:
    return text if len(text) <= 300 else f"{text[:300]}…"
