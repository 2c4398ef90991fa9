"""Which column holds the text, the label and the highlights."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from parcus.classifier.io.log import brief
from parcus.classifier.io.options import Option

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
    usual_text: str | None = None  # the texts' column in training, which wins where it exists

    def candidates(self, role: str, names: Iterable[str]) -> list[str]:
        names, chosen = list(names), getattr(self, role)
        if chosen is False:
            return []
        if chosen is not None:
            exact = [name for name in names if name == chosen]
            return exact or [name for name in names if plain(name) == plain(chosen)]
        as_in_training = [
            name for name in names if self.usual_text and plain(name) == plain(self.usual_text)
        ]
        if role == "text" and as_in_training:
            return as_in_training
        free = [name for name in names if plain(name) not in self._taken()]
        by_own_name, by_usual_name = (
            [name for name in free if {plain(name), plain(name).removesuffix("s")} & wanted]
            for wanted in ({USUAL[role][0]}, {plain(name) for name in USUAL[role]})
        )
        return by_own_name or by_usual_name

    def find(self, role: str, names: Collection[str], needed: bool = False) -> str | None:
        matches = self.candidates(role, names)
        if len(matches) > 1:
            option = Option(f"{role}_column")
            raise ValueError(f"each of {matches} could hold the {role}. Choose with {option}")
        if not matches and (needed or getattr(self, role)):
            raise ValueError(self.missing(role, names))
        return matches[0] if matches else None

    def missing(self, role: str, names: Iterable[str]) -> str:
        chosen = getattr(self, role)
        wanted = f"{role} column" if chosen is None else f"column {chosen!r}"
        option = Option(f"{role}_column")
        return f"there is no {wanted} among {brief(list(names), 200)}. Name it with {option}"

    def roles_in(self, names: Collection[str]) -> int:
        """How many roles a would-be header fills. Without the text, none counts."""
        if not self.candidates("text", names):
            return 0
        return sum(bool(self.candidates(role, names)) for role in USUAL)

    def _taken(self) -> set[str]:
        return {plain(name) for name in (self.text, self.label, self.highlights) if name}


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold()) or str(name)
