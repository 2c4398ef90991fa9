"""What each `parcus` command does. They import late, so that `--help` is quick."""

import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from parcus import project
from parcus.files import check_outputs
from parcus.parameters import as_descriptions, as_mapping, as_names

PIPE = Path("-")
SUSPECTS = 10
_ARGUMENT = re.compile(
    r"\b(\w+_column|(?:label_)?separator|label_from_spans|encoding|encoder|sheet|format|offsets|"
    r"method|descriptions)=(?=(['{]?))"
)


def fit(
    train: Path,
    model: Path,
    reading: Mapping[str, Any],
    unlabelled: Path | None = None,
    validation: Path | None = None,
    **parameters: Any,
) -> None:
    """Train a classifier on a file, score it by cross-validation, and save it."""
    from parcus.data.example import Example
    from parcus.reading.log import ReadWarning
    from parcus.reading.reader import read_examples

    check_outputs([model, model / "model.json"], filter(None, [train, unlabelled, validation]))
    parameters["descriptions"] = as_descriptions(parameters.get("descriptions"))
    parameters["ignore"] = as_names(parameters.get("ignore"))
    parameters |= {x: as_mapping(x, parameters.get(x)) for x in ("words", "class_prior")}
    with warnings.catch_warnings(action="ignore", category=ReadWarning):  # the report says it
        examples = read_examples(train, **reading)
    _show(_as_options(examples.report))
    others = [Example(text) for text in _texts(unlabelled, reading)] if unlabelled else []
    held_out = (read_examples(validation, **reading), None) if validation else None

    from parcus.classifier import own_data
    from parcus.classifier.audit import audit, can_audit
    from parcus.classifier.estimator import ParcusClassifier
    from parcus.classifier.storage import check_folder

    check_folder(model)
    classifier, everything = ParcusClassifier(**parameters), [*examples, *others]
    classifier.fit(everything, validation=held_out).save(model)
    _show(f"{own_data.evidence(classifier, everything)} Saved in {model}.")
    _show(classifier.review_caveat())
    if not can_audit(examples):
        return _show("There are too few labels for a cross-validated score.")
    with _cache(is_kept=classifier.cache):
        checked = audit(classifier, everything)
    _show(f"\nCross-validated:\n{own_data.score_table(checked).to_string(index=False)}\n")
    suspects = own_data.suspect_table(checked, examples, count=None)
    _show(f"Suspect labels: {len(suspects):,}{', the surest first' * bool(len(suspects))}.")
    for row, text, label, guess in suspects.head(SUSPECTS).to_numpy():
        _show(f"  row {row}: labelled {label!r}, predicted {guess}: {text[:80]!r}")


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
    from parcus.classifier.cells import added_names
    from parcus.classifier.serving import open_model, predicted, write_batches
    from parcus.classifier.writing import kind_of
    from parcus.reading.stream import Stream

    if output != PIPE:
        kind_of(output)
        check_outputs([output], ["/dev/stdin" if source == PIPE else source])
        if output.is_dir():
            raise IsADirectoryError(f"{output} is a folder. Name a file to write.")
    stream = Stream(reading)
    rows = stream.from_pipe(sys.stdin.buffer) if source == PIPE else stream.from_file(source)
    predictor = open_model(model, encoder, device, accuracy)
    name = "standard input" if source == PIPE else source
    records = predicted(predictor, rows, lambda remark: warn(f"{name}, {remark}."))
    write_batches(records, None if output == PIPE else output, added_names(predictor.classes))
    for remark in stream.log.lines(warnings_only=True):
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
    from parcus.classifier.serving import open_model

    [answer] = open_model(model, encoder, device, accuracy).answers([text], shares=True)
    label, chances = answer["label"], answer["probabilities"]
    names = label if isinstance(label, list) else [label]
    verdict = ", ".join(f"{name} ({min(chances[name], 0.999):.1%})" for name in names)
    _show(f"{verdict or 'no class'}{'; it needs review' * answer['needs_review']}")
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

    texts = _texts(check, {}) if check else None
    classifier = ParcusClassifier.load(model, encoder, "cpu")
    _show(f"Wrote {folder}. {classifier.export(folder, int8, texts=texts, **review)}")
    _show(classifier.review_caveat(**review))


def init(folder: Path) -> None:
    """Write the notebooks, their parameters, the results and the manual into a folder."""
    written, kept = project.init(folder)
    for name in kept:
        print(f"Kept your {name}, which differs from the package's.")
    print(f"Wrote {len(written):,} files into {folder}. Start there with notebooks/00_start.ipynb.")


def _texts(path: Path, reading: Mapping[str, Any]) -> list[str]:
    from parcus.reading.reader import read_examples

    shared = {name: reading[name] for name in ("text_column", "markup") if name in reading}
    examples = read_examples(path, label_column=False, highlights_column=False, **shared)
    return [example.text for example in examples]


@contextmanager
def _cache(is_kept: bool) -> Iterator[None]:
    """The folds share their vectors. A user's texts leave no trace, unless they ask for one."""
    before = os.environ.get("PARCUS_CACHE", "")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PARCUS_CACHE"] = before if is_kept else folder
        try:
            yield
        finally:
            os.environ["PARCUS_CACHE"] = before


def warn(message: object) -> None:
    """On one line."""
    if text := " ".join(str(message).splitlines()):
        print(f"parcus: {_as_options(text)}", file=sys.stderr)


def _as_options(advice: str) -> str:
    """The library advises on its own arguments. Here they are options."""
    advice = advice.replace("markup=False", "--no-markup").replace("_spans=True", "_spans=")
    return _ARGUMENT.sub(lambda x: f"--{x[1].replace('_', '-')}{' ' * bool(x[2])}", advice)


def _show(text: str) -> None:
    if text:  # a terminal would obey a control character in a user's text
        print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text), flush=True)
