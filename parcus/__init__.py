"""A companion to the PARCUS paper, and a few-shot text classifier that learns from highlights."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parcus.classifier.estimator import ParcusClassifier
    from parcus.classifier.evaluation import evaluate
    from parcus.classifier.highlighting.widget import Highlighter as Highlighter
    from parcus.data.example import Example
    from parcus.reading.reader import read_examples

__all__ = ["Example", "ParcusClassifier", "evaluate", "read_examples"]  # Highlighter needs an extra

# Loaded on first use, so that `import parcus` costs nothing and reading a file needs no torch.
_HOMES = {
    "Example": "parcus.data.example",
    "Highlighter": "parcus.classifier.highlighting.widget",
    "ParcusClassifier": "parcus.classifier.estimator",
    "evaluate": "parcus.classifier.evaluation",
    "read_examples": "parcus.reading.reader",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'parcus' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(_HOMES)
