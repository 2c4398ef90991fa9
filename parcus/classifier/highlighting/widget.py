"""The highlighter: a JupyterLab widget over `Labelling`."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

try:
    import anywidget
    import traitlets
except ImportError as error:
    raise ImportError('The highlighter needs Jupyter: pip install ".[notebooks]".') from error

from parcus._utils.files import PathLike
from parcus.classifier.estimator import ParcusClassifier
from parcus.classifier.evaluation.cross_validation import evaluate
from parcus.classifier.highlighting.adviser import Adviser
from parcus.classifier.highlighting.labelling import Labelling
from parcus.classifier.highlighting.order import ORDERS
from parcus.classifier.inputs.descriptions import checked_descriptions
from parcus.classifier.inputs.labels import ArrayLike
from parcus.classifier.io.columns import UNCERTAIN
from parcus.data.example import (
    Example,
    Label,
    Span,
    classes_in,
    label_set,
    whole_words,
    word_spans,
)
from parcus.encoding.names import DEFAULT_ENCODER


class Highlighter(anywidget.AnyWidget):
    """A JupyterLab widget that shows texts one by one, for a person to label and highlight.

    Parameters
    ----------
    texts : array-like of str or Example
        The texts. Labels that the examples already have are used from the start. If they come
        from `read_examples`, later edits to that file are taken up too.
    classes : list, optional
        By default, the classes that the examples and the descriptions name.
    path : str or path, default="answers.jsonl"
        Each answer is saved there at once, and a new highlighter resumes from there.
    encoder : str or path, default="intfloat/e5-small-v2"
        As for `ParcusClassifier`.
    order : {"uncertain", "random", "given"}, default="uncertain"
        "uncertain" alternates between a random text and the one that the model is least sure of.
    device : {"auto", "cpu", "cuda", "mps"}, default="auto"
        As for `ParcusClassifier`.
    descriptions : "labels" or dict, optional
        As for `ParcusClassifier`. With descriptions, the model guesses from the first text.
    multi_label : bool, optional
        Whether a text can have several labels. By default it can if any label is a list.

    Examples
    --------
    >>> highlighter = Highlighter(["Cold soup", "A lovely meal"], ["bad", "good"])
    >>> highlighter.examples
    []
    """

    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    _css = Path(__file__).with_suffix(".css").read_text("utf-8")
    view = traitlets.Dict().tag(sync=True)
    advice = traitlets.Dict().tag(sync=True)  # follows the view, when the model has caught up

    def __init__(
        self,
        texts: ArrayLike,
        classes: ArrayLike = None,
        path: PathLike = "answers.jsonl",
        *,
        encoder: PathLike = DEFAULT_ENCODER,
        order: str = ORDERS[0],
        device: str = "auto",
        descriptions: str | Mapping[Label, str] | None = None,
        multi_label: bool | None = None,
    ) -> None:
        super().__init__()
        named = list(descriptions) if isinstance(descriptions, Mapping) else []
        self._job, self._turn = Labelling(texts, classes, path, order, multi_label, named), 0
        template = ParcusClassifier(
            encoder,
            fine_tune=False,  # it would take longer than a person needs for the next answer
            descriptions=_described(descriptions, self._job.classes),
            multi_label=self._job.multilabel,
            device=device,
            cache="memory",
        )
        self._adviser = Adviser(template, self._job.texts)
        self._background = ThreadPoolExecutor(1)
        self._publish()
        self.on_msg(lambda _widget, message, _buffers: self.handle(message))

    @property
    def examples(self) -> list[Example]:
        """The labelled examples so far, as a list of `Example`."""
        self._job.reread()
        return self._job.examples

    @property
    def classifier(self) -> ParcusClassifier | None:
        """A frozen classifier fitted on `examples`, or None with fewer than two classes."""
        self._background.submit(self._adviser.learn, self.examples).result()
        return self._adviser.classifier

    def __repr__(self) -> str:
        return f"Highlighter({len(self._job.examples)} labelled; it shows in a running JupyterLab)"

    def handle(self, message: dict[str, Any]) -> None:
        """Carries out what the user did in the browser."""
        if message["turn"] != self._turn:  # a second click, or another view of an earlier text
            return
        job, action, problem = self._job, message["action"], ""
        try:
            spans, attached = self._spans(message.get("marked", [])), message.get("attached", [])
            named = [(span, job.classes[i]) for i, words in attached for span in self._spans(words)]
            if action == "answer":
                choice = message.get("choice")
                label = None if choice is None else job.classes[choice]
                job.answer(label, spans, self._adviser.uncertain, named)
            elif action == "save":
                label = label_set(job.classes[i] for i, _ in attached)
                job.answer(label, spans, self._adviser.uncertain, named)
            else:
                job.keep_marks(spans, named)
                self._navigate(action, message.get("choice"))
        except Exception as error:  # a handler's errors would vanish into the kernel's log
            problem = _as_sentence(error)
            if action in ("answer", "save"):
                problem = f"Not saved. {problem}"
        self._publish(problem)

    def _navigate(self, action: str, value: Any) -> None:
        job = self._job
        job.reread()
        if action == "add":
            job.add_class(value)
        elif action == "undo":
            job.undo()
        elif action == "back":
            job.back()
        elif action == "search":
            job.search(value)
        elif action == "jump":
            if not str(value).strip().isdecimal():
                raise ValueError(f"A row is a whole number, and {value} isn't one.")
            job.jump(int(value))
        elif action == "suspects":
            job.visit(
                self._suspects(),
                "Suspect",
                "There is no label that the model clearly disagrees with.",
            )
        elif action == "stop":
            job.tour = []
            job.advance(self._adviser.uncertain)

    def _suspects(self) -> dict[str, str]:
        with warnings.catch_warnings(action="ignore"):
            suspects = evaluate(self._adviser.template, self.examples).suspects
        return {x.example.text: f"A model that never saw it says {x.guess()}." for x in suspects}

    def _spans(self, numbers: Iterable[int]) -> list[Span]:
        """The browser sends word numbers, so that it never has to count characters."""
        words = word_spans(self._job.shown.text if self._job.shown else "")
        marked = set(numbers)
        starts = [words[i][0] for i in sorted(marked) if i - 1 not in marked]
        ends = [words[i][1] for i in sorted(marked) if i + 1 not in marked]
        return list(zip(starts, ends, strict=True))

    def _publish(self, problem: str = "") -> None:
        job, shown = self._job, self._job.shown or Example("")
        words = word_spans(shown.text)

        def marked_for(name: Label) -> list[int]:
            marked = set(whole_words(shown.text, [span for span, x in shown.marks if x == name]))
            return [i for i, word in enumerate(words) if word in marked]

        chosen = {*classes_in(shown.label), *shown.highlighted_for}
        gaps = zip([0, *(end for _, end in words)], words, strict=False)
        examples, waiting = job.examples, job.waiting()
        counts = Counter(name for example in examples for name in classes_in(example.label))
        self._turn += 1
        self.view = {
            "turn": self._turn,
            "rows": list(job.in_file[shown.text].rows[:5]) if shown.text else [],
            "words": [[shown.text[end:a], _safe(shown.text[a:b])] for end, (a, b) in gaps],
            "marked": marked_for(None),
            "several": job.multilabel,
            "attached": [
                [i, marked_for(x)]
                for i, x in enumerate(job.classes)
                if x in chosen and job.multilabel
            ],
            "classes": [[_safe(x), counts[x], x in chosen] for x in job.classes],
            "status": self._status(len(waiting)),
            "remark": _safe(job.remark),
            "back": job.previous() is not None,
            "undo": bool(job.undoable()),
            "touring": bool(job.tour),
            "problem": _safe(problem),
        }
        state = (self._turn, shown.text, examples, waiting)
        self._advised = self._background.submit(self._advise, *state)

    def _status(self, waiting: int) -> str:
        job = self._job
        skipped, conflicts = len(job.skipped()), len(job.labels.conflicts)
        status = f"{len(job.labels.examples)} labelled, {waiting + skipped} to go"
        if skipped:
            status += f", {skipped} of them skipped"
        status += f". Saving to {job.file.path.name}."
        return f"{status} Conflicts with the file: {conflicts}." if conflicts else status

    def _advise(self, turn: int, text: str, examples: list[Example], waiting: list[str]) -> None:
        """In the background, so that no answer waits for a refit."""
        if turn != self._turn:  # a later one is queued
            return
        adviser = self._adviser
        try:
            adviser.learn(examples)
            concepts = [[_safe(label), _safe(words)] for label, words in adviser.concepts()]
            advice = {"turn": turn, "guess": _safe(adviser.guess(text)), "concepts": concepts}
            self.advice = advice | {"problem": _safe(" ".join(adviser.cautions))}
            self._rank(waiting)
        except Exception as error:
            self.advice = {"turn": turn, "problem": _safe(f"No guess. {_as_sentence(error)}")}

    def _rank(self, waiting: list[str]) -> None:
        if self._job.order == UNCERTAIN:
            self._adviser.rank(waiting)


def _described(descriptions: object, classes: list[Label]) -> dict[Label, str] | None:
    given = checked_descriptions(descriptions, classes)
    if unknown := [name for name in given if name not in classes]:
        raise ValueError(f"descriptions names {unknown}, which the classes {classes} lack.")
    return {name: text for name, text in given.items() if text.strip()} or None


def _as_sentence(error: Exception) -> str:
    """Our own errors are written for the user, and Python's are not."""
    if isinstance(error, OSError) and error.strerror:
        return (
            f"A file can't be used: {error.strerror}. Check the folder and the disk, and try again."
        )
    if isinstance(error, OSError | ValueError):
        return str(error)
    return (
        "Something went wrong in the highlighter. Your saved answers are safe: run its cell again."
    )


def _safe(text: object) -> str:
    """Half a surrogate pair can't be sent to a browser."""
    return str(text).encode("utf-8", "replace").decode()
