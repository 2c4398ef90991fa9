"""SPOUSE (Hancock et al. 2018): are the two people named in a piece of news married?"""

import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from parcus.data.benchmark import Benchmark, Parts
from parcus.data.downloads import fetch
from parcus.data.example import Example, Span, line_spans

_PLACEHOLDER = re.compile(r"\b(?:Alex|Chris)\b")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\s{3,}|\n")
_WORD_CHARACTER = re.compile(r"\w")
_TAG = re.compile(r"</?POS>")


@dataclass(frozen=True)
class Couple(Example):
    """`text` has a sentence a line, and the two `names` replaced by Alex and Chris."""

    original: str = ""
    names: tuple[str, str] = ("", "")

    @property
    def identity(self) -> tuple[str, frozenset[str]]:
        return " ".join(self.original.split()), frozenset(map(str.strip, self.names))


def replace_names(text: str, first: str, second: str) -> str:
    """Whole names take precedence over their capitalised parts, and `first` over `second`."""
    people = [(first.strip(), "Alex"), (second.strip(), "Chris")]
    parts = [(part, new) for name, new in people for part in name.split() if part[0].isupper()]
    replacements = {old: new for old, new in reversed(people + parts) if old}
    # No regular expression: compiling one for each row took most of the time to load.
    occurrences = [(at, old) for old in replacements for at in _whole_occurrences(text, old)]
    pieces, position = [], 0
    for at, old in sorted(occurrences, key=lambda match: (match[0], -len(match[1]))):
        if at >= position:
            pieces += [text[position:at], replacements[old]]
            position = at + len(old)
    return "".join(pieces) + text[position:]


def _whole_occurrences(text: str, name: str) -> Iterator[int]:
    at = text.find(name)
    while at >= 0:
        neighbours = text[max(0, at - 1) : at] + text[at + len(name) : at + len(name) + 1]
        if not _WORD_CHARACTER.search(neighbours):
            yield at
        at = text.find(name, at + 1)


def placeholders(text: str) -> list[Span]:
    return [match.span() for match in _PLACEHOLDER.finditer(text)]


def lines_with_both_names(text: str) -> list[Span]:
    return [(a, b) for a, b in line_spans(text) if len(set(_PLACEHOLDER.findall(text, a, b))) == 2]


def _couple(original: str, first: str, second: str, label: str) -> Couple:
    sentences = _SENTENCE_BREAK.split(replace_names(original, first, second))
    text = "\n".join(filter(None, map(str.strip, sentences)))
    return Couple(text, int(label == "1"), (), original, (first, second))


def table(name: str) -> list[list[str]]:
    # Bytes, since the texts hold characters that text mode would take for line ends.
    lines = fetch(f"spouse/{name}").read_bytes().decode().split("\n")
    return [line.split("\t") for line in lines if line]


def documents() -> dict[str, str]:
    with zipfile.ZipFile(fetch("spouse/brat_spouse.zip")) as archive:
        return {
            PurePosixPath(name).stem: archive.read(name).decode() + "\n"
            for name in archive.namelist()
            if name.endswith(".txt") and not name.startswith("__MACOSX")
        }


def mention_spans(mentions: list[str]) -> list[Span]:
    """In order. A mention is `<document>::span:<first>:<last>`, with its last character."""
    bounds = (mention.split(":")[-2:] for mention in mentions)
    return sorted((int(first), int(last) + 1) for first, last in bounds)


def lines_around(document: str, first: Span, second: Span) -> Span:
    last_character = max(first[1], second[1]) - 1
    return document.rfind("\n", 0, first[0]) + 1, document.find("\n", last_character)


def _training_couples(part_of: dict[str, str]) -> Iterator[Couple]:
    texts = documents()
    for *mentions, label in table("labels.tsv")[1:]:
        source = mentions[0].split("::")[0]
        if part_of[source] != "0":
            continue
        text, (first, second) = texts[source], mention_spans(mentions)
        lines = text[slice(*lines_around(text, first, second))]
        yield _couple(lines, text[slice(*first)], text[slice(*second)], label)


def _highlighted_couples() -> list[Couple]:
    couples = []
    for entry in json.loads(fetch("spouse/spouse_train_set.json").read_bytes())["positive"]:
        text, spans = "", []
        # Four entries have a tag of the wrong kind, so tags are simply taken in pairs.
        for i, piece in enumerate(_TAG.split("\n".join(map(str.strip, entry["parsed"])))):
            if i % 2:
                spans.append((len(text), len(text) + len(piece)))
            text += piece
        names = (entry["candidate-1"], entry["candidate-2"])
        couples.append(Couple(text, 1, tuple(spans), entry["original"], names))
    return list({couple.text: couple for couple in couples}.values())


def _with_highlights(train: list[Couple]) -> list[Couple]:
    """Put each highlighted positive in the place of its plain twin, so none is drawn twice."""
    positives = {i: couple.identity[1] for i, couple in enumerate(train) if couple.label}
    for couple in _highlighted_couples():
        _, names = couple.identity
        twins = {i: train[i] for i, own_names in positives.items() if own_names == names}
        words = set(couple.original.split())
        overlap = {
            i: len(words & set(other.original.split())) / len(words | set(other.original.split()))
            for i, other in twins.items()
            if not other.highlights
        }
        train[max(overlap, key=overlap.__getitem__)] = couple
    return train


@cache
def _load() -> Parts:
    part_of = {document: part.strip() for document, part in table("splits.tsv")}
    held_out: dict[str, list[Couple]] = {"1": [], "2": []}
    for text, *names, document, label in table("dev.txt") + table("test.txt"):
        first, second = sorted(names, key=text.find)
        held_out[part_of[document]].append(_couple(text, first, second, label))
    return Parts(_with_highlights(list(_training_couples(part_of))), held_out["1"], held_out["2"])


@cache
def unseen_test_rows() -> list[int]:
    """The test rows whose text and names stand in no training row."""
    parts = _load()
    seen = {row.identity for row in parts.train if isinstance(row, Couple)}
    return [i for i, e in enumerate(parts.test) if isinstance(e, Couple) and e.identity not in seen]


SPOUSE = Benchmark(
    title="SPOUSE",
    classes=("not married", "married"),
    metric="f1",
    sizes=(10, 30, 60, 150, 300),
    load=_load,
    placeholders=placeholders,
    relevant_lines=lines_with_both_names,
    highlighted_first=True,
    unseen_test_rows=unseen_test_rows,
    test_counts=(2467, 224),
    about=(
        "SPOUSE asks whether two people named in a news text are married. Few are, so the score is "
        "F1. Every split selects on the same 2,773 labelled validation texts."
    ),
)
