"""Highlights in all their forms, to character spans."""

import ast
import json
import re
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from typing import Any

import regex

from parcus.classifier.io.log import Log, brief
from parcus.data.example import Label, Mark, Span, checked_span, find_phrase, is_offset_pair
from parcus.data.markup import parse_markup

UNITS = ("code-points", "utf-16", "graphemes")
_PAIR = r"\(?(\d{1,9})\s*[-–:,]\s*(\d{1,9})\)?"


def from_utf_16(text: str, span: Span) -> Span:
    """Browsers count most emoji as two. A span that halves one takes all of it."""
    edges = _utf_16_edges(text)
    start, end = _within(edges[-1], span)
    return bisect_left(edges, start + 1) - 1, bisect_left(edges, end)


def from_graphemes(text: str, span: Span) -> Span:
    """Where a whole family emoji, or a letter with its accents, counts as one."""
    edges = _grapheme_edges(text)
    start, end = _within(len(edges) - 1, span)
    return edges[start], edges[end]


def _within(length: int, span: Span) -> Span:
    start, end = span
    return span if 0 <= start <= end <= length else checked_span(" " * length, span)


@lru_cache(maxsize=1)
def _utf_16_edges(text: str) -> list[int]:
    return list(accumulate((2 if character > "\uffff" else 1 for character in text), initial=0))


@lru_cache(maxsize=1)
def _grapheme_edges(text: str) -> list[int]:
    return [0, *(match.end() for match in regex.finditer(r"\X", text))]


def tidy(text: str, spans: Iterable[Span]) -> tuple[Span, ...]:
    """In order, each once, and without the spaces at their ends."""
    pieces = ((start, text[start:end]) for start, end in spans)
    trimmed = {(at + len(x) - len(x.lstrip()), at + len(x.rstrip())) for at, x in pieces}
    return tuple(sorted(span for span in trimmed if span[0] < span[1]))


def tidy_marks(text: str, marks: Iterable[Mark]) -> list[Mark]:
    trimmed = {(span, name) for whole, name in marks for span in tidy(text, [whole])}
    return sorted(trimmed, key=lambda mark: (mark[0], str(mark[1])))


def parse_literal(cell: str) -> Any:
    """A list or an object in JSON's or Python's spelling. None if it is neither."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return parse(cell)
    return None


def is_by_class(mark: object) -> bool:
    """Whether it is like {"billing": ["invoice"]}, and not one span's object."""
    return isinstance(mark, dict) and not mark.keys() & {"start", "end", "start_offset", "text"}


def parse_cell(text: str, cell: object) -> list[Any]:
    """A highlights cell as a list of phrases and offsets."""
    if not isinstance(cell, str):
        if cell is None or cell != cell:
            return []
        return list(cell) if isinstance(cell, list | tuple) and not is_offset_pair(cell) else [cell]
    cell = cell.strip()
    if not cell or find_phrase(text, cell):
        return [cell] if cell else []
    if cell[0] in "[({" and (value := parse_literal(cell)) is not None:
        return parse_cell(text, value)
    if re.fullmatch(rf"(?:{_PAIR}(?:[\s;,|]+|$))++", cell):
        return [(int(start), int(end)) for start, end in re.findall(_PAIR, cell)]
    with suppress(ValueError):
        bare, spans = parse_markup(cell)
        if spans and bare == text.strip():
            return [(a + text.index(bare), b + text.index(bare)) for a, b in spans]
    return [
        phrase if find_phrase(text, phrase) else phrase.strip("\"'“”‘’[] ")
        for piece in re.split(r"[;|\n]", cell)
        for phrase in ([piece] if find_phrase(text, piece) else piece.split(","))
    ]


def locate(text: str, marks: Iterable[Any], unit: str, log: Log) -> list[Span]:
    """Each mark is a phrase, a pair, a pair with a name, or an object with offsets."""
    spans = []
    for mark in marks:
        if isinstance(mark, int) and not isinstance(mark, bool):
            raise ValueError(f"the highlight {mark} is a lone number. Give [start, end] pairs")
        if isinstance(mark, str):
            spans += (occurrences := find_phrase(text, mark))
            if mark.strip() and not occurrences:
                log.note("Ignored a highlight that its text lacks", mark.strip(), warn=True)
        elif isinstance(mark, dict):
            pair = [mark.get(key, mark.get(f"{key}_offset")) for key in ("start", "end")]
            spans.append(_quoted_span(text, pair, mark.get("text"), unit, log))
        else:
            named = isinstance(mark, list | tuple) and len(mark) == 3 and isinstance(mark[2], str)
            spans.append(_span(text, mark[:2] if named else mark, unit))
    return spans


def span_name(mark: object) -> Label:
    if isinstance(mark, dict):
        return mark.get("labels") or mark.get("label")
    return mark[2] if isinstance(mark, list | tuple) and len(mark) == 3 else None


def _span(text: str, pair: Any, unit: str) -> Span:
    if unit != "code-points" and is_offset_pair(pair):
        convert = from_utf_16 if unit == "utf-16" else from_graphemes
        return convert(text, (int(pair[0]), int(pair[1])))
    return checked_span(text, pair)


def _quoted_span(text: str, pair: list[Any], quote: object, unit: str, log: Log) -> Span:
    """Where a span carries its own text, that shows what its offsets count."""
    if not isinstance(quote, str) or not quote.strip() or not is_offset_pair(pair):
        return _span(text, pair, unit)
    for candidate in dict.fromkeys((unit, *UNITS)):
        with suppress(ValueError):
            start, end = _span(text, pair, candidate)
            if _loose(text[start:end]) == _loose(quote):
                if candidate != unit:
                    log.note(f"Took offsets as {candidate}, which the span's own text confirms")
                return start, end
    if not (occurrences := find_phrase(text, quote.replace("\\n", " "))):
        raise ValueError(
            f"the highlight {brief(quote)} is neither at {pair} nor elsewhere in its text. "
            "Was the text changed after it was annotated?"
        )
    log.note("Moved a highlight to where its own text is", quote, warn=True)
    return min(occurrences, key=lambda span: abs(span[0] - pair[0]))


def _loose(text: str) -> str:
    """Label Studio escapes line breaks and collapses spaces."""
    return re.sub(r"\s|\\[nr]", "", text)
