"""The files of `10_your_own_data`: what it reads, which labels count, and what it writes."""

import re
import shutil
import warnings
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from parcus.classifier import own_data
from parcus.classifier.audit import Audit
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.predictions import labelled_copy, predictions
from parcus.classifier.trained import ACCURACY
from parcus.classifier.writing import KINDS, write_table
from parcus.data.example import Example
from parcus.data.sample import SAMPLE_FILE
from parcus.files import check_outputs, shuffled
from parcus.reading.answers import AnswersFile
from parcus.reading.labels import HIGHLIGHTER, Labels, given_by, reconcile
from parcus.reading.log import ReadError, ReadWarning
from parcus.reading.reader import Examples, read_examples

_OPTION = re.compile(
    r"\b(encoding|separator|sheet|format|offsets|markup|label_from_spans|label_separator|multi_label)"
    r"=('[^']*'|[\w-]*)"
)
MOST_UNLABELLED = 10_000  # more would cost minutes, and add little


class Workspace:
    """Reads both files at once, so that a fault in either shows before any training."""

    def __init__(
        self,
        train_file: Any,
        predict_file: Any,
        output_dir: Any,
        read_options: Mapping[str, Any],
        predict_options: Mapping[str, Any],
        output_format: str = "csv",
    ) -> None:
        self.kind = str(output_format).lower().removeprefix(".")
        if self.kind not in KINDS:
            raise ValueError(f"output_format must be one of {KINDS}, not {output_format!r}.")
        has_model = Path(str(output_dir or "out"), "model/model.json").expanduser().exists()
        self.only_predicts = train_file is None and predict_file is not None and has_model
        if self.only_predicts:
            output_dir = output_dir or "out"
        found = own_data.paths(train_file, predict_file, output_dir)
        self.train_path, self.predict_path, self.folder = found
        self.model_path, self.answers_path = self.folder / "model", self.folder / "answers.jsonl"
        self._options = _checked("read_options", read_options)
        self.examples = self._read_training_file()
        self.new = self._read_new(_checked("predict_options", predict_options))
        copy_kind = self.examples.kind if self.examples.columns else "jsonl"
        self._copy_path = self.folder / f"{self.train_path.stem}-labelled.{copy_kind}"
        self._outputs = [
            self.folder / f"{name}.{self.kind}" for name in ("predictions", "suspects")
        ]
        check_outputs([*self._outputs, self._copy_path], [self.train_path, self.predict_path])
        self._written: dict[Path, str] = {}

    def report(self) -> str:
        if self.only_predicts:
            return f"No train_file is given, so nothing trains: {self.model_path} predicts."
        is_sample = self.train_path == SAMPLE_FILE
        notice = "No train_file is given, so the model learns the restaurant sample.\n"
        return notice * is_sample + self.examples.report

    def labels(self) -> Labels:
        """As the file and the answers stand at this moment."""
        if self.only_predicts:
            return Labels({}, {}, [])
        self.examples = self._read_training_file()
        file = given_by(self.examples, self.examples.rows)
        return reconcile(file, AnswersFile(self.answers_path).history())

    def labelled(self) -> list[Example]:
        return own_data.labelled(list(self.labels().examples.values()))

    def training(self, classifier: ParcusClassifier) -> list[Example]:
        """The labelled texts, then the unlabelled."""
        labelled = self.labels().examples
        if not isinstance(classifier.descriptions, Mapping):  # which would do without labels
            own_data.labelled(list(labelled.values()))
        others = list(dict.fromkeys(x.text for x in self.examples if x.text not in labelled))
        kept = sorted(shuffled(len(others))[:MOST_UNLABELLED])
        return [*labelled.values(), *(Example(others[place]) for place in kept)]

    def save_model(self, classifier: ParcusClassifier) -> None:
        """A different model that was there is kept, under the next free number."""
        index = self.model_path / "model.json"
        places = (self.folder / "earlier-models" / str(number) for number in count(1))
        kept = next(place for place in places if not place.exists())
        if index.exists():
            shutil.copytree(self.model_path, kept)
        classifier.save(self.model_path)
        self._written[self.model_path] = "the model"
        if kept.exists() and (kept / index.name).read_bytes() == index.read_bytes():
            shutil.rmtree(kept)
        elif kept.exists():
            self._written[kept] = "the model that it replaced"

    def save_suspects(self, audit: Audit) -> None:
        table = own_data.suspect_table(audit, self.examples, count=None, whole=True)
        self._write(table, self._outputs[1], "all the suspect labels")

    def save_predictions(
        self, classifier: ParcusClassifier, accuracy: float = ACCURACY
    ) -> pd.DataFrame:
        labels = self.labels()
        table = predictions(classifier, self.new, labels, accuracy)
        self._write(table, self._outputs[0], "the predictions")
        if HIGHLIGHTER in labels.sources.values():
            copy = labelled_copy(self.examples, labels, self._copy_path.suffix[1:])
            self._write(copy, self._copy_path, "your file with your answers; each run rewrites it")
            self._written[self.answers_path] = "every answer that you gave"
        return table

    def written(self) -> pd.DataFrame:
        lines = [(str(path), what) for path, what in self._written.items()]
        return pd.DataFrame(lines, columns=["file", "what it holds"])

    def snippet(self) -> str:
        folder = self.model_path.as_posix()
        return f'import parcus\n\nparcus.ParcusClassifier.load({folder!r}).predict(["A new text"])'

    def _write(self, table: pd.DataFrame, path: Path, what: str) -> None:
        write_table(table, path)
        self._written[path] = what

    def _read_training_file(self) -> Examples:
        return _read(self.train_path, {} if self.only_predicts else self._options, "read_options")

    def _read_new(self, options: dict[str, Any]) -> Examples:
        """Most of the training file's options describe that file, and may not suit another."""
        is_same_file = self.predict_path == self.train_path
        names = list(self._options) if is_same_file or self.only_predicts else ["markup"]
        shared = {name: value for name, value in self._options.items() if name in names}
        options = shared | options | {"label_column": False, "highlights_column": False}
        if self._options.get("text_column") and "text_column" not in options:
            try:
                same_name = options | {"text_column": self._options["text_column"]}
                return _read(self.predict_path, same_name, "predict_options")
            except ReadError:  # then it may have one of the usual names
                pass
        return _read(self.predict_path, options, "predict_options")


def _checked(parameter: str, options: Mapping[str, Any]) -> dict[str, Any]:
    valid = list(read_examples.__kwdefaults__ or ())
    if unknown := [name for name in options if name not in valid]:
        raise ValueError(f"{parameter} has no {unknown}. Valid names: {', '.join(valid)}.")
    return {name: value for name, value in options.items() if value is not None}


def _read(path: Path, options: Mapping[str, Any], parameter: str) -> Examples:
    """The reader advises on its own arguments. Here that becomes the notebook's parameters."""

    def translate(advice: str) -> str:
        advice = _OPTION.sub(lambda x: f"{parameter}={{{x[1]!r}: {x[2] or '…'}}}", advice)
        is_new = parameter == "predict_options"
        return advice.replace(" text_column=", " predict_text_column=") if is_new else advice

    try:
        with warnings.catch_warnings(action="ignore", category=ReadWarning):  # the report says it
            examples = read_examples(path, **options)
    except ReadError as error:
        raise ReadError(translate(str(error))) from None
    examples.report = translate(examples.report)
    return examples
