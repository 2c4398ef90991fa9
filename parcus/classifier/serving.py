"""A saved or an exported model on a stream of rows. An exported one needs no torch."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from tqdm.auto import tqdm

from parcus.classifier.cells import added_cells, added_names, unlike
from parcus.classifier.writing import flat_cell, kind_of, write_rows
from parcus.files import replacing
from parcus.portable.lines import json_lines
from parcus.reading.log import Record
from parcus.reading.stream import Row


class Predictor(NamedTuple):
    classes: Sequence[Any]
    answers: Callable[..., Iterator[dict[str, Any]]]  # from texts, and `shares`
    caveat: str  # of needs_review


def open_model(folder: Path, encoder: str | None, device: str, accuracy: float | None) -> Predictor:
    if (folder / "export.json").exists() and not (folder / "model.json").exists():
        return _exported(folder, accuracy)
    if not (folder / "model.json").exists():  # before torch takes its seconds to load
        raise FileNotFoundError(f"No model in {folder}: it has no model.json or export.json.")
    from parcus.classifier.estimator import ACCURACY, ParcusClassifier

    classifier = ParcusClassifier.load(folder, encoder, device)
    asked = ACCURACY if accuracy is None else accuracy

    def answers(texts: list[str], shares: bool = False) -> Iterator[dict[str, Any]]:
        return (why.to_dict(shares) for why in classifier.explain_all(texts, asked))

    return Predictor(classifier.classes_.tolist(), answers, classifier.review_caveat(asked))


def _exported(folder: Path, accuracy: float | None) -> Predictor:
    """By this package's copy of the runtime: the folder's own code is never run."""
    if not find_spec("onnxruntime"):
        raise ImportError("An exported model needs onnxruntime: pip install onnxruntime.")
    from parcus.portable.model import Model

    model = Model(folder)
    if accuracy not in (None, fixed := model.settings["accuracy"]):
        raise ValueError(f"This export is fixed at an accuracy of {fixed}. Export it anew.")
    return Predictor(model.classes, model.answers, model.settings["caveat"])


def predicted(
    predictor: Predictor, batches: Iterable[list[Row]], report: Callable[[str], None]
) -> Iterator[list[Record]]:
    """Each row with its prediction. A bad row keeps its place, with an `error`."""
    names, count, good = added_names(predictor.classes), 0, 0
    with tqdm(desc="Predicting", unit=" rows", leave=False, disable=None) as bar:
        for batch in batches:
            answers = predictor.answers([row.text for row in batch if not row.fault])
            records = []
            for row in batch:
                cells = [None] * len(names) if row.fault else added_cells(next(answers))
                added = dict(zip(unlike(names, row.record), cells, strict=True))
                if not row.text.strip():
                    remark = f"row {row.number}: {row.fault or 'its text is blank'}"
                    report(remark)
                    added |= (
                        dict.fromkeys(unlike(["error"], row.record), remark) if row.fault else {}
                    )
                records.append(row.record | added)
            count, good = count + len(batch), good + sum(not row.fault for row in batch)
            bar.update(len(batch))
            yield records
    if count and not good:
        raise ValueError(f"None of the {count:,} rows could be read.")


def write_batches(batches: Iterable[list[Record]], path: Path | None, header: list[str]) -> None:
    """Without a path, to the standard output. The `header` serves where no row comes."""
    if path is None:
        for records in batches:
            sys.stdout.buffer.write(json_lines(records))
            sys.stdout.buffer.flush()
    elif kind_of(path) == "jsonl":
        with replacing(path) as file:
            file.writelines(map(json_lines, batches))
    else:
        _write_sheet(batches, path, header)


def _write_sheet(batches: Iterable[list[Record]], path: Path, header: list[str]) -> None:
    """The last row may bring a new column, so all wait on disk for the header."""
    names: dict[str, None] = {}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as waiting:
        for records in batches:
            names |= {name: None for record in records for name in record}
            flat = ({name: flat_cell(x) for name, x in record.items()} for record in records)
            waiting.write(json_lines(flat))
        waiting.seek(0)
        rows = (map(json.loads(line).get, names) for line in waiting)
        write_rows(list(names) or header, rows, path, kind_of(path))
