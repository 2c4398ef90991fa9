"""The highlighter: a JupyterLab widget over `Labelling`."""

import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

try:
    import anywidget
    import traitlets
except ImportError as error:
    raise ImportError('The highlighter needs Jupyter: pip install ".[notebooks]".') from error

from parcus.classifier.audit import audit
from parcus.classifier.estimator import DEFAULT_ENCODER, ParcusClassifier
from parcus.data.example import Example, whole_words, word_spans
from parcus.files import PathLike
from parcus.highlighting.adviser import Adviser
from parcus.highlighting.labelling import Labelling
from parcus.highlighting.order import ORDERS


class Highlighter(anywidget.AnyWidget):
    """Shows `texts` one by one. Each answer is saved to `path`, where the work later resumes.

    `classes` may be left out if the texts are labelled `Example`s.
    `order` is "uncertain" (the text that the model is least sure of), "random" or "given".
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
    ) -> None:
        super().__init__()
        self._job, self._turn = Labelling(texts, classes, path, order), 0
        self._adviser = Adviser(ParcusClassifier(encoder, device=device, cache=True))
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
        """Fitted on `examples`, once they hold two classes."""
        self._background.submit(self._adviser.learn, self.examples).result()
        return self._adviser.classifier

    def __repr__(self) -> str:
        return f"Highlighter({len(self._job.examples)} labelled; it shows in a running JupyterLab)"

    def _act(self, message: dict[str, Any]) -> None:
        if message["turn"] != self._turn:  # a second click, or another view of an earlier text
            return
        job, action, problem = self._job, message["action"], ""
        try:
            if action == "answer":
                choice = message.get("choice")
                label = None if choice is None else job.classes[choice]
                job.answer(label, self._spans(message), self._adviser.best)
            else:
                job.keep_marks(self._spans(message))
                self._navigate(action, message.get("choice"))
        except Exception as error:  # a handler's errors would vanish into the kernel's log
            problem = f"{'Not saved. ' * (action == 'answer')}{type(error).__name__}: {error}"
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
            example.text: f"A model that never saw it says {guess} ({probability:.0%})."
            for example, guess, probability in suspects
        }

    def _spans(self, message: dict[str, Any]) -> list[tuple[int, int]]:
        """The browser sends word numbers, so that it never has to count characters."""
        words = word_spans(self._job.shown.text if self._job.shown else "")
        marked = set(message.get("marked", []))
        starts = [words[i][0] for i in sorted(marked) if i - 1 not in marked]
        ends = [words[i][1] for i in sorted(marked) if i + 1 not in marked]
        return list(zip(starts, ends, strict=True))

    def _publish(self, problem: str = "") -> None:
        job, shown = self._job, self._job.shown or Example("")
        words, marked = word_spans(shown.text), set(whole_words(shown.text, shown.highlights))
        gaps = zip([0, *(end for _, end in words)], words, strict=False)
        examples, waiting = job.examples, job.waiting()
        counts = Counter(example.label for example in examples)
        self._turn += 1
        self.view = {
            "turn": self._turn,
            "rows": list(job.given[shown.text].rows[:5]) if shown.text else [],
            "words": [[shown.text[end:a], _safe(shown.text[a:b])] for end, (a, b) in gaps],
            "marked": [i for i, word in enumerate(words) if word in marked],
            "classes": [[_safe(x), counts[x], x == shown.label] for x in job.classes],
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


def _safe(text: Any) -> str:
    """Half a surrogate pair can't be sent to a browser."""
    return str(text).encode("utf-8", "replace").decode()
