"""A user's file again, with a prediction beside each row. An exported model needs no torch."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from parcus._utils.progress import ProgressBar
from parcus.classifier.goal import ACCURACY, Goal, Recall
from parcus.classifier.io.columns import Choice, unused_names
from parcus.classifier.io.options import Option
from parcus.classifier.io.reconcile import Labels
from parcus.classifier.io.texts import TextRow
from parcus.classifier.io.writing import OutputRow
from parcus.classifier.vocabulary import new_common_words
from parcus.data.example import Label

if TYPE_CHECKING:
    from parcus.classifier.estimator import ParcusClassifier

Answer = dict[str, Any]  # as `Explanation.to_dict` gives it
SAMPLE_TEXTS = 1000  # the first texts are enough to count the common words


class Predictor(NamedTuple):
    """A saved or an exported model."""

    classes: Sequence[Label]
    answers: Callable[[list[str], bool], Iterator[Answer]]  # with True, also the words' shares
    caveat: str  # of needs_review
    common_words: list[str] | None  # of the training texts
    is_multilabel: bool

    @classmethod
    def of(cls, classifier: "ParcusClassifier", goal: Goal) -> Self:
        def answers(texts: list[str], shares: bool) -> Iterator[Answer]:
            explanations = classifier.explain_all(texts, goal.accuracy, goal.recall)
            return (why.to_dict(shares) for why in explanations)

        model = classifier.model_
        caveat = model.review_caveat(goal)
        return cls(
            model.format.classes, answers, caveat, model.common_words, model.format.multilabel
        )

    @classmethod
    def open(
        cls,
        folder: Path,
        encoder: str | None = None,
        device: str = "auto",
        accuracy: float | None = None,
        recall: Recall = None,
    ) -> Self:
        goal = Goal(ACCURACY if accuracy is None else accuracy, recall)
        if (folder / "model.json").exists():
            from parcus.classifier.estimator import ParcusClassifier

            return cls.of(ParcusClassifier.load(folder, encoder, device), goal)
        if not (folder / "export.json").exists():
            raise FileNotFoundError(f"No model in {folder}: it has no model.json or export.json.")
        if not find_spec("onnxruntime"):
            raise ImportError("An exported model needs onnxruntime: pip install onnxruntime.")
        # This package's copy of the runtime: the folder's own code is never run.
        from parcus.classifier.export.runtime.model import Model
        from parcus.data.words import portable_pattern

        model = Model(folder, default_words=portable_pattern)
        settings = model.settings
        if recall or accuracy not in (None, settings["accuracy"]):
            raise ValueError(
                f"An export's review is fixed, and this one's accuracy is {settings['accuracy']}. "
                "Export the model again with the accuracy and recall that you want."
            )
        return cls(
            model.classes,
            model.answers,
            settings["caveat"],
            settings.get("common_words"),
            settings["several"],
        )

    @staticmethod
    def text_column_in(folder: Path) -> Choice:
        """Where the model's training file had its texts. `open` reports any fault."""
        for name in ("model.json", "export.json"):
            with suppress(OSError, ValueError, AttributeError):
                return json.loads((folder / name).read_bytes()).get("text_column")
        return None

    @property
    def columns(self) -> list[str]:
        probabilities = [f"probability_{name}" for name in self.classes]
        return ["predicted_class", *probabilities, "deciding_words", "needs_review"]


class Tally:
    """Counts the predictions as they are made, for the summary that follows them."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.texts = self.need_review = 0
        self.classes: Counter[Label] = Counter()
        self.first_texts: list[str] = []

    def add(self, text: str, answer: Answer) -> None:
        self.texts += 1
        self.need_review += answer["needs_review"]
        self.classes.update(answer["label"] if self.predictor.is_multilabel else [answer["label"]])
        if len(self.first_texts) < SAMPLE_TEXTS:
            self.first_texts.append(text)

    def lines(self) -> list[str]:
        counts = ", ".join(f"{count:,} as {name!r}" for name, count in self.classes.most_common())
        lines = [
            f"Predicted {self.texts:,} texts: {counts or 'no class'}.",
            f"{self.need_review:,} of them need review.",
            self.predictor.caveat,
        ]
        known = self.predictor.common_words
        if known is not None and (words := new_common_words(self.first_texts, known)):
            lines.append(
                "These texts are unlike the training texts, so the predictions may be less "
                "accurate: most contain words that were rare in training. If those words are "
                f"boilerplate, fit again with {Option('ignore', words[:12])}."
            )
        return list(filter(None, lines))


def predicted(
    tally: Tally,
    batches: Iterable[list[TextRow]],
    report: Callable[[str], None],
    labels: Labels | None = None,
) -> Iterator[list[OutputRow]]:
    """Each row with its prediction, and its label among `labels`. A bad row gets an `error`."""
    predictor, total = tally.predictor, 0
    with ProgressBar("Predicting", " rows") as progress:
        for batch in batches:
            answers = predictor.answers([row.text for row in batch if not row.fault], False)
            output = []
            for row in batch:
                added = _own_label(row.text, labels) if labels else {}
                if row.fault:
                    remark = f"row {row.number}: {row.fault}"
                    added |= dict.fromkeys(predictor.columns) | {"error": remark}
                    report(remark)
                else:
                    tally.add(row.text, answer := next(answers))
                    added |= dict(zip(predictor.columns, _cells(answer), strict=True))
                    if not row.text.strip():
                        report(f"row {row.number}: its text is blank")
                names = unused_names(list(added), row.record)
                output.append(OutputRow(row.record, dict(zip(names, added.values(), strict=True))))
            total += len(batch)
            progress.update(len(batch))
            yield output
    if total and not tally.texts:
        raise ValueError(f"None of the {total:,} rows could be read.")


def _cells(answer: Answer) -> list[object]:
    label = tuple(answer["label"]) if isinstance(answer["label"], list) else answer["label"]
    probabilities = [round(probability, 4) for probability in answer["probabilities"].values()]
    return [label, *probabilities, ", ".join(answer["deciding_words"]), answer["needs_review"]]


def _own_label(text: str, labels: Labels) -> dict[str, object]:
    label = labels.examples[text].label if text in labels.examples else None
    return {"your_label": label, "label_source": labels.sources.get(text)}
