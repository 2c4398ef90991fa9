"""Which text to ask about next."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

ORDERS = ("random", "uncertain", "given")  # the first did best on validation data
WINDOW = 200  # texts to choose among: scoring more would keep the user waiting
WARM_UP = 10  # answers taken at random first, since an earlier model's doubts mean little


def ready(answers: int) -> bool:
    return answers >= WARM_UP


def least_sure(probabilities: NDArray[Any], answers: ArrayLike) -> int:
    return by_doubt(probabilities, answers)[0]


def by_doubt(probabilities: NDArray[Any], answers: ArrayLike) -> list[int]:
    """The rows guessed to be of the class with the fewest `answers` first, by their doubt.

    By doubt alone, a class that borders on all others (such as "neutral") would fill the set.
    """
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return np.lexsort((first - second, np.asarray(answers)[probabilities.argmax(1)])).tolist()


def by_closest_call(probabilities: NDArray[Any]) -> list[int]:
    """With several labels a text: the rows by their least certain class."""
    return np.abs(probabilities - 0.5).min(1).argsort(kind="stable").tolist()
