"""Logical forms: what an explanation can say about a candidate, and whether it is true."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from parcus.data.explanations import Candidate

_COMPARISONS = {"<": operator.lt, "≤": operator.le, "=": operator.eq}
_COMPARISONS |= {"≥": operator.ge, ">": operator.gt}
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_KINDS = {
    "words": r"\w+",
    "characters": r".",
    "capitalized words": r"\b[A-Z]\w*",
    "numbers": r"\b\d+",
    "dates": rf"\b(?:{_MONTHS}|\w+day|(?:19|20)\d\d)\b",
}


class Form(NamedTuple):
    """A function from the table below, and its arguments: forms, or plain values."""

    function: str
    arguments: tuple[Any, ...]

    def __repr__(self) -> str:
        return f"{self.function}({', '.join(map(repr, self.arguments))})"

    def compile(self) -> Callable[[Candidate], Any]:
        function = _FUNCTIONS[self.function]
        parts = [x.compile() if isinstance(x, Form) else x for x in self.arguments]
        return lambda candidate: function(candidate, *parts)


def form(function: str, *arguments: Any) -> Form:
    return Form(function, arguments)


def _beside(x: Candidate, side: str, person: int, start: int, stop: int | None, unit: str) -> str:
    """The text on one side of a person, from `start` units away to `stop`."""
    left, right = (x.first, x.second)[person - 1]
    if unit == "characters":
        return (
            x.text[:left][::-1][start:stop][::-1] if side == "left" else x.text[right:][start:stop]
        )
    # Each word's near edge, so that a stretch includes the punctuation at its far end.
    if side == "left":
        edges = [end for _, end in reversed(x.words) if end <= left] + [0]
    else:
        edges = [begin for begin, _ in x.words if begin >= right] + [len(x.text)]
    near = edges[min(start, len(edges) - 1)] if start else left if side == "left" else right
    far = edges[-1 if stop is None else min(stop, len(edges) - 1)]
    return x.text[min(near, far) : max(near, far)]


def _count(x: Candidate, kind: str, region: Callable[[Candidate], str]) -> int:
    text = region(x)
    if kind == "people":  # the tagger's names for this text stand in for a tagger of our own
        return sum(name in text for name in x.people)
    return len(re.findall(_KINDS[kind], text))


def _word(x: Candidate, place: int, value: Callable[[Candidate], str]) -> str:
    words = value(x).split()
    return words[place] if -len(words) <= place < len(words) else ""


# Each takes the candidate first. An argument that was a form comes as a function of the candidate.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "all": lambda x, *conditions: all(holds(x) for holds in conditions),
    "any": lambda x, *conditions: any(holds(x) for holds in conditions),
    "not": lambda x, condition: not condition(x),
    "how_many": lambda x, *conditions: sum(holds(x) for holds in conditions),
    "compare": lambda x, number, sign, bound: _COMPARISONS[sign](number(x), bound),
    "count": _count,
    "has": lambda x, region, phrase: phrase in x.text and phrase in region(x),
    "equals": lambda x, one, other: one(x) == other(x),
    "contains": lambda x, one, other: other(x) in one(x),
    "starts": lambda x, one, other: one(x).startswith(other(x)),
    "ends": lambda x, one, other: one(x).endswith(other(x)),
    "upper": lambda x, value: value(x).isupper(),
    "lower": lambda x, value: value(x).islower(),
    "capitalized": lambda x, value: value(x)[:1].isupper(),
    "text": lambda x, phrase: phrase,
    "person": lambda x, number: x.names[number - 1].strip(),
    "word": _word,
    "sentence": lambda x: x.text,
    "between": lambda x: x.text[x.first[1] : x.second[0]],
    "beside": _beside,
    "joined": lambda x, *regions: "\n".join(region(x) for region in regions),
}
