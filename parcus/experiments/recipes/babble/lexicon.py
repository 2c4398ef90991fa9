"""An explanation's words, as the grammar's terminals. Unknown words are ignored."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from parcus.data.explanations import Candidate

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_QUOTED = re.compile(r"""["“]([^"”]+)["”]|(?<!\w)['‘](.+?)['’](?!\w)""")
_GLUE = re.compile(
    "a|an|the|is|are|was|be|been|there|because|since|of|to|from|as|by|it|that|do|does|both|s"
    "|words?|phrases?|occurs?|appears?|comes?"
)

# A pattern, its terminal and its value. The first that fits wins.
_ENTRIES: list[tuple[str, str, Any]] = [
    *((rf"person ?{n}", "PERSON", n) for n in (1, 2)),
    ("they|them|each other", "_BOTH", None),
    ("(in )?(the|this) (sentence|text)", "_SENTENCE", None),
    ("(in )?between", "_BETWEEN", None),
    ("immediately|directly|just|right(?= (before|after|next))", "ADJACENT", None),
    ("next to|beside", "NEXT_TO", None),
    ("preceded", "PASSIVE", "left"),
    ("followed", "PASSIVE", "right"),
    ("before|precedes?|left|prior", "SIDE", "left"),
    ("after|follows?|right", "SIDE", "right"),
    ("at most|no more than|within", "SIGN", "≤"),
    ("at least|no (less|fewer) than", "SIGN", "≥"),
    ("(less|fewer) than", "SIGN", "<"),
    ("(more|greater) than", "SIGN", ">"),
    ("exactly|only", "SIGN", "="),
    *((rf"{name} word", "NTH", n) for name, n in (("first", 0), ("second", 1), ("last", -1))),
    *((name, "NUMBER", n) for n, name in enumerate(_NUMBERS)),
    (r"\d+", "NUMBER", None),
    ("words?|tokens?", "UNIT", "words"),
    ("characters?|letters?", "UNIT", "characters"),
    ("capitali[sz]ed words?", "KIND", "capitalized words"),
    ("(an)?other (person|people)|persons?|people", "KIND", "people"),
    ("numbers?", "KIND", "numbers"),
    ("dates?", "KIND", "dates"),
    ("all caps|upper ?case", "CASE", "upper"),
    ("lower ?case", "CASE", "lower"),
    ("capitali[sz]ed", "CASE", "capitalized"),
    ("same|identical|equals?", "RELATION", "equals"),
    ("(starts?|begins?) with", "RELATION", "starts"),
    ("ends? with", "RELATION", "ends"),
    ("contains?|includes?", "_CONTAINS", None),
    ("apart|away", "_APART", None),
    ("long", "_LONG", None),
    ("in|inside", "_IN", None),
    ("none|neither|no", "NONE", None),
    (r"not|never|\w+n't", "NOT", None),
    ("any|either", "ANY", None),
    ("all", "ALL", None),
    ("and|but", "_AND", None),
    ("or|nor", "_OR", None),
]
_PATTERNS = [(re.compile(rf"(?:{words})\b", re.I), kind, value) for words, kind, value in _ENTRIES]
_WORD = re.compile(r"\w+(?:-\w+)*")


class Terminal(NamedTuple):
    kind: str
    value: Any


def terminals(explanation: str, about: Candidate | None) -> list[Terminal]:
    found: list[Terminal] = []
    for terminal in _scan(explanation, about):
        follows_number = bool(found) and found[-1].kind == "NUMBER"
        if terminal.kind != "UNIT" or follows_number:  # not the "word" of: the word "wife"
            found.append(terminal)
    return found


def _scan(text: str, about: Candidate | None) -> Iterator[Terminal]:
    position = 0
    while position < len(text):
        terminal, position = _next(text, position, about)
        if terminal:
            yield terminal


def _next(text: str, at: int, about: Candidate | None) -> tuple[Terminal | None, int]:
    if quoted := _QUOTED.match(text, at):
        return Terminal("PHRASE", quoted[1] or quoted[2]), quoted.end()
    word = _WORD.match(text, at)
    if not word:
        return None, at + 1
    for number, name in enumerate(about.names if about else (), 1):
        if name.strip() and re.match(rf"{re.escape(name)}\b", text[at:]):
            return Terminal("PERSON", number), at + len(name)
    for pattern, kind, value in _PATTERNS:
        if match := pattern.match(text, at):
            return Terminal(kind, int(match[0]) if match[0].isdecimal() else value), match.end()
    is_cited = about is not None and word[0] in _WORD.findall(about.text)
    if is_cited and not _GLUE.fullmatch(word[0].lower()):  # the writer left out the quotes
        return Terminal("PHRASE", word[0]), word.end()
    return None, word.end()
