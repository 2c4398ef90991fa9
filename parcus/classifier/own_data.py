"""What `10_your_own_data` reads and shows."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from parcus.classifier.audit import Audit, AuditOfSeveral
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.explanation import Explanation
from parcus.classifier.material import gather
from parcus.data.example import Example, in_prose, in_words, spelt_out
from parcus.data.sample import SAMPLE_FILE
from parcus.files import check_outputs
from parcus.parameters import as_descriptions
from parcus.reading.answers import Given
from parcus.reading.labels import FILE, HIGHLIGHTER, Labels, given_by
from parcus.reading.log import ReadWarning
from parcus.reading.reader import Examples, read_examples

WIDEST_TABLE = 12  # classes


def paths(train_file: Any, predict_file: Any, output_dir: Any) -> tuple[Path, Path, Path]:
    """Fills in the defaults, and refuses outputs that would replace an input."""
    if train_file is None:
        train_file, predict_file = SAMPLE_FILE, predict_file or SAMPLE_FILE.with_stem("sample_new")
        output_dir = output_dir or Path(os.environ.get("PARCUS_OUTPUT") or "out", "sample")
    given = (train_file, predict_file or train_file, output_dir or "out")
    train, predict, folder = (Path(str(path)).expanduser() for path in given)
    if folder.is_file():
        raise NotADirectoryError(f"output_dir must be a folder, but {folder} is a file.")
    check_outputs([folder / "predictions.csv", folder / "model" / "model.json"], [train, predict])
    return train, predict, folder


def read_both(train: Path, predict: Path, **options: Any) -> tuple[Examples, Examples]:
    """For copies of the notebook from release 0.1. Today's uses a `Workspace`."""
    # Most options describe one file, and may not suit another.
    names = list(options) if predict == train else ["text_column", "markup"]
    shared = {name: value for name, value in options.items() if name in names}
    shared.update(label_column=False, highlights_column=False)
    with warnings.catch_warnings(action="ignore", category=ReadWarning):  # the reports say it
        examples = read_examples(train, **options)
        new = read_examples(predict, **shared)
    return examples, new


def labelled(examples: Sequence[Example]) -> list[Example]:
    found = [example for example in examples if example.label is not None]
    if len(classes := {example.label for example in found}) < 2:
        raise ValueError(
            f"Training needs texts of two classes, and these have {len(classes)}. Name the labels' "
            "column with label_column, or label some texts in the highlighter and run on from here."
        )
    return found


def descriptions_for(descriptions: Any, classes: Sequence[Any] | None) -> Any:
    """From the notebook's parameters. Named classes count even before they have a labelled text."""
    descriptions = as_descriptions(descriptions)
    if descriptions == "labels" and classes:
        return {name: in_words(name) for name in classes if in_words(name)} or None
    return descriptions


def evidence(classifier: ParcusClassifier, examples: Sequence[Example]) -> str:
    """Says all that the classifier learns from."""
    material = gather(classifier.get_params(), list(examples), [], None, None)
    described = sum(bool(text.strip()) for text in material.guidance.descriptions.values())
    kind = "names" if classifier.descriptions == "labels" else "descriptions"
    counts = {
        "labelled texts": len(material.examples),
        "of them with highlights": sum(bool(x.highlights) for x in material.examples),
        "unlabelled texts": len(material.unlabelled),
        f"classes' {kind}": described,
        "given words": sum(map(len, material.guidance.words.values())),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    return f"It learns from: {', '.join(parts)}."


def score_table(audit: Audit) -> pd.DataFrame:
    scores = audit.scores()
    if not any(example.highlights for example in audit.examples):
        scores = scores.iloc[1:2]
    return pd.DataFrame(
        {"": name, f"{audit.metric} (%)": f"{round(score)}"}
        | {"95% interval": f"{round(low)} to {round(high)}"}
        for name, score, low, high in scores.itertuples()
    )


def confusion_table(audit: Audit) -> pd.DataFrame:
    """With many classes, only the commonest mistakes."""
    counts = audit.confusion()
    if isinstance(audit, AuditOfSeveral) or len(counts) <= WIDEST_TABLE:
        return counts.rename(columns="predicted {}".format).reset_index(names="labelled")
    pairs = counts.reset_index(names="labelled").melt("labelled", None, "predicted", "texts")
    return pairs.query("labelled != predicted and texts > 0").nlargest(WIDEST_TABLE, "texts")


def suspect_table(
    audit: Audit, examples: Examples, count: int | None = 5, whole: bool = False
) -> pd.DataFrame:
    file = given_by(examples, examples.rows)
    lines = [
        (
            _rows(file.get(example.text, Given()).rows),
            example.text if whole else _shortened(example.text),
            spelt_out(example.label),
            f"{in_prose(guess)} ({probability:.0%})",
        )
        for example, guess, probability in audit.suspects(count)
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


def _rows(rows: Sequence[int]) -> str:
    return ", ".join(map(str, rows))


def some_explained(classifier: ParcusClassifier, examples: Examples) -> list[Explanation]:
    """Among the first texts, the first two of each predicted class."""
    found: dict[Any, list[Explanation]] = {}
    for why in classifier.explain_all(examples[:30]):
        found.setdefault(spelt_out(why.label), []).append(why)
    return [why for own in found.values() for why in own[:2]][:10]


def preview(table: pd.DataFrame, new: Examples, classifier: ParcusClassifier) -> pd.DataFrame:
    """The first predictions, without the probabilities."""
    added = table.iloc[:, [-len(classifier.classes_) - 3, -2, -1]].loc[new.rows[:6]].map(spelt_out)
    added.insert(0, "text", [_shortened(example.text) for example in new[:6]])
    return added


def _shortened(text: str) -> str:
    return text[:300] + "…" * (len(text) > 300)
