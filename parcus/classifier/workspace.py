"""The files of `10_your_own_data`: what it reads, which labels it uses, and what it writes."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from parcus._utils.files import PathLike, check_outputs, permissions, write_atomically
from parcus.classifier import previews, workflow
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.evaluation.summary import Evaluation
from parcus.classifier.goal import Goal
from parcus.classifier.io.answers import AnswersFile
from parcus.classifier.io.copies import write_copy
from parcus.classifier.io.options import Option, spelt_by
from parcus.classifier.io.reader import Examples, read_examples, read_quietly
from parcus.classifier.io.reconcile import HIGHLIGHTER, Labels, by_text, reconcile
from parcus.classifier.io.texts import TextReader, TextRow
from parcus.classifier.io.writing import KINDS, check_fits_workbook, write_batches, write_table
from parcus.classifier.predictions import Predictor, Tally, predicted
from parcus.classifier.storage import INDEX
from parcus.data.example import Example
from parcus.data.sample import SAMPLE_FILE

_PARAMETERS = ("text_column", "label_column", "highlights_column", "label_separator", "multi_label")


class Workspace:
    """It reads the files again at each step, so that every step sees their current contents."""

    def __init__(
        self,
        train_file: PathLike | None,
        predict_file: PathLike | None,
        output_dir: PathLike | None,
        read_options: Mapping[str, Any],
        predict_options: Mapping[str, Any],
        output_format: str = "csv",
    ) -> None:
        self.kind = str(output_format).lower().removeprefix(".")
        if self.kind not in KINDS:
            raise ValueError(f"output_format must be one of {KINDS}, not {output_format!r}.")
        self.folder = _path(output_dir or "out")
        has_model = (self.folder / "model" / INDEX).exists()
        self.only_predicts = train_file is None and predict_file is not None and has_model
        if train_file is None and not self.only_predicts:
            predict_file = predict_file or SAMPLE_FILE.with_stem("sample_new")
            self.folder = _path(
                output_dir or Path(os.environ.get("PARCUS_OUTPUT") or "out", "sample")
            )
        if self.folder.is_file():
            raise NotADirectoryError(f"output_dir must be a folder, but {self.folder} is a file.")
        self.train_path = _path(train_file or SAMPLE_FILE)
        self.predict_path = _path(predict_file or self.train_path)
        self.model_path, self.answers_path = self.folder / "model", self.folder / "answers.jsonl"
        self._read_options = _checked("read_options", read_options)
        self._predict_options = _checked("predict_options", predict_options)
        self._prediction_summary: list[str] = []
        self._written: dict[Path, str] = {}

        # A problem in either file shows before any training.
        outputs = [self._output("predictions"), self._output("suspects"), self.model_path / INDEX]
        if not self.only_predicts:
            outputs.append(self._copy_path(self.examples))
        check_outputs(outputs, [self.train_path, self.predict_path])
        rows = self.new
        if self.kind == "xlsx":
            check_fits_workbook([rows], self.predict_path)

    @property
    def examples(self) -> Examples:
        """Those of the training file."""
        with spelt_by(partial(_as_parameter, "read_options")):
            return read_quietly(self.train_path, **self._read_options)

    @property
    def new(self) -> list[TextRow]:
        """The rows of the file to predict."""
        return self._read_new()[0]

    def report(self) -> str:
        if self.only_predicts:
            return f"No train_file is given, so nothing trains: {self.model_path} predicts."
        if self.train_path == SAMPLE_FILE:
            notice = "No train_file is given, so the model learns the restaurant sample."
            return f"{notice}\n{self.examples.report}"
        return self.examples.report

    def report_on_new(self) -> str:
        rows, reader = self._read_new()
        faults = [f"Row {row.number} has no prediction: {row.fault}." for row in rows if row.fault]
        summary = f"Read {len(rows):,} rows from {self.predict_path.name}."
        return "\n".join([summary, *reader.log.lines(), *faults[:10], *self._prediction_summary])

    def labels(self) -> Labels:
        if self.only_predicts:
            return Labels({}, {}, [])
        examples = self.examples
        return reconcile(by_text(examples, examples.rows), AnswersFile(self.answers_path).history())

    def everything(self) -> list[Example]:
        """An example for each row of the training file, with the label used for training."""
        labelled = self.labels().examples
        return [labelled.get(example.text, Example(example.text)) for example in self.examples]

    def fit(self, classifier: ParcusClassifier) -> str:
        """Returns what the classifier learned from."""
        examples = self.everything()
        if not workflow.can_fit(classifier, examples):
            raise ValueError(
                "Training needs texts of two classes. Name the labels' column with label_column, "
                "or label some texts in the highlighter and run the cells from here."
            )
        return workflow.fit(classifier, examples, self.examples.text_column)

    def save_model(self, classifier: ParcusClassifier) -> None:
        """A different model that was there is kept, under the next free number."""
        index = self.model_path / INDEX
        folders = (self.folder / "earlier-models" / str(number) for number in count(1))
        kept = next(folder for folder in folders if not folder.exists())
        if index.exists():
            shutil.copytree(self.model_path, kept)
        classifier.save(self.model_path)
        self._written[self.model_path] = "the model"
        if kept.exists() and (kept / INDEX).read_bytes() == index.read_bytes():
            shutil.rmtree(kept)
        elif kept.exists():
            self._written[kept] = "the model that it replaced"

    def save_evaluation(self, evaluation: Evaluation) -> None:
        evaluation.save(self.folder / "evaluation")
        self._written[self.folder / "evaluation"] = "the evaluation, as a page and as CSV files"
        table = previews.suspect_table(evaluation, self.examples, count=None, whole=True)
        with self._replacing(self._output("suspects"), "all the suspect labels") as path:
            write_table(table, path, self.examples.separator)

    def save_predictions(
        self, classifier: ParcusClassifier, goal: Goal | None = None
    ) -> pd.DataFrame:
        """Returns the predictions, indexed by the row's number."""
        rows, reader = self._read_new()
        labels, predictor = self.labels(), Predictor.of(classifier, goal or Goal())
        has_labelled_texts = any(row.text in labels.examples for row in rows)
        shown_labels = labels if has_labelled_texts else None
        tally = Tally(predictor)
        [output] = predicted(tally, [rows], report=lambda _: None, labels=shown_labels)
        self._prediction_summary = tally.lines()
        for row, (_, added) in zip(rows, output, strict=True):
            if not (row.fault or row.text.strip()):  # an empty row stays empty
                added.update(dict.fromkeys(added))
        with self._replacing(self._output("predictions"), "the predictions") as path:
            write_batches([output], path, predictor.columns, reader.separator)

        if HIGHLIGHTER in labels.sources.values():
            examples = self.examples
            with self._replacing(self._copy_path(examples), "your file with your answers") as path:
                write_copy(examples, path, labels.examples)
            self._written[self.answers_path] = "every answer that you gave"
        records = [row.given | row.added for row in output]
        return pd.DataFrame(records, [row.number for row in rows], dtype=object)

    def written(self) -> pd.DataFrame:
        lines = [(str(path), what) for path, what in self._written.items()]
        return pd.DataFrame(lines, columns=["file", "what it holds"])

    def snippet(self) -> str:
        folder = self.model_path.as_posix()
        return f'import parcus\n\nparcus.ParcusClassifier.load({folder!r}).predict(["A new text"])'

    @contextmanager
    def _replacing(self, path: Path, contents: str) -> Iterator[Path]:
        """Someone may have typed into the earlier file, so it is kept if it was different."""
        earlier = path.read_bytes() if path.exists() else None
        copies = (self.folder / "earlier-files" / f"{number}-{path.name}" for number in count(1))
        kept = next(copy for copy in copies if not copy.exists())
        if earlier is not None:
            write_atomically(kept, earlier, permissions(path))
        yield path
        self._written[path] = contents
        if earlier == path.read_bytes():
            kept.unlink()
        elif earlier is not None:
            self._written[kept] = f"the earlier {path.name}"

    def _output(self, name: str) -> Path:
        return self.folder / f"{name}.{self.kind}"

    def _copy_path(self, examples: Examples) -> Path:
        kind = examples.kind if examples.columns else "jsonl"
        return self.folder / f"{self.train_path.stem}-labelled.{kind}"

    def _read_new(self) -> tuple[list[TextRow], TextReader]:
        """Most of the training file's options describe that file, and may not suit another."""
        options = dict(self._read_options)
        usual_text = options.pop("text_column", None)
        is_same_file = self.predict_path == self.train_path
        if self.only_predicts and not usual_text:
            usual_text = Predictor.text_column_in(self.model_path)
        elif not (self.only_predicts or is_same_file):
            options = {"markup": options.get("markup", True)}
        options |= self._predict_options
        taken = {name: options[name] for name in TextReader.OPTIONS if name in options}
        reader = TextReader(usual_text=usual_text, **taken)
        with spelt_by(
            partial(_as_parameter, "read_options" if is_same_file else "predict_options")
        ):
            rows = [row for batch in reader.from_file(self.predict_path) for row in batch]
        return rows, reader


def _path(given: PathLike) -> Path:
    return Path(str(given)).expanduser()


def _checked(parameter: str, options: Mapping[str, Any]) -> dict[str, Any]:
    valid = list(read_examples.__kwdefaults__ or ())
    if unknown := [name for name in options if name not in valid]:
        raise ValueError(f"{parameter} has no {unknown}. Valid names: {', '.join(valid)}.")
    return {name: value for name, value in options.items() if value is not None}


def _as_parameter(dictionary: str, option: Option) -> str:
    """Some of the reader's options are parameters of the notebook. The rest go into a dict."""
    if option.name == "text_column" and dictionary == "predict_options":
        return f"predict_{option.as_argument()}"
    if option.name in _PARAMETERS:
        return option.as_argument()
    value = "…" if option.value is None else repr(option.value)
    return f"{dictionary}={{{option.name!r}: {value}}}"
