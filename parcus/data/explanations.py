"""SPOUSE's pairs with their places in the text, and the crowd's explanations of some of them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from parcus.data.example import Example, Span
from parcus.data.spouse import Couple, documents, lines_around, mention_spans, table


@dataclass(frozen=True)
class Candidate:
    """Two mentions in a text. `people` are all the names that a tagger found in it."""

    text: str
    first: Span
    second: Span
    people: frozenset[str] = frozenset()

    @cached_property
    def words(self) -> list[Span]:
        return [match.span() for match in re.finditer(r"\w+", self.text)]

    @property
    def names(self) -> tuple[str, str]:
        return self.text[slice(*self.first)], self.text[slice(*self.second)]


@dataclass(frozen=True)
class CrowdExplanation:
    text: str  # it calls the earlier mention person1, and the later one person2
    label: int
    about: Candidate | None  # None where the public files lack the example
    from_training: bool = True  # the others explain validation rows


def as_candidates(couples: Sequence[Example]) -> list[Candidate]:
    """Not every file gives offsets, so each pair is taken where its two names are closest."""
    rows = [couple for couple in couples if isinstance(couple, Couple)]
    people: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        people[row.original].update(filter(None, map(str.strip, row.names)))
    candidates = []
    for row in rows:
        nowhere = ((0, 0), (0, 0))
        places = _placings(row.original, *row.names)
        first, second = min(places, key=lambda x: x[1][0] - x[0][1], default=nowhere)
        candidates.append(Candidate(row.original, first, second, frozenset(people[row.original])))
    return candidates


def _placings(text: str, *names: str) -> Iterator[tuple[Span, Span]]:
    """Every way to find both names without overlap, the earlier first."""
    ones, others = (list(_occurrences(text, name)) for name in names)
    for one in ones:
        for other in others:
            first, second = sorted((one, other))
            if first[1] <= second[0]:
                yield first, second


def _occurrences(text: str, name: str) -> Iterator[Span]:
    at = text.find(name)
    while name and at >= 0:
        yield at, at + len(name)
        at = text.find(name, at + 1)


@cache
def crowd_explanations() -> list[CrowdExplanation]:
    """Those of Hancock et al.'s crowd workers, without the five that explain test rows."""
    part_of = {document: part.strip() for document, part in table("splits.tsv")}
    held_out = defaultdict(list)
    for text, *names, document, _label in table("dev.txt") + table("test.txt"):
        held_out[document].append((text, names))
    labelled: dict[str, list[str]] = defaultdict(list)
    for *mentions, _label in table("labels.tsv")[1:]:
        labelled[mentions[0].split("::")[0]] += mentions
    texts, explanations = documents(), []
    for pair, label, text in table("gradturk_explanations.tsv"):
        document = pair.split("::")[0]
        first, second = mention_spans(pair.split("~~"))
        about: Candidate | None
        if part_of[document] == "0":
            about = _in_document(texts[document], first, second, labelled[document])
        elif part_of[document] == "1":
            about = _among_rows(held_out[document], first, second)
        else:
            continue
        from_training = part_of[document] == "0"
        explanations.append(CrowdExplanation(text.strip(), int(label == "1"), about, from_training))
    return explanations


def _in_document(document: str, first: Span, second: Span, mentions: list[str]) -> Candidate:
    start, end = lines_around(document, first, second)
    people = {document[a:b].strip() for a, b in mention_spans(mentions) if start <= a < end}
    first, second = ((a - start, b - start) for a, b in (first, second))
    return Candidate(document[start:end], first, second, frozenset(people - {""}))


def _among_rows(rows: list[tuple[str, list[str]]], first: Span, second: Span) -> Candidate | None:
    """The document's first row whose names have these lengths, and this distance."""

    def shape(one: Span, other: Span) -> list[int]:
        return [edge - one[0] for edge in (*one, *other)]

    for text, names in rows:
        for placing in _placings(text, *names):
            if shape(*placing) == shape(first, second):
                people = {name.strip() for other, pair in rows if other == text for name in pair}
                return Candidate(text, *placing, frozenset(people))
    return None
