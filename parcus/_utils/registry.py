"""A dictionary by name, part of which is loaded on demand."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import TypeVar

Entry = TypeVar("Entry")


class Registry(MutableMapping[str, Entry]):
    """`load_more` is called only for a name that `entries` lacks, or to list all the names."""

    def __init__(
        self, entries: dict[str, Entry], load_more: Callable[[], Mapping[str, Entry]]
    ) -> None:
        self.entries = entries
        self.load_more = load_more

    def __getitem__(self, name: str) -> Entry:
        return self.entries[name] if name in self.entries else self.load_more()[name]

    def __setitem__(self, name: str, entry: Entry) -> None:
        self.entries[name] = entry

    def __delitem__(self, name: str) -> None:
        del self.entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.entries, *self.load_more()]))

    def __len__(self) -> int:
        return len(self.entries.keys() | self.load_more().keys())
