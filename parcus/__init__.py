"""A companion to the PARCUS paper, and a few-shot text classifier that learns from highlights.

The paper is in `data`, `encoding`, `models`, `training`, `experiments` and `report`.
The classifier is in `classifier`, and its benchmarks are in `studies`.
"""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from parcus._utils import hooks

if TYPE_CHECKING:
    from parcus.classifier.estimator import ParcusClassifier
    from parcus.classifier.evaluation.cross_validation import evaluate
    from parcus.classifier.highlighting.widget import Highlighter as Highlighter
    from parcus.classifier.io.reader import read_examples
    from parcus.data.example import Example

__version__ = "0.4.0"
__all__ = ["Example", "ParcusClassifier", "evaluate", "read_examples"]  # Highlighter needs an extra

# Loaded on first use, so that `import parcus` is fast and reading a file doesn't need torch.
_MODULE_OF = {
    "Example": "parcus.data.example",
    "Highlighter": "parcus.classifier.highlighting.widget",
    "ParcusClassifier": "parcus.classifier.estimator",
    "evaluate": "parcus.classifier.evaluation.cross_validation",
    "read_examples": "parcus.classifier.io.reader",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'parcus' has no attribute {name!r}")
    return resolve_name(f"{_MODULE_OF[name]}:{name}")


def __dir__() -> list[str]:
    return [*_MODULE_OF, "__version__"]


def _study_models() -> Mapping[str, object]:
    from parcus.studies.registry import RECIPES

    return RECIPES


def _study_datasets() -> Mapping[str, object]:
    from parcus.studies.datasets.registry import BENCHMARKS

    return BENCHMARKS


hooks.study_models = _study_models
hooks.study_datasets = _study_datasets
hooks.read_examples = lambda path: __getattr__("read_examples")(path)
