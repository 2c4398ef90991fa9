"""What each `parcus` command does. They import late, so that `--help` is quick."""

import re
import sys
from collections.abc import Mapping
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parcus._utils import project
from parcus._utils.files import check_outputs
from parcus.classifier.goal import ACCURACY, Goal, Recall

if TYPE_CHECKING:
    from parcus.classifier.evaluation.summary import Evaluation
    from parcus.classifier.io.columns import Choice
    from parcus.classifier.io.reader import Examples

PIPE = Path("-")
EVALUATION = "evaluation"  # the folder within a model's
SUSPECTS = 10


def fit(
    train: Path,
    model: Path,
    reading: Mapping[str, Any],
    unlabelled: Path | None = None,
    validation: Path | None = None,
    accuracy: float = ACCURACY,
    recall: Recall = None,
    next_file: Path | None = None,
    next_count: int = 20,
    next_random: bool = False,
    evaluation: bool = True,
    **parameters: Any,
) -> None:
    """Train a classifier on a file, save it, and say how good it is."""
    from parcus.classifier import workflow
    from parcus.classifier.evaluation.summary import FILES
    from parcus.classifier.io.copies import check_nothing_is_lost
    from parcus.classifier.io.reader import read_examples, read_quietly
    from parcus.classifier.io.writing import kind_of
    from parcus.classifier.storage import INDEX, check_folder, guidance_in
    from parcus.data.example import Example

    goal = Goal(accuracy, recall)
    outputs = [model, model / INDEX, *(model / EVALUATION / name for name in FILES)]
    if next_file:
        kind_of(next_file)
        outputs.append(next_file)
    if next_count < 1:
        raise ValueError(f"--next-count must be 1 or more, not {next_count}.")
    check_outputs(outputs, filter(None, [train, unlabelled, validation]))
    check_folder(model)
    classifier = workflow.classifier_for(multi_label=reading.get("multi_label"), **parameters)

    examples = read_quietly(train, **reading)
    if next_file:
        check_nothing_is_lost(examples, next_file)
    others = _texts(unlabelled, examples.text_column, reading["markup"]) if unlabelled else []
    everything = [*examples, *map(Example, others)]
    held_out = (read_examples(validation, **reading), None) if validation else None

    is_first_batch = next_file and not workflow.can_fit(classifier, everything)
    if is_first_batch:
        _show(f"{examples.report}\nThere are too few labels to train on, so no model is saved.")
    else:
        learned_from = workflow.fit(classifier, everything, examples.text_column, held_out)
        notes = [examples.report, learned_from, f"It is saved in {model}."]
        for name in guidance_in(model):
            if not getattr(classifier, name):
                notes.append(f"The model that it replaced had --{name}, and this one doesn't.")
        classifier.save(model)  # before the evaluation, which may be interrupted
        for name in FILES:  # they describe the earlier model
            (model / EVALUATION / name).unlink(missing_ok=True)
        result = workflow.evaluate(classifier, everything, goal, held_out) if evaluation else None
        if result:
            classifier.save(model)  # with what the evaluation found out about the labels
            result.save(model / EVALUATION)
            notes.append(f"The evaluation below is saved in {model / EVALUATION}.")
        elif evaluation:
            notes.append("There are too few labels for an evaluation.")
        _show_evaluation(result, examples, [classifier.model_.review_caveat(goal), *notes])
    if next_file:
        check_nothing_is_lost(examples, next_file)  # again, in case it was edited meanwhile
        chooser = None if is_first_batch or next_random else classifier
        count = workflow.write_next(chooser, examples, next_file, next_count)
        _show(f"\nWrote a copy of your file to {next_file}.")
        _show(f"Label its first {count:,} rows, and fit on it.")


def evaluate(
    models: list[Path],
    test: Path,
    reading: Mapping[str, Any],
    output: Path | None = None,
    **opening: Any,
) -> None:
    """Score a model on labelled texts that it hasn't seen, or compare two models on them."""
    from parcus.classifier.evaluation.saved import evaluate_saved
    from parcus.classifier.evaluation.summary import FILES
    from parcus.classifier.io.reader import read_quietly
    from parcus.classifier.predictions import Predictor

    if len(models) > 2:
        raise ValueError(f"Name one model or two, not {len(models)}.")
    folders = [output / f"model-{number}" for number in (1, 2)] if output else []
    folders = [output] if output and len(models) == 1 else folders
    check_outputs([folder / name for folder in folders for name in FILES], [test])
    examples = read_quietly(test, usual_text=Predictor.text_column_in(models[0]), **reading)
    predictors = [Predictor.open(x, **opening) for x in models]
    evaluations, differences = evaluate_saved(predictors, examples)
    if differences is not None:
        for score, (change, low, high) in zip(
            ("Accuracy", "Macro-F1"), differences.values * 100, strict=True
        ):
            verdict = "better" if low > 0 else "worse" if high < 0 else "not clearly different"
            _show(
                f"{score}: {models[1]} is {verdict}, at {change:+.1f} points from {models[0]} "
                f"(95% interval {low:+.1f} to {high:+.1f})."
            )
    for model, predictor, result in zip(models, predictors, evaluations, strict=True):
        _show(f"\n{model}" if len(models) > 1 else "")
        _show_evaluation(result, examples, [predictor.caveat, examples.report])
    for folder, result in zip(folders, evaluations, strict=False):
        result.save(folder)


