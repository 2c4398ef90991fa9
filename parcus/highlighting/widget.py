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

from parcus.classifier.audit import audit
from parcus.classifier.estimator import DEFAULT_ENCODER, ParcusClassifier, warn_if_not_english
from parcus.classifier.guidance import Guidance
from parcus.data.example import Example, classes_in, in_prose, several, whole_words, word_spans
from parcus.files import PathLike
from parcus.highlighting.adviser import Adviser
from parcus.highlighting.labelling import Labelling
from parcus.highlighting.order import ORDERS


class Highlighter(anywidget.AnyWidget):
    """Shows `texts` one by one. Each answer is saved to `path`, where the work later resumes.

    `classes` may be left out if the texts are labelled `Example`s.
    `order` is "random", "uncertain" (the text that the model is least sure of) or "given".
    With `descriptions`, as `ParcusClassifier` takes them, it guesses from the first text.
    With `multi_label`, or where a text has a list of labels already, a text takes several classes.
    """

    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    _css = Path(__file__).with_suffix(".css").read_text("utf-8")
    view = traitlets.Dict().tag(sync=True)
    advice = traitlets.Dict().tag(sync=True)  # follows the view, when the model has caught up

    def __init__(
        self,
        texts: Any,
        classes: Any = None,
        path: PathLike = "answers.jsonl",
        *,
        encoder: PathLike = DEFAULT_ENCODER,
        order: str = ORDERS[0],
        device: str = "auto",
        descriptions: str | Mapping[Any, str] | None = None,
        multi_label: bool | None = None,
    ) -> None:
        super().__init__()
        if classes is None and isinstance(descriptions, Mapping):
            classes = list(descriptions)
        self._job, self._turn = Labelling(texts, classes, path, order, multi_label), 0
        described = _described(descriptions, self._job.classes)
        template = ParcusClassifier(encoder, descriptions=described, device=device, cache=True)
        warn_if_not_english(encoder, self._job.texts)
        self._adviser = Adviser(template, self._job.texts)
        self._background = ThreadPoolExecutor(1)
        self._adviser.learn(self._job.examples)  # here, so that a wrong encoder is raised at once
        self._rank(self._job.waiting())
        self._job.advance(self._adviser.best)
        self._publish()
        self._advised.result()
        self.on_msg(lambda _widget, message, _buffers: self._act(message))

    @property
    def examples(self) -> list[Example]:
        """The labelled texts so far."""
        self._job.reread()
        return self._job.examples

    @property
    def classifier(self) -> ParcusClassifier | None:
        """Fitted on `examples`, once they or the descriptions hold two classes."""
        self._background.submit(self._adviser.learn, self.examples).result()
        return self._adviser.classifier

    def __repr__(self) -> str:
        return f"Highlighter({len(self._job.examples)} labelled; it shows in a running JupyterLab)"

    def _act(self, message: dict[str, Any]) -> None:
        if message["turn"] != self._turn:  # a second click, or another view of an earlier text
            return
        job, action, problem = self._job, message["action"], ""
        try:
            spans, attached = self._spans(message.get("marked", [])), message.get("attached", [])
            named = [(span, job.classes[i]) for i, words in attached for span in self._spans(words)]
            if action == "answer":
                choice = message.get("choice")
                label = None if choice is None else job.classes[choice]
                job.answer(label, spans, self._adviser.best, named)
            elif action == "save":
                label = several(job.classes[i] for i, _ in attached)
                job.answer(label, spans, self._adviser.best, named)
            else:
                job.keep_marks(spans, named)
                self._navigate(action, message.get("choice"))
        except Exception as error:  # a handler's errors would vanish into the kernel's log
            problem = (
                f"{'Not saved. ' * (action in ('answer', 'save'))}{type(error).__name__}: {error}"
            )
        self._publish(problem)

    def _navigate(self, action: str, value: Any) -> None:
        job = self._job
        if action == "undo":
            job.undo()
        elif action == "back":
            job.back()
        elif action == "search":
            job.search(value)
        elif action == "jump":
            job.jump(int(value))
        elif action == "suspects":
            job.visit(self._suspects(), "Suspect", "The model agrees with every label.")
        elif action == "stop":
            job.tour = []
            job.advance(self._adviser.best)

    def _suspects(self) -> dict[str, str]:
        with warnings.catch_warnings(action="ignore"):
            suspects = audit(self._adviser.template, self.examples).suspects(None)
        return {
            example.text: f"A model that never saw it says {in_prose(guess)} ({chance:.0%})."
            for example, guess, chance in suspects
        }

    def _spans(self, numbers: Iterable[int]) -> list[tuple[int, int]]:
        """The browser sends word numbers, so that it never has to count characters."""
        words = word_spans(self._job.shown.text if self._job.shown else "")
        marked = set(numbers)
        starts = [words[i][0] for i in sorted(marked) if i - 1 not in marked]
        ends = [words[i][1] for i in sorted(marked) if i + 1 not in marked]
        return list(zip(starts, ends, strict=True))

    def _publish(self, problem: str = "") -> None:
        job, shown = self._job, self._job.shown or Example("")
        words = word_spans(shown.text)

        def marked_for(name: Any) -> list[int]:
            own = set(whole_words(shown.text, [span for span, x in shown.marks if x == name]))
            return [i for i, word in enumerate(words) if word in own]

        chosen = {*classes_in(shown.label), *shown.highlighted_for}
        gaps = zip([0, *(end for _, end in words)], words, strict=False)
        examples, waiting = job.examples, job.waiting()
        counts = Counter(name for example in examples for name in classes_in(example.label))
        self._turn += 1
        self.view = {
            "turn": self._turn,
            "rows": list(job.given[shown.text].rows[:5]) if shown.text else [],
            "words": [[shown.text[end:a], _safe(shown.text[a:b])] for end, (a, b) in gaps],
            "marked": marked_for(None),
            "several": job.several,
            "attached": [
                [i, marked_for(x)] for i, x in enumerate(job.classes) if x in chosen and job.several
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
        return (
            f"{len(job.labels.examples)} labelled, {waiting + skipped} to go"
            + f", {skipped} of them skipped" * bool(skipped)
            + f". Saving to {job.file.path.name}."
            + f" Conflicts with the file: {conflicts}." * bool(conflicts)
        )

    def _advise(self, turn: int, text: str, examples: list[Example], waiting: list[str]) -> None:
        """In the background, so that no answer waits for a refit."""
        if turn != self._turn:  # a later one is queued
            return
        adviser = self._adviser
        try:
            adviser.learn(examples)
            concepts = [[_safe(label), _safe(words)] for label, words in adviser.concepts()]
            self.advice = {"turn": turn, "guess": _safe(adviser.guess(text)), "concepts": concepts}
            self._rank(waiting)
        except Exception as error:
            self.advice = {"turn": turn, "problem": _safe(f"The model failed: {error}")}

    def _rank(self, waiting: list[str]) -> None:
        if self._job.order == "uncertain":
            self._adviser.rank(waiting)


def _described(descriptions: Any, classes: list[Any]) -> dict[Any, str] | None:
    given = Guidance.checked(descriptions, None, None, classes).descriptions
    if unknown := [name for name in given if name not in classes]:
        raise ValueError(f"descriptions names {unknown}, which the classes {classes} lack.")
    return {name: text for name, text in given.items() if text.strip()} or None


def _safe(text: Any) -> str:
    """Half a surrogate pair can't be sent to a browser."""
    return str(text).encode("utf-8", "replace").decode()
