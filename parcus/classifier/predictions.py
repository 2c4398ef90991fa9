"""A user's file again, with a prediction beside each row. An exported model needs no torch."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from tqdm.auto import tqdm

from parcus.classifier.io.reconcile import Labels
from parcus.classifier.io.texts import TextRow
from parcus.classifier.io.writing import OutputRow
from parcus.data.example import Label

if TYPE_CHECKING:
    from parcus.classifier.estimator import ParcusClassifier

Answer = dict[str, Any]  # as `Explanation.to_dict` gives it


class Predictor(NamedTuple):
    """A saved or an exported model."""

    classes: Sequence[Label]
    answers: Callable[[list[str], bool], Iterator[Answer]]  # with True, also the words' shares
    caveat: str  # of needs_review

    @classmethod
    def of(cls, classifier: "ParcusClassifier", accuracy: float | None) -> Self:
        from parcus.classifier.fitted import ACCURACY

        asked = ACCURACY if accuracy is None else accuracy

        def answers(texts: list[str], shares: bool) -> Iterator[Answer]:
            return (why.to_dict(shares) for why in classifier.explain_all(texts, asked))

        caveat = classifier.review_caveat(asked)
        return cls(classifier.classes_.tolist(), answers, caveat)

    @classmethod
    def open(cls, folder: Path, encoder: str | None, device: str, accuracy: float | None) -> Self:
        if (folder / "model.json").exists():
            from parcus.classifier.estimator import ParcusClassifier

            return cls.of(ParcusClassifier.load(folder, encoder, device), accuracy)
        if not (folder / "export.json").exists():
            raise FileNotFoundError(f"No model in {folder}: it has no model.json or export.json.")
        if not find_spec("onnxruntime"):
            raise ImportError("An exported model needs onnxruntime: pip install onnxruntime.")
        # This package's copy of the runtime: the folder's own code is never run.
        from parcus.classifier.export.runtime.model import Model
        from parcus.data.words import portable_pattern

        model = Model(folder, default_words=portable_pattern)
        settings = model.settings
        if accuracy not in (None, settings["accuracy"]):
            raise ValueError(
                f"This export is fixed at an accuracy of {settings['accuracy']}. Export it anew."
            )
        return cls(model.classes, model.answers, settings["caveat"])

    @staticmethod
    def text_column_in(folder: Path) -> str | None:
        """Where the model's training file had its texts. `open` reports any fault."""
        for name in ("model.json", "export.json"):
            with suppress(OSError, ValueError, AttributeError):
                return json.loads((folder / name).read_bytes()).get("text_column")
        return None

    @property
    def columns(self) -> list[str]:
        probabilities = [f"probability_{name}" for name in self.classes]
        return ["predicted_class", *probabilities, "deciding_words", "needs_review"]


def predicted(
    predictor: Predictor,
    batches: Iterable[list[TextRow]],
    report: Callable[[str], None],
    labels: Labels | None = None,
) -> Iterator[list[OutputRow]]:
    """Each row with its prediction, and its label among `labels`. A bad row gets an `error`."""
    total, good = 0, 0
    with tqdm(desc="Predicting", unit=" rows", leave=False, delay=2, disable=None) as bar:
        for batch in batches:
            texts = [row.text for row in batch if not row.fault]
            answers, output = predictor.answers(texts, False), []
            for row in batch:
                added = _own_label(row.text, labels) if labels else {}
                if row.fault:
                    remark = f"row {row.number}: {row.fault}"
                    added |= dict.fromkeys(predictor.columns) | {"error": remark}
                    report(remark)
                else:
                    added |= dict(zip(predictor.columns, _cells(next(answers)), strict=True))
                    if not row.text.strip():
                        report(f"row {row.number}: its text is blank")
                names = unlike(list(added), row.record)
                output.append(OutputRow(row.record, dict(zip(names, added.values(), strict=True))))
            total, good = total + len(batch), good + len(texts)
            bar.update(len(batch))
            yield output
    if total and not good:
        raise ValueError(f"None of the {total:,} rows could be read.")


def unlike(names: list[str], taken: Collection[str]) -> list[str]:
    """No column of the input is replaced."""
    while not set(names).isdisjoint(taken):
        names = [f"new_{name}" for name in names]
    return names


def _cells(answer: Answer) -> list[object]:
    label = tuple(answer["label"]) if isinstance(answer["label"], list) else answer["label"]
    probabilities = [round(probability, 4) for probability in answer["probabilities"].values()]
    return [label, *probabilities, ", ".join(answer["deciding_words"]), answer["needs_review"]]


def _own_label(text: str, labels: Labels) -> dict[str, object]:
    label = labels.examples[text].label if text in labels.examples else None
    return {"your_label": label, "label_source": labels.sources.get(text)}