def predict(
    model: Path,
    source: Path,
    output: Path,
    reading: Mapping[str, Any],
    **opening: Any,
) -> None:
    """Write each row of a file again, with its prediction."""
    from parcus.classifier.io.texts import TextReader
    from parcus.classifier.io.writing import check_fits_workbook, kind_of, write_batches
    from parcus.classifier.predictions import Predictor, Tally, predicted

    if output != PIPE:
        kind_of(output)
        check_outputs([output], ["/dev/stdin" if source == PIPE else source])
        if output.is_dir():
            raise IsADirectoryError(f"{output} is a folder. Name a file to write.")
    reader = TextReader(usual_text=Predictor.text_column_in(model), **reading)
    if source == PIPE:
        name, batches = "standard input", reader.from_pipe(sys.stdin.buffer)
    else:
        # A problem with the file shows before the model is loaded, which takes seconds.
        if output != PIPE and kind_of(output) == "xlsx":
            check_fits_workbook(reader.from_file(source), source)
        name, batches = str(source), reader.from_file(source)
        batches = chain(list(islice(batches, 1)), batches)

    predictor = Predictor.open(model, **opening)
    tally = Tally(predictor)
    rows = predicted(tally, batches, lambda remark: warn(f"{name}, {remark}."))
    write_batches(rows, None if output == PIPE else output, predictor.columns, reader.separator)
    for remark in reader.log.lines(warnings_only=True):
        warn(f"{name}: {remark}")
    for line in tally.lines():
        warn(line)


def explain(
    model: Path,
    text: str,
    **opening: Any,
) -> None:
    """Show a text's class, and each word's share of that decision."""
    from parcus.classifier.predictions import Predictor

    predictor = Predictor.open(model, **opening)
    [answer] = predictor.answers([text], True)
    label, probabilities = answer["label"], answer["probabilities"]
    names = label if isinstance(label, list) else [label]
    decision = ", ".join(f"{x} ({min(probabilities[x], 0.999):.1%})" for x in names) or "no class"
    _show(f"{decision}; it needs review" if answer["needs_review"] else decision)
    _show(f"Deciding words: {', '.join(answer['deciding_words']) or 'none'}")
    _show("Each word's share in log-odds. A positive share supports the decision:")
    for word, share in answer["words"]:
        _show(f"{share:+8.2f}  {word}")


def export(
    model: Path,
    folder: Path,
    int8: bool,
    check: Path | None = None,
    encoder: str | None = None,
    **review: Any,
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
    """Print the message to standard error, on one line."""
    if text := " ".join(str(message).splitlines()):
        print(f"parcus: {text}", file=sys.stderr)


def _texts(path: Path, usual_text: "Choice", markup: bool) -> list[str]:
    from parcus.classifier.io.texts import TextReader

    reader = TextReader(usual_text=usual_text, markup=markup)
    rows = [row for batch in reader.from_file(path) for row in batch]
    for row in rows:
        if row.fault:
            warn(f"{path}, row {row.number} is left out: {row.fault}.")
    return [row.text for row in rows if row.text.strip()]


def _show_evaluation(result: "Evaluation | None", examples: "Examples", notes: list[str]) -> None:
    from parcus.classifier.previews import suspect_table

    _show(f"{result.summary()}\n" if result else "")
    _show("\n".join(filter(None, notes)))
    if result:
        _show(f"\n{result.details()}\n\nSuspect labels: {len(result.suspects):,}.")
        for row, text, label, guess in suspect_table(result, examples, SUSPECTS).values:
            _show(f"  row {row}: labelled {label!r}, predicted {guess}: {text[:80]!r}")


def _show(text: str) -> None:
    if text:  # a terminal would obey a control character in a user's text
        print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text), flush=True)
