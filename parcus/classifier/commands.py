"""What each `parcus` command does. They import late, so that `--help` is quick."""

import re
import sys
from collections.abc import Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from parcus._utils import project
from parcus._utils.files import check_outputs

PIPE = Path("-")
SUSPECTS = 10


def fit(
    train: Path,
    model: Path,
    reading: Mapping[str, Any],
    unlabelled: Path | None = None,
    validation: Path | None = None,
    accuracy: float | None = None,
    next_file: Path | None = None,
    next_count: int = 20,
    **parameters: Any,
) -> None:
    """Train a classifier on a file, save it, and say how good it is."""
    from parcus.classifier import own_data
    from parcus.classifier.estimator import check_accuracy
    from parcus.classifier.evaluation.summary import can_evaluate, evaluate
    from parcus.classifier.fitted import ACCURACY
    from parcus.classifier.io.reader import read_examples, read_quietly
    from parcus.classifier.io.writing import kind_of
    from parcus.classifier.storage import INDEX, check_folder
    from parcus.data.example import Example

    accuracy = ACCURACY if accuracy is None else accuracy
    check_accuracy(accuracy)
    outputs = [model, model / INDEX]
    if next_file:
        kind_of(next_file)
        outputs.append(next_file)
    if next_count < 1:
        raise ValueError(f"--next-count must be 1 or more, not {next_count}.")
    check_outputs(outputs, filter(None, [train, unlabelled, validation]))
    check_folder(model)
    classifier = own_data.classifier_for(**parameters)

    examples = read_quietly(train, **reading)
    _show(examples.report)
    text_column = examples.columns.get("text")
    others = _texts(unlabelled, text_column, reading["markup"]) if unlabelled else []
    everything = [*examples, *map(Example, others)]
    held_out = (read_examples(validation, **reading), None) if validation else None

    classifier.fit(everything, validation=held_out)
    classifier.text_column_ = text_column
    classifier.save(model)
    _show(f"{own_data.evidence(classifier, everything)} Saved in {model}.")
    _show(classifier.review_caveat(accuracy))

    if can_evaluate(examples):
        evaluation = evaluate(classifier, everything, accuracy=accuracy, validation=held_out)
        _show(f"\n{evaluation}\n\nSuspect labels: {len(evaluation.suspects):,}.")
        suspects = own_data.suspect_table(evaluation, examples, SUSPECTS)
        for row, text, label, guess in suspects.to_numpy():
            _show(f"  row {row}: labelled {label!r}, predicted {guess}: {text[:80]!r}")
    else:
        _show("There are too few labels for an evaluation.")
    if next_file:
        count = own_data.write_next(classifier, examples, next_file, next_count)
        _show(f"\n{next_file} is your file again. Label its first {count:,} rows, and fit on it.")


def predict(
    model: Path,
    source: Path,
    output: Path,
    reading: Mapping[str, Any],
    encoder: str | None = None,
    device: str = "auto",
    accuracy: float | None = None,
) -> None:
    """Write each row of a file again, with its prediction."""
    from parcus.classifier.io.texts import TextReader
    from parcus.classifier.io.writing import check_fits_workbook, kind_of, write_batches
    from parcus.classifier.predictions import Predictor, predicted

    if output != PIPE:
        kind_of(output)
        check_outputs([output], ["/dev/stdin" if source == PIPE else source])
        if output.is_dir():
            raise IsADirectoryError(f"{output} is a folder. Name a file to write.")
    reader = TextReader(usual_text=Predictor.text_column_in(model), **reading)
    if source == PIPE:
        name, batches = "standard input", reader.from_pipe(sys.stdin.buffer)
    else:
        # A fault of the file shows before the model takes its seconds to load.
        if output != PIPE and kind_of(output) == "xlsx":
            check_fits_workbook(reader.from_file(source), source)
        name, batches = str(source), reader.from_file(source)
        batches = chain(list(islice(batches, 1)), batches)

    predictor = Predictor.open(model, encoder, device, accuracy)
    rows = predicted(predictor, batches, lambda remark: warn(f"{name}, {remark}."))
    write_batches(rows, None if output == PIPE else output, predictor.columns)
    for remark in reader.log.lines(warnings_only=True):
        warn(f"{name}: {remark}")
    if accuracy is not None:
        warn(predictor.caveat)


def explain(
    model: Path,
    text: str,
    encoder: str | None = None,
    device: str = "auto",
    accuracy: float | None = None,
) -> None:
    """Show a text's class, and each word's share of that decision."""
    from parcus.classifier.predictions import Predictor

    [answer] = Predictor.open(model, encoder, device, accuracy).answers([text], True)
    label, probabilities = answer["label"], answer["probabilities"]
    names = label if isinstance(label, list) else [label]
    decision = ", ".join(f"{x} ({min(probabilities[x], 0.999):.1%})" for x in names) or "no class"
    _show(f"{decision}; it needs review" if answer["needs_review"] else decision)
    _show(f"Deciding words: {', '.join(answer['deciding_words']) or 'none'}")
    _show("Each word's share in log-odds. A positive one speaks for the decision:")
    for word, share in answer["words"]:
        _show(f"{share:+8.2f}  {word}")


def export(
    model: Path,
    folder: Path,
    int8: bool,
    check: Path | None = None,
    encoder: str | None = None,
    **review: float,
) -> None:
    """Write a folder that predicts without torch, parcus or a network."""
    from parcus.classifier.estimator import ParcusClassifier

    classifier = ParcusClassifier.load(model, encoder, "cpu")
    texts = _texts(check, classifier.text_column_, markup=True) if check else None
    _show(f"Wrote {folder}. {classifier.export(folder, int8, texts=texts, **review)}")
    _show(classifier.review_caveat(**review))


def init(folder: Path) -> None:
    """Write the notebooks, their parameters, the results and the manual into a folder."""
    written, kept = project.init(folder)
    for name in kept:
        print(f"Kept your {name}, which differs from the package's.")
    print(f"Wrote {len(written):,} files into {folder}. Start there with notebooks/00_start.ipynb.")


def warn(message: object) -> None:
    """On one line."""
    if text := " ".join(str(message).splitlines()):
        print(f"parcus: {text}", file=sys.stderr)


def _texts(path: Path, usual_text: str | None, markup: bool) -> list[str]:
    from parcus.classifier.io.texts import TextReader

    reader = TextReader(usual_text=usual_text, markup=markup)
    rows = [row for batch in reader.from_file(path) for row in batch]
    for row in rows:
        if row.fault:
            warn(f"{path}, row {row.number} is left out: {row.fault}.")
    return [row.text for row in rows if row.text.strip()]


def _show(text: str) -> None:
    if text:  # a terminal would obey a control character in a user's text
        print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text), flush=True)
