"""The highlighter: a JupyterLab widget over `Labelling`."""

from collections import Counter
from pathlib import Path
from typing import Any

try:
    import anywidget
    import traitlets
except ImportError as error:
    raise ImportError('The highlighter needs Jupyter: pip install ".[notebooks]".') from error

from parcus.classifier.estimator import DEFAULT_ENCODER, ParcusClassifier
from parcus.data.example import Example, whole_words, word_spans
from parcus.files import PathLike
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
        template = ParcusClassifier(encoder, device=device, cache=True)
        self._job, self._turn = Labelling(texts, classes, path, template, order), 0
        self._publish()
        self.on_msg(lambda _widget, message, _buffers: self._act(message))

    @property
    def examples(self) -> list[Example]:
        """The labelled texts so far."""
        return self._job.examples

    @property
    def classifier(self) -> ParcusClassifier | None:
        """Fitted on `examples`, once they hold two classes."""
        return self._job.classifier

    def __repr__(self) -> str:
        return f"Highlighter({len(self.examples)} labelled; it shows in a running JupyterLab)"

    def _act(self, message: dict[str, Any]) -> None:
        if message["turn"] != self._turn:  # a second click, or another view of an earlier text
            return
        job, problem = self._job, ""
        try:
            if message["action"] == "undo":
                job.undo()
            elif message["action"] == "back":
                job.back()
            else:
                choice = message.get("choice")
                job.answer(None if choice is None else job.classes[choice], self._spans(message))
        except Exception as error:  # a handler's errors would vanish into the kernel's log
            problem = f"{type(error).__name__}: {error}"
        self._publish(problem)

    def _spans(self, message: dict[str, Any]) -> list[tuple[int, int]]:
        """The browser sends word numbers, so that it never has to count characters."""
        words, marked = word_spans(self._job.text or ""), set(message.get("marked", []))
        starts = [words[i][0] for i in sorted(marked) if i - 1 not in marked]
        ends = [words[i][1] for i in sorted(marked) if i + 1 not in marked]
        return list(zip(starts, ends, strict=True))

    def _publish(self, problem: str = "") -> None:
        job, shown = self._job, self._job.shown() or Example("")
        words, marked = word_spans(shown.text), set(whole_words(shown.text, shown.highlights))
        gaps = zip([0, *(end for _, end in words)], words, strict=False)
        counts = Counter(example.label for example in job.examples)
        guess, concepts = "", []
        if job.classifier and not problem:
            concepts = [
                [str(x.label), _safe(", ".join(x.words))] for x in job.classifier.concepts(6)
            ]
        if job.classifier and shown.text and not problem:
            why = job.classifier.explain(shown.text)
            guess = f"{why.label} ({why.confidence})"
        self._turn += 1
        self.view = {
            "turn": self._turn,
            "words": [[shown.text[end:a], _safe(shown.text[a:b])] for end, (a, b) in gaps],
            "marked": [i for i, word in enumerate(words) if word in marked],
            "classes": [[str(label), counts[label], label == shown.label] for label in job.classes],
            "status": f"{counts.total()} labelled, {len(job.waiting())} to go. "
            f"Saving to {job.file.path.name}.",
            "back": job.place() > 0,
            "undo": bool(job.answers),
            "guess": guess,
            "concepts": concepts,
            "problem": problem,
        }


def _safe(text: str) -> str:
    """Half a surrogate pair can't be sent to a browser."""
    return text.encode("utf-8", "replace").decode()
