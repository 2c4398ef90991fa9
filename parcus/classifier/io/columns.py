"""Which columns hold the text, the label and the highlights."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from parcus.classifier.io.log import brief
from parcus.classifier.io.options import Option

# One column or several. None means the usual names, and False means that there is no such column.
Choice = str | Sequence[str] | bool | None

# A role's first name takes precedence over its others. Plurals count too.
USUAL = {
    "text": (
        *("text", "sentence", "review", "review text", "comment", "comment text", "content"),
        *("body", "message", "document", "tweet", "post", "feedback", "utterance", "input", "data"),
    ),
    "label": (
        *("label", "class", "classes", "category", "categories", "sentiment", "target", "tag"),
        *("intent", "topic", "choice", "polarity", "y"),
    ),
    "highlights": (
        "highlight",
        "rationale",
        "evidence",
        "span",
        "offset",
        "selected text",
        "phrase",
    ),
}
# The column in which parcus notes how each text was drawn for labelling, and its values.
DRAWN, RANDOM, UNCERTAIN = "drawn", "random", "uncertain"


@dataclass(frozen=True)
class Columns:
    """The user's choices. `label=True` asks for all the columns of 0 and 1."""

    text: Choice = None
    label: Choice = None
    highlights: Choice = None
    text_in_training: Choice = None  # preferred to the usual names, if the file has it

    def __post_init__(self) -> None:
        for role, switches in (("text", ()), ("label", (True, False)), ("highlights", (False,))):
            choice = getattr(self, role)
            is_list = isinstance(choice, list | tuple) and choice and role != "highlights"
            is_valid = all(isinstance(x, str) and x for x in (choice if is_list else [choice]))
            if not (is_valid or choice is None or any(choice is x for x in switches)):
                raise ValueError(f"{role}_column must be the name of a column, not {choice!r}.")

    def find_all(self, role: str, names: Collection[str], needed: bool = False) -> list[str]:
        """The role's columns. There are several only if the user named several."""
        groups = self._groups(role, names)
        if ambiguous := next((matches for matches in groups if len(matches) > 1), None):
            option = Option(f"{role}_column")
            raise ValueError(f"each of {ambiguous} could hold the {role}. Choose with {option}")
        if not groups and (needed or getattr(self, role) not in (None, False, True)):
            raise ValueError(self.missing(role, names))
        return [name for [name] in groups]

    def find(self, role: str, names: Collection[str], needed: bool = False) -> str | None:
        found = self.find_all(role, names, needed)
        if len(found) > 1:
            raise ValueError(f"only a plain table can have its {role} in several columns")
        return found[0] if found else None

    def candidates(self, role: str, names: Iterable[str]) -> list[str]:
        return [name for matches in self._groups(role, list(names)) for name in matches]

    def missing(self, role: str, names: Iterable[str]) -> str:
        chosen = getattr(self, role)
        wanted = f"{role} column" if chosen is None else f"column {chosen!r}"
        option = Option(f"{role}_column")
        return f"there is no {wanted} among {brief(list(names), 200)}. Name it with {option}"

    def roles_in(self, names: Collection[str]) -> int:
        """How many roles a possible header fills. It fills none unless it has the text."""
        if not self.candidates("text", names):
            return 0
        return sum(bool(self.candidates(role, names)) for role in USUAL)

    def _groups(self, role: str, names: Collection[str]) -> list[list[str]]:
        """For each column that the role needs, the names that match it."""
        chosen = getattr(self, role)
        if chosen is not None:
            return _matches(chosen, names)
        if role == "text" and (as_in_training := _matches(self.text_in_training, names)):
            return as_in_training
        choices = (self.text, self.label, self.highlights)
        taken = {name for x in choices for matches in _matches(x, names) for name in matches}
        for usual in (USUAL[role][:1], USUAL[role]):
            wanted = {plain(name) + ending for name in usual for ending in ("", "s")}
            if found := [name for name in names if plain(name) in wanted and name not in taken]:
                return [found]
        return []


def _matches(choice: Choice, names: Collection[str]) -> list[list[str]]:
    """Empty unless every chosen column exists. "a,b" is two columns, unless one has that name."""
    if choice is None or isinstance(choice, bool):
        return []
    groups = []
    for wanted in [choice] if isinstance(choice, str) else choice:
        exact = [name for name in names if name == wanted]
        groups.append(exact or [name for name in names if plain(name) == plain(wanted)])
    if isinstance(choice, str) and "," in choice and not groups[0]:
        return _matches(choice.split(","), names)
    return groups if all(groups) else []


def is_drawn_column(name: str) -> bool:
    """It starts with `new_` if the user already had a column of that name."""
    return bool(re.fullmatch(f"(new)*{DRAWN}", plain(name)))


def unused_names(names: list[str], taken: Collection[str]) -> list[str]:
    """Names for new columns, so that none of the input's is replaced."""
    while not set(map(plain, taken)).isdisjoint(map(plain, names)):
        names = [f"new_{name}" for name in names]
    return names


def plain(name: str) -> str:
    """A column's name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold()) or str(name)
