"""Grids of hyperparameters, and PARCUS's own from the paper's Table 2."""

import math
from itertools import product
from typing import Any

Config = dict[str, Any]  # a model's own arguments, with learning_rate, l2 and epochs
Grid = dict[str, tuple[Any, ...]]

PARCUS_GRID: Grid = {
    "learning_rate": (1e-2,),
    "l1": (1e-2, 1e-3),
    "l2": (1e-3, 1e-4),
    "epochs": (500,),
    "boost": (math.e, 5, 10),
    "a": (10, 100),
    "prototypes": (5, 10),
}
# One configuration, for where nothing is selected.
PARCUS_FIXED: Grid = PARCUS_GRID | {
    "l1": (1e-2,),
    "l2": (1e-3,),
    "boost": (5,),
    "a": (100,),
    "prototypes": (5,),
}
PARCUS_DECAY = 0.9


def expand(grid: Grid) -> list[Config]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def model_settings(config: Config) -> Config:
    """Without the settings that belong to the training loop."""
    loop_settings = ("learning_rate", "l2", "epochs")
    return {name: value for name, value in config.items() if name not in loop_settings}
