"""Names an option in a message, as the user would type it: in Python, or on the command line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Option(NamedTuple):
    """Put it in a message. Without a `value`, it stands for any."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return _spelling.get()(self)

    def as_argument(self) -> str:
        return f"{self.name}=" if self.value is None else f"{self.name}={self.value!r}"


_spelling: ContextVar[Callable[[Option], str]] = ContextVar("spelling", default=Option.as_argument)


@contextmanager
def spelt_by(spelling: Callable[[Option], str]) -> Iterator[None]:
    """Within this context, errors, warnings and reports name their options this way."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)
