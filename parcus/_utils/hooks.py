"""The calls from the paper's packages to the other two, which they must not import.

A `Study` accepts the classifier's models and datasets by name, and a user's file by its path.
`parcus/__init__.py` sets these functions, and nothing is loaded until one of them is called.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

# The values are recipes, benchmarks and examples, whose classes are defined above this package.
study_models: Callable[[], Mapping[str, Any]]
study_datasets: Callable[[], Mapping[str, Any]]
read_examples: Callable[[Path], Sequence[Any]]
