"""A progress bar for work that is usually quick, but can take long."""

from collections.abc import Iterable, Iterator
from time import monotonic
from typing import Self, TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")

DELAY = 2.0  # seconds


class ProgressBar:
    """Appears after `DELAY`, in a terminal or a notebook, and disappears when the work ends.

    With tqdm's own `delay`, a hidden widget would still send messages to the notebook.
    """

    def __init__(self, description: str, unit: str, total: int | None = None) -> None:
        self._description, self._unit, self._total = description, unit, total
        self._start, self._done = monotonic(), 0
        self._bar: tqdm | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, count: int = 1) -> None:
        self._done += count
        if self._bar is not None:
            self._bar.update(count)
        elif monotonic() - self._start >= DELAY and self._done != self._total:
            self._bar = tqdm(
                desc=self._description,
                unit=self._unit,
                total=self._total,
                initial=self._done,
                leave=False,
                disable=None,  # no bar if the output goes to a pipe or a file
            )

    def over(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yields the items, and counts each one when the caller asks for the next."""
        with self:
            for item in items:
                yield item
                self.update()
