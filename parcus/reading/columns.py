"""Which column holds the text, the label and the highlights."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from parcus.reading.log import brief

Choice = str | Literal[False] | None

# A role's own name wins over its others. Plurals count too.
USUAL = {
    "text": (
        *("text", "sentence", "review", "review text", "comment", "comment text", "content"),
        *("body", "message", "document", "tweet", "post", "feedback", "utterance", "input", "data"),
    ),
    "label": (
        *("label", "class", "classes", "category", "categories", "sentiment", "target", "tag"),
        *("intent", "topic", "choice", "polarity", "y"),
    ),
    "highlights": ("highlight", "rationale", "evidence", "span", "offset", "selected text")
    + ("phrase", "key phrase", "keyword"),
}


@dataclass(frozen=True)
class Columns:
    """The user's choices. None stands for the usual names, and False for no such column."""

    text: str | None = None
    label: Choice = None
    highlights: Choice = None

    def candidates(self, role: str, names: Iterable[str]) -> list[str]:
        names, chosen = list(names), getattr(self, role)
        if chosen is False:
            return []
        if chosen is not None:
            exact = [name for name in names if name == chosen]
            return exact or [name for name in names if plain(name) == plain(chosen)]
        free = [name for name in names if plain(name) not in self._taken()]
        own, usual = (
            [name for name in free if {plain(name), plain(name).removesuffix("s")} & wanted]
            for wanted in ({USUAL[role][0]}, {plain(name) for name in USUAL[role]})
        )
        return own or usual

    def find(self, role: str, names: Collection[str], needed: bool = False) -> str | None:
        found = self.candidates(role, names)
        if len(found) > 1:
            raise ValueError(f"each of {found} could hold the {role}. Choose with {role}_column=")
        if not found and (needed or getattr(self, role)):
            raise ValueError(self.missing(role, names))
        return found[0] if found else None

    def missing(self, role: str, names: Iterable[str]) -> str:
        chosen = getattr(self, role)
        wanted = f"{role} column" if chosen is None else f"column {chosen!r}"
        return f"there is no {wanted} among {brief(list(names), 200)}. Name it with {role}_column="

    def roles_in(self, names: Collection[str]) -> int:
        """How many roles a would-be header fills. Without the text, none counts."""
        found = [bool(self.candidates(role, names)) for role in USUAL]
        return found[0] * sum(found)

    def _taken(self) -> set[str]:
        return {plain(name) for name in (self.text, self.label, self.highlights) if name}


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold()) or str(name)
