"""A companion to the PARCUS paper, and a few-shot text classifier that learns from highlights."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parcus.classifier.estimator import ParcusClassifier
    from parcus.data.example import Example

__all__ = ["Example", "ParcusClassifier"]

# Loaded on first use, so that `import parcus` costs nothing and reading a file needs no torch.
_HOMES = {
    "Example": "parcus.data.example",
    "ParcusClassifier": "parcus.classifier.estimator",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'parcus' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
