"""SPOUSE (Hancock et al. 2018): are the two people named in a piece of news married?"""

import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache
from pathlib import PurePosixPath

import regex

from parcus.data.benchmark import Benchmark, Parts
from parcus.data.downloads import fetch
from parcus.data.example import Example, Span, line_spans

MARRIAGE_PATTERN = "wife|husb|marr|knot"  # the paper's regular expression
_PLACEHOLDER = re.compile(r"\b(?:Alex|Chris)\b")
_WORD_CHARACTER = re.compile(r"\w")
_TAG = re.compile(r"</?POS>")
_WORD_OR_MARK = re.compile(r"\w+|\S")
_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Messrs|Dr|Prof|Rev|Gen|Adm|Gov|Sen|Rep|Jr|St|Mt|Inc|Co|Corp|Ltd|Bros|vs|"
    "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Sept|Oct|Nov|Dec|Calif|Fla|Ga|Ill|Mass|Mich|Pa|Va|Wash"
)
_SENTENCE_END = regex.compile(
    rf"""
    (?: [!?] | \. (?<! \b(?:{_ABBREVIATIONS})\. | (?<![\w'’])\p{{L}}\. ) )  # not "Dr." or "U.S."
    \p{{P}}* \s [\p{{P}}\s]*  # all punctuation up to the next word stays with this sentence
    | (?<=\p{{Ll}}) \. (?=\p{{Lu}})  # the space after the full stop is missing
    """,
    regex.VERBOSE,
)


@dataclass(frozen=True)
class Couple(Example):
    """`text` has one sentence per line, and the two `names` replaced by Alex and Chris."""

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


def split_sentences(text: str) -> list[str]:
    """The authors' rule. A caption has no full stop, so a run of whitespace is taken as one."""
    text = re.sub(r"\s{3,}", ". ", text.strip())
    text = re.sub(r"\.{2,}", ".", text)
    text = " ".join(text.split())
    lines = _SENTENCE_END.sub("\\g<0>\n", text).split("\n")
    return [line.strip() for line in lines if line]


def _couple(original: str, first: str, second: str, label: str) -> Couple:
    text = "\n".join(split_sentences(replace_names(original, first, second)))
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


def published_highlights() -> list[Couple]:
    """The 60 positives that the authors highlighted, in their own tokenization."""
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


def copy_highlights(source: Example, text: str) -> tuple[Span, ...]:
    """The source's highlights as spans of `text`, which has nearly the same words."""
    source_words = list(_WORD_OR_MARK.finditer(source.text))
    words = list(_WORD_OR_MARK.finditer(text))
    # The two texts can disagree on which person is Alex.
    theirs, ours = ([_PLACEHOLDER.sub("Alex", x[0]) for x in xs] for xs in (source_words, words))
    blocks = SequenceMatcher(None, theirs, ours, autojunk=False).get_matching_blocks()
    pairs = [(source_words[a + i], words[b + i]) for a, b, size in blocks for i in range(size)]
    spans = []
    for start, end in source.highlights:
        inside = [word for source_word, word in pairs if start <= source_word.start() < end]
        if inside:
            spans.append((inside[0].start(), inside[-1].end()))
    return tuple(spans)


def _with_highlights(train: list[Couple]) -> list[Couple]:
    """Only the highlights are copied. The published texts' format would reveal their label."""
    positives = {i: couple.identity[1] for i, couple in enumerate(train) if couple.label}
    for published in published_highlights():
        _, names = published.identity
        candidates = [i for i in positives if positives[i] == names and not train[i].highlights]
        overlaps = {i: _word_overlap(published.original, train[i].original) for i in candidates}
        best = max(overlaps, key=overlaps.__getitem__)
        train[best] = replace(train[best], highlights=copy_highlights(published, train[best].text))
    return train


def _word_overlap(first: str, second: str) -> float:
    first_words, second_words = set(first.split()), set(second.split())
    return len(first_words & second_words) / len(first_words | second_words)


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
    """The test rows whose text and names occur in no training row."""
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
